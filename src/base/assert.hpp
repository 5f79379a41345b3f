#pragma once

#include <cstdio>
#include <cstdlib>

// Checks a rule that our own code must keep. Only the sanitizer builds evaluate the condition.
#define NDVERBS_ASSERT(condition)                                                            \
  do {                                                                                       \
    if (NDVERBS_CHECKS_ASSERTIONS && !(condition)) {                                         \
      std::fprintf(stderr, "%s:%d: assertion failed: %s\n", __FILE__, __LINE__, #condition); \
      std::abort();                                                                          \
    }                                                                                        \
  } while (false)

#ifndef NDVERBS_CHECKS_ASSERTIONS
#define NDVERBS_CHECKS_ASSERTIONS false
#endif

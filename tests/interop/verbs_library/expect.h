#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program, naming the condition, unless it holds. */
#define EXPECT(condition) expect_at((condition), #condition, __LINE__)

static inline void expect_at(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: expected %s (errno is %d)\n", line, condition, errno);
  exit(1);
}

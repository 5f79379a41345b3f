/* How each program here times its work, and reports to programs.py. */
#pragma once

#include <stdio.h>
#include <time.h>

static inline double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

static inline void report(const char* name, double value) { printf("%s: %f\n", name, value); }

static inline void print_rate(size_t operations, double start) {
  report("rate", (double)operations / (seconds() - start));
}

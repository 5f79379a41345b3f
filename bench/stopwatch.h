/* How each program here times its work, and reports to programs.py. */
#pragma once

#include <stdio.h>
#include <time.h>

static inline double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

static inline void print_rate(size_t operations, double start) {
  printf("%f a second\n", (double)operations / (seconds() - start));
}

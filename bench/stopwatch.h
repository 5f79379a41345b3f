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

/* A line in Wine's trace, where windows.py counts the calls between two such. */
static inline void mark(const char* word) {
  fprintf(stderr, "\n%s\n", word);
  fflush(stderr);
}

/* Gives a peer that runs under Wine's slow trace the time to fall asleep. */
static inline void let_peer_sleep(void) { nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL); }

static inline void print_rate(size_t operations, double start) {
  report("rate", (double)operations / (seconds() - start));
}

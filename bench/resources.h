/* What the process holds of the system's resources. */
#pragma once

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "connection.h"

/* In bytes. */
struct memory {
  /* What is not a file's, since a library's pages come in as its code first runs. */
  double resident;
  /* All that is private and writable, touched or not. A card pins no more than this. */
  double mapped;
};

static inline struct memory memory_in_use(void) {
  long resident = 0;
  long shared = 0;
  long data = 0;
  FILE* statistics = fopen("/proc/self/statm", "r");
  if (statistics == NULL ||
      /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote them. */
      fscanf(statistics, "%*d %ld %ld %*d %*d %ld", &resident, &shared, &data) != 3) {
    fail("cannot read /proc/self/statm");
  }
  fclose(statistics);
  const long page = sysconf(_SC_PAGESIZE);
  return (struct memory){(double)((resident - shared) * page), (double)(data * page)};
}

static inline void allow_every_descriptor(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

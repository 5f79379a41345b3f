/* Taking completions without ever sleeping. */
#pragma once

#include "connection.h"

enum { kBatch = 128 };

/* `most` is at most kBatch. */
static inline size_t poll_completions(struct fid_cq* completions, size_t most) {
  struct fi_cq_data_entry entries[kBatch];
  const ssize_t result = fi_cq_read(completions, entries, most);
  return result == -FI_EAGAIN ? 0 : check_result(result, "fi_cq_read");
}

static inline void spin_for_completion(struct fid_cq* completions) {
  while (poll_completions(completions, 1) == 0) {
  }
}

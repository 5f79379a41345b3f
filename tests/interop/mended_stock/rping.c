/* rping 44.0 destroys its event channel while another thread still asks it for events, and that
 * thread ends the process with a failure if it comes second. This library makes it wait instead. */
#include <rdma/rdma_cma.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "next.h"

static atomic_bool is_ending;

void rdma_destroy_event_channel(struct rdma_event_channel* channel) {
  is_ending = true;
  NEXT(rdma_destroy_event_channel)(channel);
}

int rdma_get_cm_event(struct rdma_event_channel* channel, struct rdma_cm_event** event) {
  const int status = NEXT(rdma_get_cm_event)(channel, event);
  while (status != 0 && is_ending) {
    pause();
  }
  return status;
}

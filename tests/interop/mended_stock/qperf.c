/* For qperf's server. qperf 0.4.11 tells its client the port before it calls rdma_listen, so a
 * quick client is rejected. This library listens first, as qperf's later source does. */
#include <rdma/rdma_cma.h>

#include "next.h"

int rdma_bind_addr(struct rdma_cm_id* id, struct sockaddr* addr) {
  return NEXT(rdma_bind_addr)(id, addr) == 0 ? NEXT(rdma_listen)(id, 0) : -1;
}

int rdma_listen(struct rdma_cm_id* id, int backlog) {
  (void)id;
  (void)backlog;
  return 0;
}

// Preloaded into qperf's server. qperf 0.4.11 tells its client the port before it calls
// rdma_listen, so a quick client is rejected. This library listens first, as qperf's later source
// does.

#include <dlfcn.h>
#include <rdma/rdma_cma.h>

int rdma_bind_addr(struct rdma_cm_id* id, struct sockaddr* addr) {
  int (*real_bind)(struct rdma_cm_id*, struct sockaddr*) = NULL;
  int (*real_listen)(struct rdma_cm_id*, int) = NULL;
  *(void**)&real_bind = dlsym(RTLD_NEXT, "rdma_bind_addr");
  *(void**)&real_listen = dlsym(RTLD_NEXT, "rdma_listen");
  return real_bind(id, addr) == 0 ? real_listen(id, 0) : -1;
}

int rdma_listen(struct rdma_cm_id* id, int backlog) {
  (void)id;
  (void)backlog;
  return 0;
}

# Stages rdma-core's public headers for Windows, beside libfabric's, with the few changes that let
# MinGW and MSVC read them and agree on every layout.

ndverbs_stage_header(infiniband/verbs.h
  "<pthread.h>" "<ndverbs/verbs_prelude.h>"
  "pthread_mutex_t" "ndverbs_pthread_slot"
  "pthread_cond_t" "ndverbs_pthread_slot"
  "pthread_mutex_init(&wq->mutex, NULL)" "wq->mutex = 0"
  "pthread_cond_init(&wq->cond, NULL)" "wq->cond = 0"
  # GCC's extensions.
  "__attribute__((__always_inline__)) " " "
  "__builtin_constant_p(" "0 && ("
  "#define verbs_get_ctx_op(ctx, op) ("
  "#define verbs_get_ctx_op NDVERBS_CONTEXT_WITH\n#define verbs_get_ctx_op_gnu(ctx, op) ("
  # <windows.h> has a macro of this name.
  "#include <limits>" " "
  "std::numeric_limits<uintptr_t>::max()" "UINTPTR_MAX")

# It needs the kernel's header for one structure, which only the kernel fills.
ndverbs_stage_header(infiniband/ib_user_ioctl_verbs.h
  "#include <rdma/ib_user_verbs.h>" " "
  "struct ib_uverbs_query_port_resp legacy_resp" "__u32 legacy_resp[10]")

foreach(header infiniband/ib infiniband/opcode infiniband/sa infiniband/verbs_api rdma/rdma_cma
               rdma/rdma_verbs)
  ndverbs_stage_header(${header}.h)
endforeach()

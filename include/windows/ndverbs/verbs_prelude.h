/* What <infiniband/verbs.h> needs on Windows. It includes this file in place of <pthread.h>. */
#ifndef NDVERBS_VERBS_PRELUDE_H
#define NDVERBS_VERBS_PRELUDE_H

#include <ndverbs/byte_order.h>
#include <ndverbs/errno.h>
#include <stdint.h>
#include <time.h>

#ifdef __MINGW32__
#include <pthread.h> /* Programs from Linux count on getting it here. */
#else
typedef intptr_t ssize_t;
#endif

/* Stands where a structure has a pthread mutex or condition, so that its layout does not depend on
 * the program's thread library. Those fields were never a program's to use. */
typedef intptr_t ndverbs_pthread_slot;

/* A context's extended table if that has `op`, without GCC's statement expressions. */
#define NDVERBS_CONTEXT_WITH(ctx, op)                                               \
  (verbs_get_ctx(ctx) &&                                                            \
           verbs_get_ctx(ctx)->sz >=                                                \
               sizeof(struct verbs_context) - offsetof(struct verbs_context, op) && \
           verbs_get_ctx(ctx)->op                                                   \
       ? verbs_get_ctx(ctx)                                                         \
       : NULL)

/* A runtime that is linked statically (/MT) has an errno that libibverbs.dll cannot find unaided.
 */
#if (defined(_MSC_VER) && !defined(_DLL)) || defined(NDVERBS_STATIC_RUNTIME)
#ifdef __cplusplus
extern "C" {
#endif
__declspec(dllexport) __declspec(selectany) int* (*ndverbs_errno)(void) = _errno;
#ifdef __cplusplus
}
#endif
#endif

#endif

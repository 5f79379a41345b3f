/* The Linux error numbers that Windows C runtimes lack. */
#ifndef NDVERBS_ERRNO_H
#define NDVERBS_ERRNO_H

#include <errno.h>

/* The first three have the values of libfabric's own Windows build. */
#ifndef ESHUTDOWN
#define ESHUTDOWN 241
#endif
#ifndef EHOSTDOWN
#define EHOSTDOWN 243
#endif
#ifndef EREMOTEIO
#define EREMOTEIO 247
#endif
#ifndef EKEYREJECTED
#define EKEYREJECTED 250
#endif

#endif

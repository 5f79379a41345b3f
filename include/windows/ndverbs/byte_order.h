/* Windows is always little-endian. On Linux nearly every system header brings these names, and
 * where they are missing `#if BYTE_ORDER == BIG_ENDIAN` is silently true. */
#ifndef NDVERBS_BYTE_ORDER_H
#define NDVERBS_BYTE_ORDER_H

#ifndef __BYTE_ORDER
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __PDP_ENDIAN 3412
#define __BYTE_ORDER __LITTLE_ENDIAN
#endif
#ifndef __FLOAT_WORD_ORDER
#define __FLOAT_WORD_ORDER __BYTE_ORDER
#endif

/* MinGW's <sys/param.h> has some of these too, in the same words. */
#ifndef LITTLE_ENDIAN
#define LITTLE_ENDIAN 1234
#endif
#ifndef BIG_ENDIAN
#define BIG_ENDIAN 4321
#endif
#ifndef PDP_ENDIAN
#define PDP_ENDIAN 3412
#endif
#ifndef BYTE_ORDER
#define BYTE_ORDER LITTLE_ENDIAN
#endif

#endif

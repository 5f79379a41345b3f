/* <linux/types.h> for Windows: the integer types that rdma-core's headers and programs use. */
#ifndef NDVERBS_LINUX_TYPES_H
#define NDVERBS_LINUX_TYPES_H

#include <stdint.h>

/* NOLINTBEGIN: the names are Linux's. */
typedef int8_t __s8;
typedef int16_t __s16;
typedef int32_t __s32;
typedef int64_t __s64;
typedef uint8_t __u8;
typedef uint16_t __u16, __be16, __le16;
typedef uint32_t __u32, __be32, __le32;
typedef uint64_t __u64, __be64, __le64, __aligned_u64;
/* NOLINTEND */

#endif

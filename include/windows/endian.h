/* <endian.h> for Windows, which is always little-endian. */
#ifndef NDVERBS_ENDIAN_H
#define NDVERBS_ENDIAN_H

#include <ndverbs/byte_order.h>
#include <stdint.h>
#include <stdlib.h>

#define htobe16(x) _byteswap_ushort(x)
#define htobe32(x) ((uint32_t)_byteswap_ulong(x))
#define htobe64(x) _byteswap_uint64(x)
#define htole16(x) ((uint16_t)(x))
#define htole32(x) ((uint32_t)(x))
#define htole64(x) ((uint64_t)(x))

#define be16toh(x) htobe16(x)
#define be32toh(x) htobe32(x)
#define be64toh(x) htobe64(x)
#define le16toh(x) htole16(x)
#define le32toh(x) htole32(x)
#define le64toh(x) htole64(x)

#endif

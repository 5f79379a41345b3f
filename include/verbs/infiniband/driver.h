/* The two calls of rdma-core's private header that its own programs, and perftest, use. */
#ifndef NDVERBS_INFINIBAND_DRIVER_H
#define NDVERBS_INFINIBAND_DRIVER_H

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ibv_gid_type_sysfs { IBV_GID_TYPE_SYSFS_IB_ROCE_V1, IBV_GID_TYPE_SYSFS_ROCE_V2 };

int ibv_query_gid_type(struct ibv_context* context, uint8_t port, unsigned index,
                       enum ibv_gid_type_sysfs* type);

/* Always fails, since a device has no files in sysfs. */
int ibv_read_sysfs_file(const char* folder, const char* file, char* buffer, size_t size);

#ifdef __cplusplus
}
#endif

#endif

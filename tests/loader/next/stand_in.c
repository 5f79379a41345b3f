/* A libfabric 1.17 with the provider "verbs" and at most one plug-in. It ends the process when it
 * is given an fi_info that it did not allocate. */
#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMaxInfos = 64 };
static struct fi_info* own_infos[kMaxInfos];
static const struct fi_provider* plugin;
static const char* plugin_parameter = "none";

static struct fi_info** slot_of(const struct fi_info* info) {
  for (int i = 0; i < kMaxInfos; ++i) {
    if (own_infos[i] == info) return &own_infos[i];
  }
  fputs("stand-in: this fi_info is not mine\n", stderr);
  abort();
}

static struct fi_info* new_info(const char* provider) {
  struct fi_info* info = *slot_of(NULL) = calloc(1, sizeof *info);
  info->fabric_attr = calloc(1, sizeof *info->fabric_attr);
  if (provider) info->fabric_attr->prov_name = strdup(provider);
  return info;
}

uint32_t fi_version(void) { return FI_VERSION(1, 17); }

struct fi_info* fi_dupinfo(const struct fi_info* info) {
  return new_info(info ? info->fabric_attr->prov_name : NULL);
}

void fi_freeinfo(struct fi_info* info) {
  while (info) {
    struct fi_info* rest = info->next;
    *slot_of(info) = NULL;
    free(info->fabric_attr->prov_name);
    free(info->fabric_attr);
    free(info);
    info = rest;
  }
}

int fi_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags,
               const struct fi_info* hints, struct fi_info** info) {
  const char* wanted = hints ? (*slot_of(hints))->fabric_attr->prov_name : NULL;
  if (version > FI_VERSION(1, 17)) return -FI_ENOSYS;
  if (plugin && wanted && strcmp(wanted, plugin->name) == 0) {
    const int result = plugin->getinfo(version, node, service, flags, hints, info);
    for (struct fi_info* entry = *info; entry; entry = entry->next) {
      (*slot_of(entry))->fabric_attr->prov_name = strdup(wanted);
    }
    return result;
  }
  if (wanted && strcmp(wanted, "verbs") != 0) return -FI_ENODATA;
  *info = new_info("verbs");
  return 0;
}

int fi_fabric(struct fi_fabric_attr* attr, struct fid_fabric** fabric, void* context) {
  (void)attr, (void)fabric, (void)context;
  return -FI_ENOKEY; /* An answer that only this library gives. */
}

char* fi_tostr(const void* data, enum fi_type type) {
  (void)data, (void)type;
  return "the stand-in's text";
}

int fi_param_define(const struct fi_provider* provider, const char* name, enum fi_param_type type,
                    const char* help, ...) {
  (void)type, (void)help;
  plugin = provider;
  plugin_parameter = name;
  return 0;
}

int fi_getparams(struct fi_param** params, int* count) {
  *params = calloc(2, sizeof **params);
  **params = (struct fi_param){plugin_parameter, FI_PARAM_INT, "from the stand-in", NULL};
  *count = 1;
  return 0;
}

void fi_freeparams(struct fi_param* params) { free(params); }

/* For the tests: returns how many of its fi_info are allocated. */
int fi_open(uint32_t version, const char* name, void* attr, size_t attr_len, uint64_t flags,
            struct fid** fid, void* context) {
  (void)version, (void)name, (void)attr, (void)attr_len, (void)flags, (void)fid, (void)context;
  int count = 0;
  for (int i = 0; i < kMaxInfos; ++i) count += own_infos[i] != NULL;
  return count;
}

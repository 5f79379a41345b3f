// fi_getinfo and fi_fabric: choosing among providers by name.
#pragma once

#include <rdma/fabric.h>

#include "loader/next.hpp"

namespace ndverbs::loader {

struct InfoQuery {
  uint32_t version;
  const char* node;
  const char* service;
  uint64_t flags;
  const fi_info* hints;
};

int get_info(const InfoQuery& query, fi_info*& list);

// Returns the next library if the fabric belongs to one of its providers, or else null.
const NextLibrary* other_owner_of(const fi_fabric_attr& attr);

int open_fabric(fi_fabric_attr& attr, fid_fabric*& fabric, void* context);

}  // namespace ndverbs::loader

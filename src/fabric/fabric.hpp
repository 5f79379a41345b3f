#pragma once

#include "fabric/entry.hpp"

namespace ndverbs::fabric {

class Fabric final : public fid_fabric, public UseCounted {
 public:
  using Handle = fid_fabric;

  explicit Fabric(void* context);
  // Rejects the connection requests that the program has not answered.
  ~Fabric();

 private:
  void open_domain(fi_info* info, fid_domain** opened, void* context);
  int open_domain_with_flags(fi_info* info, fid_domain** opened, std::uint64_t flags,
                             void* context);
  void open_passive_endpoint(fi_info* info, fid_pep** opened, void* context);
  void open_event_queue(fi_eq_attr* attributes, fid_eq** opened, void* context);
};

}  // namespace ndverbs::fabric

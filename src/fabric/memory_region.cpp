#include "fabric/memory_region.hpp"

#include "core/memory/memory_region.hpp"
#include "fabric/domain.hpp"

namespace ndverbs::fabric {
namespace {

// Linux's verbs provider ignores local access flags by default, so programs that ask for too few
// work there. `widens_local` lets them work here.
core::Access access_of(std::uint64_t access) {
  return {.local_write = (access & FI_RECV) != 0,
          .read_sink = (access & FI_READ) != 0,
          .remote_read = (access & FI_REMOTE_READ) != 0,
          .remote_write = (access & FI_REMOTE_WRITE) != 0,
          .widens_local = true};
}

class MemoryRegion final : public fid_mr {
 public:
  using Handle = fid_mr;

  MemoryRegion(Domain& domain, const iovec& memory, std::uint64_t access, void* context)
      : fid_mr{},
        domain_(domain),
        region_(domain.core().adapter(), domain.pd(), memory.iov_base, memory.iov_len,
                access_of(access)) {
    static constinit fi_ops base_ops = object_ops<MemoryRegion>();
    fid = {FI_CLASS_MR, context, &base_ops};
    mem_desc = descriptor_of(region_.local_token());
    key = region_.remote_key();
    const rdm::Host::Rights rights{(access & FI_REMOTE_READ) != 0, (access & FI_REMOTE_WRITE) != 0};
    is_atomic_target_ = domain.is_rdm() && memory.iov_len != 0 && (rights.read || rights.write);
    if (is_atomic_target_) {
      domain.atomic_targets().add(
          key, {reinterpret_cast<std::uintptr_t>(memory.iov_base), memory.iov_len, rights});
    }
  }

  ~MemoryRegion() {
    if (is_atomic_target_) domain_->atomic_targets().remove(key);
  }

 private:
  UseRef<Domain> domain_;
  core::MemoryRegion region_;
  bool is_atomic_target_ = false;
};

int register_vector(fid* domain, const iovec* vector, std::size_t count, std::uint64_t access,
                    std::uint64_t, std::uint64_t, std::uint64_t flags, fid_mr** region,
                    void* context) {
  return barrier<int>([&] {
    if ((flags & ~libfabric::kPrivateMrFlags) != 0)
      fail(FI_EBADFLAGS, "registration flags {:#x} are not supported", flags);
    if (count > 1) fail(FI_EINVAL, "a region has one buffer, not {}: see mr_iov_limit", count);
    *region = new MemoryRegion(object_of<Domain>(domain),
                               count == 0 ? iovec{} : required(vector, "iov"), access, context);
  });
}

int register_buffer(fid* domain, const void* buffer, std::size_t length, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** region,
                    void* context) {
  const iovec memory{const_cast<void*>(buffer), length};
  return register_vector(domain, &memory, 1, access, offset, key, flags, region, context);
}

int register_attributes(fid* domain, const fi_mr_attr* attributes, std::uint64_t flags,
                        fid_mr** region) {
  if (attributes == nullptr) return -FI_EINVAL;
  return register_vector(domain, attributes->mr_iov, attributes->iov_count, attributes->access,
                         attributes->offset, attributes->requested_key, flags, region,
                         attributes->context);
}

}  // namespace

fi_ops_mr* registration_ops() noexcept {
  static fi_ops_mr ops{sizeof(fi_ops_mr), register_buffer, register_vector, register_attributes};
  return &ops;
}

}  // namespace ndverbs::fabric

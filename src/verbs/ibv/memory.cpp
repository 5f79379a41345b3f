// Protection domains and memory regions.
#include "core/memory/memory_region.hpp"
#include "verbs/ibv/context.hpp"

namespace ndverbs::verbs {
namespace {

core::Access access_of(unsigned flags) {
  if ((flags & (IBV_ACCESS_ON_DEMAND | IBV_ACCESS_ZERO_BASED)) != 0) {
    unsupported("on-demand or zero-based regions",
                "register the memory itself, at its own address");
  }
  const bool local_write = (flags & IBV_ACCESS_LOCAL_WRITE) != 0;
  if (!local_write && (flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0) {
    fail(EINVAL, "remote write or atomic access needs IBV_ACCESS_LOCAL_WRITE too");
  }
  // Many programs allow atomics and windows out of habit, so every adapter accepts those flags.
  return {.local_write = local_write,
          .read_sink = local_write,
          .remote_read = (flags & IBV_ACCESS_REMOTE_READ) != 0,
          .remote_write = (flags & IBV_ACCESS_REMOTE_WRITE) != 0,
          .remote_atomic = (flags & IBV_ACCESS_REMOTE_ATOMIC) != 0};
}

class MemoryRegion final : public ibv_mr {
 public:
  MemoryRegion(ProtectionDomain& own_pd, void* address, std::size_t size, unsigned flags)
      : ibv_mr{own_pd.context, &own_pd, address, size},
        pd_(own_pd),
        region_(own_pd.owner().group()->adapter(), own_pd.keys, address, size, access_of(flags)) {
    lkey = region_.local_token();
    rkey = region_.remote_key();
  }

 private:
  core::UseRef<ProtectionDomain> pd_;
  core::MemoryRegion region_;
};

}  // namespace
}  // namespace ndverbs::verbs

using namespace ndverbs::verbs;

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  return returning_pointer([&] { return new ProtectionDomain(ours<Context>(context)); });
}

int ibv_dealloc_pd(ibv_pd* pd) { return destroy_unused<ProtectionDomain>(pd); }

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova,
                         unsigned access) {
  return returning_pointer([&] {
    if (iova != reinterpret_cast<std::uintptr_t>(address)) {
      unsupported("regions at a chosen iova", "use ibv_reg_mr, and give the peer the address");
    }
    return new MemoryRegion(ours<ProtectionDomain>(pd), address, length, access);
  });
}

ibv_mr*(ibv_reg_mr_iova)(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova,
                         int access) {
  return ibv_reg_mr_iova2(pd, address, length, iova, access);
}

ibv_mr*(ibv_reg_mr)(ibv_pd* pd, void* address, std::size_t length, int access) {
  return ibv_reg_mr_iova2(pd, address, length, reinterpret_cast<std::uintptr_t>(address), access);
}

int ibv_dereg_mr(ibv_mr* mr) {
  return destroying([&] { delete &ours<MemoryRegion>(mr); });
}

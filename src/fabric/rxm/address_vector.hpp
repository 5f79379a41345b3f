// An address vector. FI_AV_MAP and FI_AV_TABLE are the same: an fi_addr_t is an index. Thread-safe.
#pragma once

#include <set>
#include <unordered_map>

#include "fabric/domain.hpp"

namespace ndverbs::fabric::rxm {

struct HashAddress {
  std::size_t operator()(const os::SocketAddress& address) const noexcept;
};

class AddressVector final : public fid_av, public UseCounted {
 public:
  using Handle = fid_av;

  AddressVector(Domain& domain, const fi_av_attr& attributes, void* context);

  const Domain& domain() const noexcept { return *domain_; }

  // Empty if there is no such entry.
  os::SocketAddress address_at(fi_addr_t index) const noexcept;
  // FI_ADDR_NOTAVAIL if the address is not in the vector.
  NDVERBS_OUTLINE fi_addr_t index_of(const os::SocketAddress& address) const noexcept;

  // What address_at() gave holds while removals() is the same, and index_of() while changes() is.
  std::uint64_t removals() const noexcept { return removals_.load(); }
  std::uint64_t changes() const noexcept { return changes_.load(); }

 private:
  struct Entry {
    os::SocketAddress address;
    std::size_t insertions = 0;  // As in rxm, an address that is inserted again keeps its index.
  };

  int insert(const void* addresses, std::size_t count, fi_addr_t* indexes, std::uint64_t flags,
             void* context);
  int insert_service(const char* node, const char* service, fi_addr_t* index, std::uint64_t flags,
                     void* context);
  int remove(const fi_addr_t* indexes, std::size_t count, std::uint64_t flags);
  int look_up(fi_addr_t index, void* address, std::size_t* length) const;
  fi_addr_t add(const os::SocketAddress& address);

  UseRef<Domain> domain_;
  mutable os::Mutex mutex_;
  std::vector<Entry> entries_;
  std::set<fi_addr_t> free_indexes_;
  std::unordered_map<os::SocketAddress, fi_addr_t, HashAddress> indexes_;
  std::atomic<std::uint64_t> removals_{0};
  std::atomic<std::uint64_t> changes_{1};
};

}  // namespace ndverbs::fabric::rxm

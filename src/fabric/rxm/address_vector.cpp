#include "fabric/rxm/address_vector.hpp"

#include <cstring>

#include "core/device/names.hpp"
#include "fabric/info/addresses.hpp"

namespace ndverbs::fabric::rxm {
namespace {

// Programs exchange names as raw bytes, and AF_INET6 differs between the two systems.
constexpr int kLinuxInet6 = 10;
constexpr int kWindowsInet6 = 23;

// Returns an empty address unless `name` is an IP one. `size` gets the bytes that it takes up.
os::SocketAddress read_name(const void* name, std::size_t& size) noexcept {
  sockaddr_in6 copy{};
  std::memcpy(&copy, name, sizeof(sockaddr_in));
  if (copy.sin6_family == kLinuxInet6 || copy.sin6_family == kWindowsInet6) {
    size = sizeof copy;
    std::memcpy(&copy, name, size);
    copy.sin6_family = AF_INET6;
  } else if (copy.sin6_family == AF_INET) {
    size = sizeof(sockaddr_in);
  }
  return os::SocketAddress::from(&copy, sizeof copy).value_or(os::SocketAddress{});
}

const char* address_string(fid_av*, const void* name, char* text, std::size_t* length) {
  barrier<int>([&] {
    std::size_t size = 0;
    const os::SocketAddress address =
        read_name(&required(static_cast<const char*>(name), "addr"), size);
    const std::string whole =
        address.empty() ? "no IP address"
                        : fmt::format("fi_sockaddr_in{}://{}",
                                      address.family() == AF_INET6 ? "6" : "", address.text());
    const std::size_t capacity = std::exchange(required(length, "len"), whole.size() + 1);
    if (text != nullptr && capacity != 0) text[whole.copy(text, capacity - 1)] = '\0';
  });
  return text;
}

}  // namespace

std::size_t HashAddress::operator()(const os::SocketAddress& address) const noexcept {
  const auto host = address.host_bytes();
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(host.data()), host.size()}) +
         address.port();
}

AddressVector::AddressVector(Domain& domain, const fi_av_attr& attributes, void* context)
    : fid_av{}, domain_(domain) {
  static constinit fi_ops base_ops = object_ops<AddressVector>();
  static constinit fi_ops_av table{.size = sizeof(fi_ops_av),
                                   .insert = Call<&AddressVector::insert>{},
                                   .insertsvc = Call<&AddressVector::insert_service>{},
                                   .insertsym = kUnsupported,
                                   .remove = Call<&AddressVector::remove, AtExit::kRuns>{},
                                   .lookup = Call<&AddressVector::look_up>{},
                                   .straddr = address_string,
                                   .av_set = kUnsupported};
  fid = {FI_CLASS_AV, context, &base_ops};
  ops = &table;
  // MPIs try a shared vector first, and go on without one, so this is not worth a warning.
  if (attributes.name != nullptr) throw core::Error(FI_ENOSYS, "");
  if ((attributes.flags & ~FI_SYMMETRIC) != 0 || attributes.rx_ctx_bits != 0) {
    fail(FI_ENOSYS, "an address vector takes no flag but FI_SYMMETRIC, and no rx_ctx_bits");
  }
}

os::SocketAddress AddressVector::address_at(fi_addr_t index) const noexcept {
  const os::Guard guard(mutex_);
  return index < entries_.size() ? entries_[index].address : os::SocketAddress{};
}

fi_addr_t AddressVector::index_of(const os::SocketAddress& address) const noexcept {
  const os::Guard guard(mutex_);
  const auto found = indexes_.find(address);
  return found != indexes_.end() ? found->second : FI_ADDR_NOTAVAIL;
}

fi_addr_t AddressVector::add(const os::SocketAddress& address) {
  if (address.empty() || address.is_wildcard() || address.port() == 0) {
    base::warn("cannot insert {}: a peer has an IP address of its own and a port",
               address.empty() ? "an address of an unknown family" : address.text());
    return FI_ADDR_NOTAVAIL;
  }
  const os::Guard guard(mutex_);
  if (free_indexes_.empty()) {
    entries_.emplace_back();
    free_indexes_.insert(entries_.size() - 1);
  }
  const auto [found, is_new] = indexes_.try_emplace(address, *free_indexes_.begin());
  Entry& entry = entries_[found->second];
  if (is_new) {
    free_indexes_.erase(free_indexes_.begin());
    entry.address = address;
    ++changes_;
  }
  ++entry.insertions;
  return found->second;
}

int AddressVector::insert(const void* addresses, std::size_t count, fi_addr_t* indexes,
                          std::uint64_t flags, void* context) {
  if ((flags & ~(FI_MORE | FI_SYNC_ERR)) != 0)
    fail(FI_EBADFLAGS, "fi_av_insert takes no flags but FI_MORE and FI_SYNC_ERR");
  int* errors =
      (flags & FI_SYNC_ERR) != 0 ? &required(static_cast<int*>(context), "context") : nullptr;
  const auto* name = static_cast<const std::byte*>(addresses);
  std::size_t size = domain_->core().device().address().size();
  int inserted = 0;
  for (std::size_t at = 0; at < count; ++at, name += size) {
    const fi_addr_t index = add(read_name(&required(name, "addr"), size));
    if (indexes != nullptr) indexes[at] = index;
    if (errors != nullptr) errors[at] = index == FI_ADDR_NOTAVAIL ? FI_EADDRNOTAVAIL : 0;
    if (index != FI_ADDR_NOTAVAIL) ++inserted;
  }
  return inserted;
}

int AddressVector::insert_service(const char* node, const char* service, fi_addr_t* index,
                                  std::uint64_t flags, void* context) {
  const core::HostAndPort name =
      core::split_node(&required(node, "node"), service != nullptr ? service : "");
  const auto found = core::look_up(name, domain_->core().device().address().family(), false);
  return insert(found.front().get(), 1, index, flags, context);
}

int AddressVector::remove(const fi_addr_t* indexes, std::size_t count, std::uint64_t flags) {
  if (flags != 0) fail(FI_EBADFLAGS, "fi_av_remove takes no flags");
  const os::Guard guard(mutex_);
  for (const fi_addr_t index : std::span(indexes, count)) {
    if (index >= entries_.size() || entries_[index].insertions == 0)
      fail(FI_EINVAL, "cannot remove {}: it is not in the address vector", index);
    Entry& entry = entries_[index];
    if (entry.insertions == 1) {
      free_indexes_.insert(index);
      indexes_.erase(std::exchange(entry.address, {}));
      ++removals_;
      ++changes_;
    }
    --entry.insertions;
  }
  return 0;
}

// Unlike fi_getname, this succeeds when it has to cut the address.
int AddressVector::look_up(fi_addr_t index, void* address, std::size_t* length) const {
  const os::SocketAddress found = address_at(index);
  if (found.empty()) fail(FI_EINVAL, "{} is not in the address vector", index);
  write_address(found, address, length);
  return 0;
}

}  // namespace ndverbs::fabric::rxm

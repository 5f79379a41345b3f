#include "loader/info.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <unordered_set>
#include <utility>

#include "base/libfabric_names.hpp"
#include "loader/next.hpp"
#include "os/loader_state.hpp"
#include "os/mutex.hpp"
#include "os/program_heap.hpp"

namespace ndverbs::loader {
namespace {

// The bytes of fi_domain_attr that libfabric 1.17 has.
constexpr size_t kOldDomainSize = offsetof(fi_domain_attr, tclass) + sizeof(uint32_t);

// The fi_info and fi_domain_attr blocks that we allocated. Any other fi_info may be the next
// library's, and any other fi_domain_attr may end after kOldDomainSize bytes.
class OwnBlocks {
 public:
  void add(const void* block) {
    const os::Guard guard(mutex_);
    blocks_.insert(block);
  }
  void remove(const void* block) {
    const os::Guard guard(mutex_);
    blocks_.erase(block);
  }
  bool contains(const void* block) {
    const os::Guard guard(mutex_);
    return blocks_.contains(block);
  }

 private:
  os::Mutex mutex_;
  std::unordered_set<const void*> blocks_;
};

OwnBlocks& own_blocks() {
  // Never destroyed: programs call fi_freeinfo from their own destructors.
  alignas(OwnBlocks) static std::byte storage[sizeof(OwnBlocks)];
  static auto* const blocks = new (storage) OwnBlocks;
  return *blocks;
}

template <typename T>
T* zeroed(size_t size = sizeof(T)) {
  void* block = os::allocate_for_program(std::max<size_t>(size, 1));
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<T*>(block);
}

template <typename T>
T* copy_block(const T* source, size_t size) {
  return source == nullptr ? nullptr : static_cast<T*>(std::memcpy(zeroed<T>(size), source, size));
}

char* copy_text(std::string_view text) {
  char* copy = zeroed<char>(text.size() + 1);
  text.copy(copy, text.size());
  return copy;
}

char* copy_name(const char* name) { return name == nullptr ? nullptr : copy_text(name); }

InfoPtr bare_info() {
  std::unique_ptr<fi_info, void (*)(void*)> block(zeroed<fi_info>(), os::free_for_program);
  own_blocks().add(block.get());
  return InfoPtr(block.release());
}

void add_domain(fi_info& info) {
  info.domain_attr = zeroed<fi_domain_attr>(libfabric::kDomainAttrSize);
  own_blocks().add(info.domain_attr);
}

// The three functions below clear the borrowed pointers before they allocate, so that a failure
// frees only our own blocks.
void copy_endpoint(const fi_ep_attr& source, fi_info& copy) {
  copy.ep_attr = copy_block(&source, sizeof source);
  copy.ep_attr->auth_key = nullptr;
  copy.ep_attr->auth_key = copy_block(source.auth_key, source.auth_key_size);
}

void copy_domain(const fi_domain_attr& source, fi_info& copy) {
  add_domain(copy);
  const bool full_size = own_blocks().contains(&source);
  std::memcpy(copy.domain_attr, &source, full_size ? libfabric::kDomainAttrSize : kOldDomainSize);
  copy.domain_attr->name = nullptr;
  copy.domain_attr->auth_key = nullptr;
  copy.domain_attr->name = copy_name(source.name);
  copy.domain_attr->auth_key = copy_block(source.auth_key, source.auth_key_size);
}

void copy_fabric(const fi_fabric_attr& source, fi_info& copy) {
  copy.fabric_attr = copy_block(&source, sizeof source);
  copy.fabric_attr->name = nullptr;
  copy.fabric_attr->prov_name = nullptr;
  copy.fabric_attr->name = copy_name(source.name);
  copy.fabric_attr->prov_name = copy_name(source.prov_name);
}

// A fid_nic belongs to its provider, which copies and closes it.
void copy_nic(fid_nic& source, fi_info& copy) {
  if (source.fid.ops == nullptr || source.fid.ops->control == nullptr) return;
  const int result = fi_control(&source.fid, FI_DUP, static_cast<void*>(&copy.nic));
  if (result != 0 && result != -FI_ENOSYS) throw std::bad_alloc();
}

void free_entry(fi_info* info) {
  own_blocks().remove(info);
  if (info->nic != nullptr && FI_CHECK_OP(info->nic->fid.ops, fi_ops, close)) {
    fi_close(&info->nic->fid);
  }
  if (info->ep_attr != nullptr) os::free_for_program(info->ep_attr->auth_key);
  if (info->domain_attr != nullptr) {
    own_blocks().remove(info->domain_attr);
    os::free_for_program(info->domain_attr->name);
    os::free_for_program(info->domain_attr->auth_key);
  }
  if (info->fabric_attr != nullptr) {
    os::free_for_program(info->fabric_attr->name);
    os::free_for_program(info->fabric_attr->prov_name);
  }
  for (void* block :
       std::initializer_list<void*>{info->src_addr, info->dest_addr, info->tx_attr, info->rx_attr,
                                    info->ep_attr, info->domain_attr, info->fabric_attr, info}) {
    os::free_for_program(block);
  }
}

}  // namespace

bool allocated_here(const fi_info* info) noexcept { return own_blocks().contains(info); }

void free_info(fi_info* list) noexcept {
  // A thread that was killed at exit may have held our lock, or a heap's.
  if (os::threads_have_ended()) return;
  while (list != nullptr) {
    fi_info* rest = std::exchange(list->next, nullptr);
    if (const NextLibrary* next = allocated_here(list) ? nullptr : next_library()) {
      next->freeinfo(list);
    } else {
      free_entry(list);
    }
    list = rest;
  }
}

InfoPtr allocate_info() {
  InfoPtr info = bare_info();
  info->tx_attr = zeroed<fi_tx_attr>();
  info->rx_attr = zeroed<fi_rx_attr>();
  info->ep_attr = zeroed<fi_ep_attr>();
  info->fabric_attr = zeroed<fi_fabric_attr>();
  add_domain(*info);
  return info;
}

InfoPtr copy_info(const fi_info& source) {
  InfoPtr copy = bare_info();
  copy->caps = source.caps;
  copy->mode = source.mode;
  copy->addr_format = source.addr_format;
  copy->handle = source.handle;
  copy->src_addrlen = source.src_addrlen;
  copy->dest_addrlen = source.dest_addrlen;
  copy->src_addr = copy_block(source.src_addr, source.src_addrlen);
  copy->dest_addr = copy_block(source.dest_addr, source.dest_addrlen);
  copy->tx_attr = copy_block(source.tx_attr, sizeof(fi_tx_attr));
  copy->rx_attr = copy_block(source.rx_attr, sizeof(fi_rx_attr));
  if (source.ep_attr != nullptr) copy_endpoint(*source.ep_attr, *copy);
  if (source.domain_attr != nullptr) copy_domain(*source.domain_attr, *copy);
  if (source.fabric_attr != nullptr) copy_fabric(*source.fabric_attr, *copy);
  if (source.nic != nullptr) copy_nic(*source.nic, *copy);
  return copy;
}

void set_provider_name(fi_info& info, std::string_view name) {
  if (info.fabric_attr == nullptr) info.fabric_attr = zeroed<fi_fabric_attr>();
  char* copy = copy_text(name);
  os::free_for_program(info.fabric_attr->prov_name);
  info.fabric_attr->prov_name = copy;
}

}  // namespace ndverbs::loader

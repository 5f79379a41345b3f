// An open ND adapter.
#pragma once

#include <memory>

#include "base/byte_order.hpp"
#include "core/cm/dispatcher.hpp"
#include "core/device/adapter_addresses.hpp"
#include "core/device/traits.hpp"

namespace ndverbs::core {

// The maximum number of SGEs in a work request, even if the adapter allows more, because SGE lists
// are built on the stack.
inline constexpr ULONG kMaxSge = 64;

class Adapter {
 public:
  // Returns the library's one instance of the adapter that has `address`. ND requires a queue pair
  // and its connector to be on the same instance, and a listener belongs to no domain.
  static std::shared_ptr<Adapter> open(const AdapterAddress& address);

  explicit Adapter(const AdapterAddress& address);

  spi::IND2Adapter& nd() const noexcept { return *adapter_; }
  HANDLE file() const noexcept { return file_.get(); }
  Dispatcher& dispatcher() const noexcept { return *dispatcher_; }
  const Driver& driver() const noexcept { return driver_; }
  const spi::AdapterInfo& info() const noexcept { return info_; }
  const Traits& traits() const noexcept { return traits_; }

  spi::Ref<spi::IND2CompletionQueue> create_completion_queue(std::size_t depth) const;
  HRESULT create_shared_queue(ULONG depth, ULONG sge,
                              spi::Ref<spi::IND2SharedReceiveQueue>& queue) const noexcept;

  // Converts ND's remote token to the rkey that Linux uses, or an rkey to a token.
  std::uint32_t convert_key(std::uint32_t key) const noexcept {
    return traits_.swaps_tokens ? base::byte_swap(key) : key;
  }

 private:
  const Driver& driver_;
  std::shared_ptr<Dispatcher> dispatcher_;
  spi::Ref<spi::IND2Adapter> adapter_;
  os::FileHandle file_;
  spi::AdapterInfo info_;
  Traits traits_;
};

}  // namespace ndverbs::core

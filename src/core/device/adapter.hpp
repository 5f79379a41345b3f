// An open ND adapter.
#pragma once

#include <memory>

#include "base/byte_order.hpp"
#include "core/cm/dispatcher.hpp"
#include "core/device/adapter_addresses.hpp"
#include "core/device/traits.hpp"

namespace ndverbs::core {

// The most buffers in one request, whatever the adapter allows. Lists of them live on the stack.
inline constexpr ULONG kMaxSge = 64;

class Adapter {
 public:
  // The library's one instance of the device's adapter. ND wants a queue pair and its connector on
  // one instance, and a listener belongs to no domain.
  static std::shared_ptr<Adapter> open(const AdapterAddress& device);

  explicit Adapter(const AdapterAddress& device);

  spi::IND2Adapter& nd() const noexcept { return *adapter_; }
  HANDLE file() const noexcept { return file_.get(); }
  Dispatcher& dispatcher() const noexcept { return *dispatcher_; }
  const Driver& driver() const noexcept { return driver_; }
  const spi::AdapterInfo& info() const noexcept { return info_; }
  const Traits& traits() const noexcept { return traits_; }

  spi::Ref<spi::IND2CompletionQueue> create_completion_queue(std::size_t depth) const;
  HRESULT create_shared_queue(ULONG depth, ULONG sge,
                              spi::Ref<spi::IND2SharedReceiveQueue>& queue) const noexcept;

  // Turns ND's remote token into the key that Linux uses, and back.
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

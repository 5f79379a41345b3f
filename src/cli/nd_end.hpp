// One end of a connection, made with ND's own calls. core/ makes up for a driver's faults, so only
// this shows what the driver itself does. Every wait has a limit, and failures throw core::Error.
#pragma once

#include <array>

#include "core/create.hpp"
#include "core/device/adapter.hpp"
#include "spi/mana.hpp"

namespace ndverbs::cli {

inline constexpr std::chrono::milliseconds kNdTimeout(3000);

// One overlapped call.
class NdCall {
 public:
  template <class Issue>
  NdCall(spi::IND2Overlapped& object, Issue issue) : object_(object) {
    status_ = issue(request_->get());
  }
  ~NdCall();
  NdCall(const NdCall&) = delete;
  NdCall& operator=(const NdCall&) = delete;

  // The call's status, which is spi::kPending if the time ran out.
  HRESULT wait(std::chrono::milliseconds limit = kNdTimeout) noexcept;
  // Throws unless the call succeeds. `action` completes "cannot ...".
  void must(std::string_view action);

 private:
  std::unique_ptr<os::AwaitedRequest> request_ = std::make_unique<os::AwaitedRequest>();
  spi::IND2Overlapped& object_;
  HRESULT status_ = spi::kPending;
};

// Registered memory, as a few slots that each take one message.
class NdMemory {
 public:
  static constexpr std::size_t kSlots = 8;
  static constexpr ULONG kSlotBytes = 1024;

  explicit NdMemory(const core::Adapter& adapter);
  ~NdMemory();

  std::span<std::uint8_t> slot(std::size_t index) { return slots_.at(index); }
  spi::Sge sge(std::size_t index, ULONG size = kSlotBytes) {
    return {slot(index).data(), size, region_->GetLocalToken()};
  }
  UINT32 remote_token() const { return region_->GetRemoteToken(); }

 private:
  alignas(8) std::array<std::array<std::uint8_t, kSlotBytes>, kSlots> slots_{};
  spi::Ref<spi::IND2MemoryRegion> region_;
};

struct NdOptions {
  ULONG inline_size = 0;
  bool shares_receives = false;
};

struct NdEnd {
  NdEnd(const core::Adapter& own_adapter, const NdOptions& options = {});
  ~NdEnd();

  // A request's context is the address of its slot.
  HRESULT post_receive(std::size_t slot);
  // Sends a pattern that depends on the slot.
  void post_send(std::size_t slot, ULONG size);
  // Only the status, length, context and immediate data are set.
  spi::ManaResult next_result() const;
  // Throws unless the next result is the slot's, and has that status.
  spi::ManaResult expect(std::size_t slot, HRESULT status = spi::kSuccess);
  // Likewise for a receive, which must hold what post_send() sends from that slot.
  spi::ManaResult expect_message(std::size_t slot, ULONG size, ULONG header_size = 0);

  // Begins to connect from `source`.
  std::unique_ptr<NdCall> connect(const os::SocketAddress& source, const os::SocketAddress& peer,
                                  std::span<const std::uint8_t> data = {}) const;
  // Returns how long ND's CompleteConnect took to return.
  os::Clock::duration complete_connect();
  void disconnect();

  const core::Adapter& adapter;
  NdMemory memory;
  spi::Ref<spi::IND2CompletionQueue> completions;
  spi::Ref<spi::IND2SharedReceiveQueue> shared_receives;
  spi::Ref<spi::IND2QueuePair> queue_pair;
  spi::Ref<spi::IND2Connector> connector;
  bool is_connected = false;
};

// Two ends on one adapter, connected through a listener. The client must send first.
struct NdPair {
  NdPair(const core::Adapter& adapter, const os::SocketAddress& address,
         const NdOptions& options = {});

  NdEnd server;
  NdEnd client;
  os::Clock::duration complete_connect_time{};
};

}  // namespace ndverbs::cli

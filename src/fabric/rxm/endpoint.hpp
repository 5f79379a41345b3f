// An FI_EP_RDM endpoint, which speaks the protocol of ofi_rxm. Set-up is in endpoint.cpp, and what
// it does for the engine in endpoint_host.cpp. messages.cpp, rma.cpp and atomics.cpp make requests.
#pragma once

#include "fabric/event_queue.hpp"
#include "fabric/rxm/completion_queue.hpp"
#include "fabric/rxm/connection_manager.hpp"
#include "fabric/rxm/counter.hpp"

namespace ndverbs::fabric::rxm {

fi_ops_msg* message_ops() noexcept;
fi_ops_tagged* tagged_ops() noexcept;
fi_ops_rma* rma_ops() noexcept;
fi_ops_atomic* atomic_ops() noexcept;
int query_atomic(fid_domain* domain, fi_datatype datatype, fi_op op, fi_atomic_attr* attributes,
                 std::uint64_t flags);

// The flags of fi_inject and its kin, which never have an entry for a success.
inline constexpr std::uint64_t kSilent = std::uint64_t{1} << 63;
inline constexpr std::uint64_t kInjectFlags = FI_INJECT | kSilent;

class Endpoint final : public fid_ep, private rdm::Host {
 public:
  using Handle = fid_ep;

  Endpoint(Domain& domain, const fi_info& info, void* context);
  ~Endpoint();

  // These two are for a Waiter, and take the lock.
  void progress() noexcept;
  // Asks for a wake-up, through `direct` if that is given and can be had. False if progress() has
  // work already.
  bool arm(core::DirectWait* direct) noexcept;

  const Domain& domain() const noexcept { return *domain_; }
  // The flags of the calls that take none.
  std::uint64_t transmit_flags() const noexcept { return transmit_.default_flags; }
  std::uint64_t receive_flags() const noexcept { return receive_.default_flags; }

  // Posts a send, RMA or atomic. `fill` completes the request, and throws for a bad argument.
  template <class Fill>
  ssize_t transmit(rdm::Operation operation, fi_addr_t to, void* context, std::uint64_t flags,
                   Fill fill) noexcept {
    return barrier<ssize_t>([&] {
      const ThreadGuard guard(lock_);
      rdm::RequestPtr request = engine_.make_request(operation, context);
      fill(*request);
      return submit(request, to, flags);
    });
  }

  // Sends a message, with no request if it fits one packet and that can be posted at once.
  ssize_t send(rdm::Operation operation, const fi_msg_tagged& message,
               std::uint64_t flags) noexcept;

  // Posts a receive, or with the flags for that peeks at, claims or discards a message.
  ssize_t receive(rdm::Operation operation, const fi_msg_tagged& message,
                  std::uint64_t flags) noexcept;

 private:
  // The completion queue of one direction, and its flags.
  struct Direction {
    bool reports(std::uint64_t flags) const noexcept {
      return (flags & kSilent) == 0 && (!is_selective || (flags & FI_COMPLETION) != 0);
    }

    UseRef<CompletionQueue> queue;
    std::uint64_t default_flags = 0;
    bool is_selective = false;
  };

  void bind(struct fid* object, std::uint64_t flags);
  void bind_completion_queue(CompletionQueue& queue, std::uint64_t flags);
  void bind_counter(Counter& counter, std::uint64_t flags);
  int control(int command, void* argument);
  void enable();
  void bind_address(const os::SocketAddress& address);
  void set_name(void* address, std::size_t length);
  int get_name(void* address, std::size_t* length);
  int get_option(int level, int name, void* value, std::size_t* length);
  int set_option(int level, int name, const void* value, std::size_t length);
  void wake() noexcept;

  // In requests.cpp.
  ssize_t submit(rdm::RequestPtr& request, fi_addr_t to, std::uint64_t flags);
  bool try_send_eager(rdm::Operation operation, const fi_msg_tagged& message, std::uint64_t flags);
  NDVERBS_OUTLINE ssize_t send_by_request(rdm::Operation operation, const fi_msg_tagged& message,
                                          std::uint64_t flags);
  bool is_confirmed(std::uint64_t direction, std::uint64_t flags) noexcept;
  void post_receive(rdm::Operation operation, const fi_msg_tagged& message, std::uint64_t flags);
  NDVERBS_OUTLINE void peek_or_claim(rdm::RequestPtr request, const fi_msg_tagged& message,
                                     std::uint64_t flags);
  void direct_receive(rdm::Request& receive, fi_addr_t source);
  ssize_t cancel(void* context);
  const std::shared_ptr<Peer>& peer_at(fi_addr_t index);
  NDVERBS_COLD const std::shared_ptr<Peer>& look_up_peer(fi_addr_t index);

  // In endpoint_host.cpp.
  void complete(const rdm::Request& request) noexcept override;
  void complete(const rdm::EagerSend& send, const rdm::Peer& peer,
                rdm::Failure failure) noexcept override;
  NDVERBS_OUTLINE void complete_transmit(const rdm::Request& request) noexcept;
  void complete_transmit(void* context, std::uint64_t flags, bool is_reported,
                         const rdm::Peer& peer, rdm::Failure failure) noexcept;
  void complete_receive(const rdm::Request& receive) noexcept;
  NDVERBS_COLD void report_failed_receive(const rdm::Request& receive) noexcept;
  void report_write(const std::shared_ptr<rdm::Peer>& peer, std::uint32_t data,
                    std::size_t size) noexcept override;
  std::unique_ptr<rdm::Registration> register_memory(const rdm::Buffer& buffer, rdm::MemoryUse use,
                                                     rdm::Failure& failure) noexcept override;
  bool with_targets(std::span<const rdm::RemoteBuffer> targets, Rights rights,
                    const std::function<void()>& action) noexcept override;
  fi_addr_t source_of(rdm::Peer* peer) const noexcept;
  // `direction` is one of FI_SEND, FI_RECV, FI_READ and FI_WRITE.
  UseRef<Counter>& counter_for(std::uint64_t direction) noexcept;

  UseRef<Domain> domain_;
  std::uint64_t caps_;
  UseRef<AddressVector> addresses_;
  UseRef<EventQueue> events_;
  Direction transmit_;
  Direction receive_;
  std::array<UseRef<Counter>, 4> counters_;
  std::optional<Waiter> own_waiter_;  // With FI_PROGRESS_AUTO, for the thread.
  std::vector<Waiter*> waiters_;      // Fixed before the dispatcher can call wake().
  bool is_enabled_ = false;
  bool is_closing_ = false;

  ThreadLock lock_;
  rdm::Engine engine_;
  std::vector<std::shared_ptr<Peer>> peers_by_index_;
  std::uint64_t peers_as_of_ = 0;  // AddressVector::removals().
  std::optional<ConnectionManager> connections_;

  std::atomic<bool> thread_is_to_stop_{false};
  os::Thread thread_;
};

// FI_SEND, FI_READ or FI_WRITE.
std::uint64_t direction_of(rdm::Operation transmit) noexcept;

// Adds the program's buffers to a request. Throws if there are too many.
void add_buffers(rdm::Buffers& buffers, const iovec* vector, std::size_t count,
                 void* const* descriptors = nullptr);

}  // namespace ndverbs::fabric::rxm

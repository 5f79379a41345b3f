#include "fabric/rxm/endpoint.hpp"

#include "base/settings.hpp"
#include "fabric/fail_transfers.hpp"
#include "fabric/info/info_builder.hpp"
#include "fabric/options.hpp"

namespace ndverbs::fabric::rxm {
namespace {

rdm::Limits limits_of(const fi_info& info) {
  rdm::Limits limits;
  if (info.tx_attr != nullptr && info.tx_attr->size != 0) limits.queue_depth = info.tx_attr->size;
  limits.unexpected_bytes =
      base::size_setting("NDVERBS_RDM_UNEXPECTED", {1, std::uint64_t{1} << 40})
          .value_or(limits.unexpected_bytes);
  return limits;
}

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : fid_ep{},
      domain_(domain),
      caps_(info.caps),
      lock_(domain.is_thread_safe()),
      engine_(*this, limits_of(info)) {
  static constinit fi_ops base_ops =
      object_ops<Endpoint>(Call<&Endpoint::bind>{}, Call<&Endpoint::control>{});
  static constinit fi_ops_ep option_ops = [] {
    fi_ops_ep table = endpoint_ops(Call<&Endpoint::get_option>{}, Call<&Endpoint::set_option>{});
    table.cancel = Call<&Endpoint::cancel>{};
    return table;
  }();
  static constinit fi_ops_cm name_ops{sizeof(fi_ops_cm),
                                      Call<&Endpoint::set_name>{},
                                      Call<&Endpoint::get_name>{},
                                      kUnsupported,
                                      kUnsupported,
                                      kUnsupported,
                                      kUnsupported,
                                      kUnsupported,
                                      kUnsupported,
                                      kUnsupported};
  fid = {FI_CLASS_EP, context, &base_ops};
  ops = &option_ops;
  cm = &name_ops;
  fail_transfers<FI_EOPBADSTATE, FI_EOPBADSTATE>(*this);
  if (info.tx_attr != nullptr) transmit_.default_flags = info.tx_attr->op_flags;
  if (info.rx_attr != nullptr) receive_.default_flags = info.rx_attr->op_flags;
  if (domain.has_automatic_progress()) own_waiter_.emplace(true, FI_WAIT_NONE);
  const os::SocketAddress source = read_address(info.src_addr, info.src_addrlen, "src_addr");
  bind_address(source.empty() ? domain.core().device().address() : source);
}

Endpoint::~Endpoint() {
  if (thread_.joinable()) {
    thread_is_to_stop_.store(true);
    own_waiter_->wake();
    thread_.join();
  }
  for (Waiter* waiter : waiters_) waiter->remove(*this);
  is_closing_ = true;
  connections_.reset();
}

void Endpoint::bind_address(const os::SocketAddress& address) {
  connections_.emplace(*domain_, engine_, address, [this] { wake(); });
}

void Endpoint::wake() noexcept {
  for (Waiter* waiter : waiters_) waiter->wake();
}

void Endpoint::progress() noexcept {
  lock_.lock();
  const bool was_busy = connections_->progress();
  lock_.unlock();
  if (!was_busy) lock_.yield_to_waiters();
}

bool Endpoint::arm(core::DirectWait* direct) noexcept {
  const ThreadGuard guard(lock_);
  return connections_->arm(direct);
}

void Endpoint::bind(struct fid* object, std::uint64_t flags) {
  const ThreadGuard guard(lock_);
  if (is_enabled_) fail(FI_EOPBADSTATE, "fi_ep_bind must come before fi_enable");
  switch (required(object, "fid").fclass) {
    case FI_CLASS_CQ:
      bind_completion_queue(object_in<CompletionQueue>(*object, *domain_), flags);
      break;
    case FI_CLASS_CNTR: bind_counter(object_in<Counter>(*object, *domain_), flags); break;
    case FI_CLASS_AV:
      if (addresses_) fail(FI_EINVAL, "the endpoint has an address vector already");
      addresses_.bind(object_in<AddressVector>(*object, *domain_));
      break;
    // The endpoint has no events, but programs bind an event queue since other providers need one.
    case FI_CLASS_EQ:
      if (events_) fail(FI_EINVAL, "the endpoint has an event queue already");
      events_.bind(object_of<EventQueue>(object));
      break;
    default:
      fail(FI_EINVAL, "an endpoint cannot be bound to an object of class {}", object->fclass);
  }
}

void Endpoint::bind_completion_queue(CompletionQueue& queue, std::uint64_t flags) {
  check_queue_binding(flags, static_cast<bool>(transmit_.queue), static_cast<bool>(receive_.queue));
  for (const auto& [flag, direction] : {std::pair(FI_TRANSMIT, &transmit_), {FI_RECV, &receive_}}) {
    if ((flags & flag) == 0) continue;
    direction->queue.bind(queue);
    direction->is_selective = (flags & FI_SELECTIVE_COMPLETION) != 0;
  }
}

void Endpoint::bind_counter(Counter& counter, std::uint64_t flags) {
  constexpr std::array<std::uint64_t, 4> kDirections{FI_SEND, FI_RECV, FI_READ, FI_WRITE};
  if ((flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE)) != 0) {
    fail(FI_EBADFLAGS,
         "a counter binds with FI_SEND, FI_RECV, FI_READ and FI_WRITE; a target cannot see RMA");
  }
  for (const std::uint64_t direction : kDirections) {
    if ((flags & direction) != 0 && counter_for(direction))
      fail(FI_EINVAL, "the endpoint has a counter for that direction already");
  }
  for (const std::uint64_t direction : kDirections) {
    if ((flags & direction) != 0) counter_for(direction).bind(counter);
  }
}

int Endpoint::control(int command, void* argument) {
  if (command == FI_ENABLE) {
    enable();
    return 0;
  }
  if (command != FI_GETOPSFLAG && command != FI_SETOPSFLAG) return -FI_ENOSYS;
  return control_default_flags(command, argument, transmit_.default_flags, receive_.default_flags);
}

void Endpoint::enable() {
  if (is_enabled_) return;
  if (!connections_) fail(FI_EOPBADSTATE, "the endpoint has no address, since fi_setname failed");
  if (!addresses_) fail(FI_ENOAV, "the endpoint needs an address vector: call fi_ep_bind first");
  std::vector<Waiter*> waiters;
  const auto add = [&](auto& object) {
    if (object && std::ranges::count(waiters, &object->waiter()) == 0)
      waiters.push_back(&object->waiter());
  };
  add(transmit_.queue);
  add(receive_.queue);
  std::ranges::for_each(counters_, add);
  if (waiters.empty())
    fail(FI_ENOCQ, "the endpoint needs a completion queue or a counter: call fi_ep_bind first");
  if (own_waiter_) waiters.push_back(&*own_waiter_);
  waiters_ = std::move(waiters);
  connections_->listen();
  is_enabled_ = true;
  for (Waiter* waiter : waiters_) waiter->add(*this);
  if (own_waiter_) {
    thread_ = os::start_background_thread([this] {
      const auto is_to_stop = [this] { return thread_is_to_stop_.load(); };
      while (own_waiter_->wait_until(is_to_stop, os::kNever) != 0) {
      }
    });
  }
  msg = message_ops();
  tagged = tagged_ops();
  rma = rma_ops();
  atomic = atomic_ops();
}

void Endpoint::set_name(void* address, std::size_t length) {
  const ThreadGuard guard(lock_);
  if (is_enabled_) fail(FI_EOPBADSTATE, "fi_setname must come before fi_enable");
  bind_address(read_address(&required(static_cast<char*>(address), "addr"), length, "addr"));
}

int Endpoint::get_name(void* address, std::size_t* length) {
  const ThreadGuard guard(lock_);
  return connections_ ? write_address(connections_->name(), address, length) : -FI_EOPBADSTATE;
}

int Endpoint::get_option(int level, int name, void* value, std::size_t* length) {
  if (level != FI_OPT_ENDPOINT) return -FI_ENOPROTOOPT;
  const ThreadGuard guard(lock_);
  switch (name) {
    case FI_OPT_MIN_MULTI_RECV:
      return write_option(engine_.limits().min_multi_receive, value, length);
    case libfabric::kOptMaxMsgSize:
    case libfabric::kOptMaxTaggedSize:
    case libfabric::kOptMaxRmaSize:
      return write_option(domain_->adapter().info().max_transfer_length, value, length);
    case libfabric::kOptInjectMsgSize:
    case libfabric::kOptInjectTaggedSize:
    case libfabric::kOptInjectRmaSize: return write_option(rdm::kEagerLimit, value, length);
    default: return -FI_ENOPROTOOPT;
  }
}

int Endpoint::set_option(int level, int name, const void* value, std::size_t length) {
  if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV) return -FI_ENOPROTOOPT;
  const ThreadGuard guard(lock_);
  engine_.limits().min_multi_receive = read_option(value, length);
  return 0;
}

}  // namespace ndverbs::fabric::rxm

#include "fabric/msg/endpoint.hpp"

#include "fabric/connection_data.hpp"
#include "fabric/info/info_builder.hpp"
#include "fabric/msg/transfer_ops.hpp"
#include "fabric/options.hpp"
#include "fabric/provider.hpp"

namespace ndverbs::fabric {
namespace {

// fi_getinfo leaves no depth at zero. An fi_info that has one was put together by the program.
core::QueueSizes first_sizes(const core::Adapter& adapter, const fi_info& info) {
  const core::QueueSizes chosen = sizes_in(&info);
  if (chosen.tx_depth != 0 && chosen.rx_depth != 0 && chosen.tx_sge != 0 && chosen.rx_sge != 0) {
    return chosen;
  }
  return sizes_that_open(adapter, chosen)
      .value_or(core::with_defaults(adapter, chosen, default_sizes()));
}

// On iWARP a request with a completion level in kPeerLevels takes a second queue entry, for the
// RDMA Read that confirms it. If such a level is the default, the queue is doubled so that it still
// takes as many requests as the program was told.
core::QueueSizes sizes_to_open(const core::Adapter& adapter, const DataPath& path) {
  if ((path.default_flags & kPeerLevels) == 0 || !adapter.traits().may_be_iwarp())
    return path.sizes;
  core::QueueSizes doubled = path.sizes;
  doubled.tx_depth *= 2;
  return core::fit_sizes(adapter, doubled, path.sizes).value_or(path.sizes);
}

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : fid_ep{},
      path{first_sizes(domain.adapter(), info), domain.adapter().info().max_transfer_length,
           domain.adapter().traits().has_immediates,
           domain.adapter().traits().batches_sends ? spi::kOpMore : 0,
           info.tx_attr != nullptr ? info.tx_attr->op_flags : 0},
      domain_(domain),
      caps_(info.caps),
      receive_flags_(info.rx_attr != nullptr ? info.rx_attr->op_flags : 0),
      local_(read_address(info.src_addr, info.src_addrlen, "src_addr")),
      peer_(read_address(info.dest_addr, info.dest_addrlen, "dest_addr")),
      needs_shared_receive_(info.ep_attr != nullptr &&
                            info.ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT),
      spare_events_(2) {
  static constinit fi_ops base_ops = [] {
    fi_ops table = object_ops<Endpoint>(Call<&Endpoint::bind>{}, Call<&Endpoint::control>{});
    table.close = close;
    return table;
  }();
  static constinit fi_ops_ep option_ops =
      endpoint_ops(Call<&Endpoint::get_option>{}, Call<&Endpoint::set_option>{});
  fid = {FI_CLASS_EP, context, &base_ops};
  ops = &option_ops;
  cm = connection_ops();
  fail_transfers<FI_EOPBADSTATE>(*this);

  for (Event& event : spare_events_) event.data.reserve(kMaxConnectionData);
  if (info.handle != nullptr) take_handle(*info.handle);
}

Endpoint::~Endpoint() { release_resources(); }

// ofi_rxm 1.17 reads the completion queue just after it has closed an endpoint, and posts on that
// endpoint for each message that it finds. So under ofi_rxm the closed endpoint's memory is kept,
// and every post on it fails.
int Endpoint::close(struct fid* handle) noexcept {
  auto& self = object_of<Endpoint>(handle);
  CompletionQueue::ClosedEndpoint closed(handle,
                                         [](struct fid* last) { close_object<Endpoint>(last); });
  if (self.domain_->send_credits == nullptr || !self.receive_queue_) return 0;
  CompletionQueue& queue = *self.receive_queue_;
  fail_transfers<FI_ENOTCONN>(self);
  self.release_resources();
  queue.keep_closed_endpoint(std::move(closed));
  return 0;
}

// Releases everything except the domain. A closed endpoint may be kept by its completion queue, and
// the domain outlives that.
void Endpoint::release_resources() noexcept {
  {
    // The lock waits for fi_connect or fi_accept on another thread, whose event the program may
    // have read before that call returned.
    const os::Guard guard(mutex_);
    connection_.reset();
    path.queue_pair.reset();
  }
  if (events_) events_->withdraw(fid);
  // After a failed fi_enable the program may try the request again with other sizes, or reject it.
  if (request_ && !enable_failed_) ConnectRequest::forget(request_.get());
  request_.reset();
  bound_.reset();
  shared_receive_.unbind();
  receive_queue_.unbind();
  transmit_queue_.unbind();
  events_.unbind();
}

void Endpoint::bind(struct fid* object, std::uint64_t flags) {
  const os::Guard guard(mutex_);
  if (connection_) fail(FI_EOPBADSTATE, "fi_ep_bind must come before fi_enable");
  switch (required(object, "fid").fclass) {
    case FI_CLASS_CQ: bind_completion_queue(*object, flags); break;
    case FI_CLASS_SRX_CTX:
      if (shared_receive_ || &object_of<SharedReceive>(object).domain() != &*domain_) {
        fail(FI_EINVAL, "an endpoint binds to one shared receive context, of its own domain");
      }
      shared_receive_.bind(object_of<SharedReceive>(object));
      break;
    case FI_CLASS_EQ:
      if (events_) fail(FI_EINVAL, "the endpoint has an event queue already");
      events_.bind(object_of<EventQueue>(object));
      break;
    default:
      fail(FI_EINVAL, "an endpoint cannot be bound to an object of class {}", object->fclass);
  }
}

void Endpoint::bind_completion_queue(struct fid& handle, std::uint64_t flags) {
  auto& queue = object_in<CompletionQueue>(handle, *domain_);
  check_queue_binding(flags, static_cast<bool>(transmit_queue_), static_cast<bool>(receive_queue_));
  // As on Linux, receives always complete: nothing else tells that a buffer is full.
  if ((flags & FI_RECV) != 0) receive_queue_.bind(queue);
  if ((flags & FI_TRANSMIT) == 0) return;
  transmit_queue_.bind(queue);
  if ((flags & FI_SELECTIVE_COMPLETION) != 0) path.forced_flags = 0;
}

int Endpoint::control(int command, void* argument) {
  const os::Guard guard(mutex_);
  if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG) {
    const int result = control_default_flags(command, argument, path.default_flags, receive_flags_);
    if (command == FI_SETOPSFLAG) path.note_flags();
    return result;
  }
  if (command != FI_ENABLE) return -FI_ENOSYS;
  enable();
  return 0;
}

int Endpoint::get_option(int level, int name, void* value, std::size_t* length) {
  const os::Guard guard(mutex_);
  const auto option = option_value(name, path.sizes, domain_->adapter());
  return level == FI_OPT_ENDPOINT && option ? write_option(*option, value, length)
                                            : -FI_ENOPROTOOPT;
}

int Endpoint::set_option(int level, int name, const void* value, std::size_t length) {
  const core::SizeField field = option_field(name);
  if (level != FI_OPT_ENDPOINT || field == nullptr) return -FI_ENOPROTOOPT;
  const std::size_t size = read_option(value, length);
  if (size == 0 && field != &core::QueueSizes::inline_size) {
    fail(FI_EINVAL, "a queue's depth and iov limit are at least 1");
  }
  const os::Guard guard(mutex_);
  if (connection_) fail(FI_EOPBADSTATE, "queue sizes can be set only before fi_enable");
  path.sizes.*field = size;
  return 0;
}

void Endpoint::enable() {
  if (connection_) return;
  if (!events_) fail(FI_ENOEQ, "the endpoint needs an event queue: call fi_ep_bind first");
  const bool lacks_transmit = !transmit_queue_ && (caps_ & (FI_SEND | FI_READ | FI_WRITE)) != 0;
  const bool lacks_receive = !receive_queue_ && ((caps_ & FI_RECV) != 0 || !transmit_queue_);
  if (lacks_transmit || lacks_receive) {
    fail(FI_ENOCQ, "the endpoint needs a completion queue for {}: call fi_ep_bind first",
         lacks_transmit ? "FI_TRANSMIT" : "FI_RECV");
  }
  if (needs_shared_receive_ && !shared_receive_) {
    fail(FI_EOPBADSTATE, "rx_ctx_cnt is FI_SHARED_CONTEXT: bind a shared receive context first");
  }
  enable_failed_ = true;
  path.queue_pair.emplace(
      domain_->core(),
      core::QueueSetup{domain_->pd(), sizes_to_open(domain_->adapter(), path),
                       (transmit_queue_ ? transmit_queue_ : receive_queue_)->core(),
                       (receive_queue_ ? receive_queue_ : transmit_queue_)->core(),
                       shared_receive_ ? &shared_receive_->core() : nullptr});
  connection_.emplace(*path.queue_pair);
  enable_failed_ = false;
  path.note_flags();
  msg = shared_receive_ ? send_only_ops() : message_ops();
  rma = rma_ops();
  if (counts_credits()) use_credited_ops(*this);
}

}  // namespace ndverbs::fabric

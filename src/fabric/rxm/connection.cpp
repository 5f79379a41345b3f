#include "fabric/rxm/connection.hpp"

#include "base/settings.hpp"
#include "fabric/connection_data.hpp"
#include "os/random.hpp"

namespace ndverbs::fabric::rxm {
namespace {

constexpr std::size_t kDefaultReceives = 16;
// A peer without credits relies on our having as many receives as rxm has.
constexpr std::size_t kReceivesWithoutCredits = 128;
constexpr std::size_t kSendQueueDepth = 64;
constexpr std::size_t kSendBuffersInBlock = 16;

core::QueueSizes sizes_for(const core::Adapter& adapter, std::size_t receive_depth) {
  const std::size_t receives = std::max(receive_depth, kReceivesWithoutCredits);
  const core::QueueSizes min{4, receives, 1, 1, 0};
  const core::QueueSizes wanted{
      std::max(kSendQueueDepth, receive_depth), receives, 1, 1,
      std::min(core::kDefaultSizes.inline_size, core::largest_sizes(adapter).inline_size)};
  const auto sizes = core::fit_sizes(adapter, wanted, min);
  if (!sizes) throw core::Error(FI_ENOMEM, core::describe_refusal(adapter, min));
  return *sizes;
}

core::Operation operation_of(rdm::Verb verb) noexcept {
  switch (verb) {
    case rdm::Verb::kWrite: return core::Operation::kWrite;
    case rdm::Verb::kWriteWithData: return core::Operation::kWriteWithImmediate;
    case rdm::Verb::kRead: return core::Operation::kRead;
    case rdm::Verb::kSend: break;
  }
  return core::Operation::kSend;
}

template <class Wire>
std::optional<Wire> decode_frame(const core::PeerParams& params) noexcept {
  return rdm::decode<Wire>(std::as_bytes(unframed(params.data())));
}

}  // namespace

Resources::Resources(Domain& own_domain, rdm::Engine& own_engine, std::function<void()> wake)
    : domain(own_domain),
      engine(own_engine),
      receive_depth(
          base::size_setting("NDVERBS_RDM_RECEIVES", {4, 1024}).value_or(kDefaultReceives)),
      group(domain.core().device(), false, core::Tracking::kOn),
      sizes(sizes_for(domain.adapter(), receive_depth)),
      send_buffers(domain, {}),
      completions(group, 0, std::move(wake)),
      process_id(os::RandomNumbers()() | 1U) {}

Connection::Connection(Resources& resources, Owner& owner, std::shared_ptr<rdm::Peer> peer,
                       std::int32_t index)
    : resources_(resources),
      owner_(owner),
      index_(index),
      protocol_(resources.engine, *this, std::move(peer), index),
      params_{.allows_late_receives = resources.domain.adapter().traits().allows_late_receives,
              .max_transfer = resources.domain.adapter().info().max_transfer_length},
      receive_buffers_(resources.domain, {.local_write = true}) {
  const core::Traits& traits = resources.domain.adapter().traits();
  params_.confirms_writes_by_packet = traits.is_software && traits.may_be_iwarp();
  params_.batches_packets = traits.batches_sends;
  drops_immediates_ = traits.drops_immediates();
  receives_.reserve(resources.sizes.rx_depth);
  transmits_.reserve(resources.sizes.tx_depth);
  queue_pair_.emplace(resources.group,
                      core::QueueSetup{resources.domain.pd(), resources.sizes,
                                       resources.completions, resources.completions});
  handshake_.emplace(*queue_pair_);
}

void Connection::add_receives(bool has_credits) {
  params_.has_credits = has_credits;
  params_.receive_depth = has_credits ? resources_.receive_depth : resources_.sizes.rx_depth;
  const std::size_t count = params_.receive_depth - receive_buffers_.size();
  if (count != 0) receive_buffers_.grow(count);
  for (std::size_t added = 0; added < count; ++added) post_receive();
}

void Connection::connect(const os::SocketAddress& source, std::uint16_t listening_port) {
  auto connector = std::make_unique<core::Connector>(resources_.group.adapter(), source);
  add_receives(true);
  const rdm::ConnectData data{.port = listening_port,
                              .receive_depth = static_cast<std::uint32_t>(params_.receive_depth),
                              .index = index_,
                              .process_id = resources_.process_id};
  handshake_->connect(connector, peer().address,
                      {.data = FramedData(&data, sizeof data).bytes(), .will_retry = true}, *this);
}

void Connection::accept(std::unique_ptr<core::Connector>& request, const rdm::ConnectData& data,
                        bool carries_requests) {
  has_accepted_ = true;
  peers_process_id_ = data.process_id;
  params_.peers_index = data.index;
  params_.carries_requests = carries_requests;
  add_receives(data.flow_control != rdm::FlowControl::kOff);
  const rdm::AcceptData reply{index_, resources_.process_id,
                              static_cast<std::uint32_t>(params_.receive_depth)};
  handshake_->accept(request, {FramedData(&reply, sizeof reply).bytes()}, *this);
}

void Connection::on_connected(const core::PeerParams& reply) noexcept {
  reply_ = decode_frame<rdm::AcceptData>(reply);
  has_connected_.store(true);
  owner_.on_change(*this);
}

void Connection::on_failed(HRESULT status, const core::PeerParams& rejection) noexcept {
  const auto data = decode_frame<rdm::RejectData>(rejection);
  was_refused_ = data && (data->version != rdm::RejectData::kVersion ||
                          data->reason != rdm::RejectReason::kAlreadyConnected);
  was_duplicate_ = data && !was_refused_;
  end_ = {core::connect_error_number(status), status};
  is_over_.store(true);
  owner_.on_change(*this);
}

void Connection::on_ended(HRESULT cause) noexcept {
  end_ = {FI_ECONNRESET, cause == spi::kCanceled ? spi::kSuccess : cause};
  is_over_.store(true);
  owner_.on_change(*this);
}

bool Connection::update() {
  if (has_connected_.load() && !is_established()) {
    if (!has_accepted_) {
      if (!reply_) {
        was_refused_ = true;
        failure_ = {FI_ECONNREFUSED};
        return false;
      }
      peers_process_id_ = reply_->process_id;
      params_.peers_index = reply_->index;
      add_receives(reply_->flow_control != rdm::FlowControl::kOff);
    }
    protocol_.on_established(params_);
  }
  return !is_over_.load();
}

void Connection::abort(rdm::Failure failure) noexcept {
  if (!failure_) failure_ = failure;
  is_open_ = false;
  is_over_.store(true);
  owner_.on_change(*this);
}

// After a failure the adapter ends the connection, and on_ended() follows.
void Connection::note_failure(HRESULT status) noexcept {
  is_open_ = false;
  if (status == spi::kCanceled || status == spi::kConnectionInvalid) return;
  const bool is_denied = status == spi::kRemoteError || status == spi::kAccessViolation;
  // The end of the connection may be seen before the completion that tells its cause.
  if (failure_ && (!is_denied || failure_.error != FI_ECONNRESET)) return;
  failure_ = {is_denied ? FI_EACCES : core::error_number(status), status};
}

// One entry is spare, since a confirmed request takes a second for its Read.
bool Connection::has_room(std::size_t count) const noexcept {
  return is_open_ && used_entries_ + count < resources_.sizes.tx_depth;
}

std::byte* Connection::packet(std::size_t size) {
  if (is_inline(size)) return inline_packet_.data();
  if (!resources_.send_buffers.has_free()) resources_.send_buffers.grow(kSendBuffersInBlock);
  return static_cast<std::byte*>(resources_.send_buffers.next().buffer);
}

// Gives a packet's memory to its transmit, and returns the flags for its post.
ULONG Connection::claim_packet(spi::Sge& packet, Transmit& transmit) noexcept {
  if (is_inline(packet.length)) return packet.length != 0 ? spi::kOpInline : 0;
  transmit.buffer = resources_.send_buffers.take();
  packet.token = transmit.buffer.token;
  return 0;
}

Connection::Transmit& Connection::add_transmit(bool is_eager, std::uint8_t entries) noexcept {
  Transmit& transmit = transmits_.push();
  transmit.buffer.buffer = nullptr;
  transmit.is_eager = is_eager;
  transmit.entries = entries;
  used_entries_ += entries;
  return transmit;
}

void Connection::post(const rdm::WorkRequest& work) noexcept {
  const bool is_confirmed = work.is_confirmed && work.verb != rdm::Verb::kRead;
  Transmit& transmit = add_transmit(false, is_confirmed ? 2 : 1);
  transmit.request = work.request;
  spi::Sge sge{work.local.data, static_cast<ULONG>(work.local.size), work.local.token};
  ULONG flags = work.local.is_registered ? 0 : claim_packet(sge, transmit);
  if (work.has_more && params_.batches_packets) flags |= spi::kOpMore;
  const core::WorkRequest request{{this, operation_of(work.verb), core::Report::kSignaled},
                                  &sge,
                                  sge.length != 0 ? 1U : 0U,
                                  flags,
                                  work.remote_address,
                                  static_cast<std::uint32_t>(work.remote_key),
                                  work.data};
  const core::DataGuard guard(resources_.completions.lock());
  note_transmit(is_confirmed ? queue_pair_->post_confirmed(request)
                             : queue_pair_->post<core::Tracking::kOn>(request));
}

void Connection::post_eager(std::byte* packet, std::size_t size, rdm::EagerSend send) noexcept {
  Transmit& transmit = add_transmit(true, 1);
  transmit.eager = send;
  spi::Sge sge{packet, static_cast<ULONG>(size)};
  const ULONG flags = claim_packet(sge, transmit);
  const auto request = [&] {
    return core::WorkRequest{
        {this, core::Operation::kSend, core::Report::kSignaled}, &sge, 1, flags};
  };
  const core::DataGuard guard(resources_.completions.lock());
  note_transmit(queue_pair_->can_post() ? queue_pair_->post_into_room(request())
                                        : queue_pair_->post<core::Tracking::kOn>(request()));
}

// After a refusal nothing more is posted, so the request stays the last in transmits_, where
// finish() fails it.
void Connection::note_transmit(HRESULT status) noexcept {
  if (status == spi::kSuccess) {
    ++posted_;
  } else {
    on_refused_post(status);
  }
}

void Connection::on_refused_post(HRESULT status) noexcept {
  note_failure(status);
  if (status != spi::kConnectionInvalid) abort({});
}

void Connection::post_receive() noexcept {
  if (!queue_pair_) return;
  // Some cards report a Write with immediate data as a receive, which would repeat the old packet.
  if (drops_immediates_) *static_cast<std::byte*>(receive_buffers_.next().buffer) = {};
  const core::DataGuard guard(resources_.completions.lock());
  const HRESULT status = queue_pair_->receive(this, &receive_buffers_.next(), 1);
  if (status != spi::kSuccess) {
    on_refused_post(status);
    return;
  }
  receives_.push(receive_buffers_.take());
  ++posted_;
}

void Connection::finish_transmit(bool has_succeeded) noexcept {
  const Transmit& transmit = transmits_.pop();
  used_entries_ -= transmit.entries;
  if (transmit.buffer.buffer != nullptr) resources_.send_buffers.give_back(transmit.buffer);
  rdm::Failure failure;
  if (!has_succeeded) failure = failure_ ? failure_ : rdm::Failure{FI_ECONNRESET};
  if (transmit.is_eager) {
    protocol_.on_transmitted(rdm::EagerSend(transmit.eager), failure);
  } else {
    protocol_.on_transmitted(transmit.request, failure);
  }
}

void Connection::on_completion(const core::Completion& completion, bool handles_packets) noexcept {
  --posted_;
  if (completion.status != spi::kSuccess) note_failure(completion.status);
  if (!core::properties_of(completion.operation).is_receive) {
    finish_transmit(completion.status == spi::kSuccess);
    return;
  }
  // The protocol posts the buffer again only when it has finished with the packet.
  const spi::Sge buffer = receives_.pop();
  receive_buffers_.give_back(buffer);
  if (completion.status != spi::kSuccess || !handles_packets) return;
  if (completion.operation == core::Operation::kWriteWithImmediateArrived) {
    protocol_.on_write_with_data(completion.immediate, completion.length);
  } else {
    protocol_.on_packet({static_cast<const std::byte*>(buffer.buffer), completion.length});
  }
}

void Connection::shut(rdm::Failure failure) noexcept {
  is_open_ = false;
  handshake_.reset();
  queue_pair_.reset();
  if (!failure_) failure_ = end_ ? end_ : failure;
}

rdm::Failure Connection::finish() noexcept {
  while (!transmits_.empty()) finish_transmit(false);
  protocol_.on_closed(failure_);
  return failure_;
}

}  // namespace ndverbs::fabric::rxm

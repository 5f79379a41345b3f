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
  while (receive_buffers_.has_free()) receives_.push(receive_buffers_.take());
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

void Connection::shut(rdm::Failure failure) noexcept {
  is_open_ = false;
  handshake_.reset();
  queue_pair_.reset();
  if (!failure_) failure_ = end_ ? end_ : failure;
}

rdm::Failure Connection::finish() noexcept {
  while (!transmits_.empty()) fail_transmit();
  protocol_.on_closed(failure_);
  return failure_;
}

}  // namespace ndverbs::fabric::rxm

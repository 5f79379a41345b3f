#include "fabric/msg/credits.hpp"

#include "base/text.hpp"
#include "fabric/msg/endpoint.hpp"
#include "fabric/msg/transfer_ops.hpp"

namespace ndverbs::fabric {
namespace {

// libfabric's private ofi_ops_flow_ctrl, whose layout has not changed since 1.14.1.
struct FlowControlOps {
  std::size_t size;
  bool (*available)(fid_ep* endpoint);
  int (*enable)(fid_ep* endpoint, std::uint64_t threshold);
  void (*add_credits)(fid_ep* endpoint, std::uint64_t credits);
  void (*set_send_handler)(fid_domain* domain, SendCredits handler);
};

Credits& credits_of(fid_ep* endpoint) { return object_of<Endpoint>(endpoint).credits; }

bool counts_credits(fid_ep* endpoint) { return object_of<Endpoint>(endpoint).counts_credits(); }

void grant_credits(fid_ep* endpoint) {
  credits_of(endpoint).grant(endpoint, object_of<Endpoint>(endpoint).domain().send_credits);
}

int enable_credits(fid_ep* endpoint, std::uint64_t threshold) {
  if (!counts_credits(endpoint)) return -FI_ENOSYS;
  credits_of(endpoint).enable(threshold);
  grant_credits(endpoint);
  return 0;
}

template <class Post>
ssize_t with_credit(fid_ep* endpoint, bool for_credit_message, Post post) {
  if (!credits_of(endpoint).take(for_credit_message)) return -FI_EAGAIN;
  const ssize_t result = post();
  if (result != 0) credits_of(endpoint).untake();
  return result;
}

template <class Call>
Call plain_call(Call fi_ops_msg::* call) {
  return message_ops()->*call;
}

template <class Call>
Call plain_call(Call fi_ops_rma::* call) {
  return rma_ops()->*call;
}

template <auto Plain>
constexpr auto kSpendingCredit = [](fid_ep* endpoint, auto... arguments) {
  return with_credit(endpoint, false, [&] { return plain_call(Plain)(endpoint, arguments...); });
};

template <auto Plain>
constexpr auto kEarningCredit = [](fid_ep* endpoint, auto... arguments) {
  const ssize_t result = plain_call(Plain)(endpoint, arguments...);
  if (result == 0) {
    credits_of(endpoint).count_receive();
    grant_credits(endpoint);
  }
  return result;
};

// A write uses up a receive only if it has data for the peer's completion queue.
ssize_t write_credited_message(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  const auto post = [&] { return rma_ops()->writemsg(endpoint, message, flags); };
  return (flags & FI_REMOTE_CQ_DATA) != 0 ? with_credit(endpoint, false, post) : post();
}

ssize_t send_credited_message(fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
  return with_credit(endpoint, (flags & libfabric::kPriority) != 0,
                     [&] { return message_ops()->sendmsg(endpoint, message, flags); });
}

}  // namespace

int open_domain_ops(fid*, const char* name, std::uint64_t flags, void** ops, void*) {
  static FlowControlOps table{
      sizeof table, counts_credits, enable_credits,
      [](fid_ep* endpoint, std::uint64_t credits) { credits_of(endpoint).add(credits); },
      [](fid_domain* domain, SendCredits send) { object_of<Domain>(domain).send_credits = send; }};
  if (flags != 0) return -FI_EBADFLAGS;
  // Older versions of libfabric have another layout under the same name.
  if (name == nullptr || !base::equal_ignoring_case(name, "ofix_flow_ctrl_v1") ||
      fi_version() < FI_VERSION(1, 15)) {
    return -FI_ENOSYS;
  }
  *ops = &table;
  return 0;
}

void use_credited_ops(fid_ep& endpoint) noexcept {
  static constinit fi_ops_msg messages{.size = sizeof(fi_ops_msg),
                                       .recv = kEarningCredit<&fi_ops_msg::recv>,
                                       .recvv = kEarningCredit<&fi_ops_msg::recvv>,
                                       .recvmsg = kEarningCredit<&fi_ops_msg::recvmsg>,
                                       .send = kSpendingCredit<&fi_ops_msg::send>,
                                       .sendv = kSpendingCredit<&fi_ops_msg::sendv>,
                                       .sendmsg = send_credited_message,
                                       .inject = kSpendingCredit<&fi_ops_msg::inject>,
                                       .senddata = kSpendingCredit<&fi_ops_msg::senddata>,
                                       .injectdata = kSpendingCredit<&fi_ops_msg::injectdata>};
  static fi_ops_rma rma = [] {
    fi_ops_rma table = *rma_ops();
    table.writemsg = write_credited_message;
    table.writedata = kSpendingCredit<&fi_ops_rma::writedata>;
    table.injectdata = kSpendingCredit<&fi_ops_rma::injectdata>;
    return table;
  }();
  endpoint.msg = &messages;
  endpoint.rma = &rma;
}

}  // namespace ndverbs::fabric

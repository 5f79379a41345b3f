#include "cli/link_checks.hpp"

#include "cli/other_transport.hpp"

namespace ndverbs::cli {
namespace {

using enum Verdict;

// These lie on both sides of each path MTU of InfiniBand and RoCE. The last needs many packets.
constexpr std::size_t kCheckedSizes[] = {0,    1,    256,  512,  1023, 1024, 1025,
                                         2047, 2048, 2049, 4095, 4096, 4097, 65536};
constexpr std::size_t kLargestChecked = std::ranges::max(kCheckedSizes);

// A failed step usually ends the connection, so the steps after it make a new one.
class LinkChecks {
 public:
  LinkChecks(const Peer& peer, Findings& findings) : peer_(peer), findings_(findings) {}

  Reached run() {
    if (!check_connect()) return Reached::kNobody;
    if (!client_->reply()) {
      check_rping();
      return Reached::kRping;
    }
    check_private_data();
    const bool carries_all = check_sizes("messages", &LinkChecks::echo);
    if (check_keys(&LinkChecks::write_and_read) && carries_all)
      check_sizes("reads_writes", &LinkChecks::write_and_read);
    check_first_send();
    check_late_receive();
    return Reached::kServe;
  }

 private:
  using Step = void (LinkChecks::*)(std::size_t);

  Client& client() { return client_ ? *client_ : client_.emplace(peer_, kLargestChecked); }
  void echo(std::size_t size) { client().round_trip(size); }
  void write_and_read(std::size_t size) { client().write_and_read(size); }

  template <class Action>
  std::optional<ConnectionError> failure_of(Action action) {
    try {
      action();
      return std::nullopt;
    } catch (const ConnectionError& error) {
      client_.reset();
      return error;
    }
  }

  // `rules_out_transport` means that the peer answered on neither software transport.
  std::string connect_advice(int code, bool rules_out_transport) const {
    const std::string host = peer_.address.host();
    const char* transports =
        rules_out_transport ? "" : ". See also that both ends speak iWARP, or both RoCEv2";
    if (code == FI_ECONNREFUSED) {
      return fmt::format(
          "nothing there accepts RDMA on port {0}. Start `ndverbs serve {1}` or `rping -s -P -a "
          "{2} -p {0}` on the peer{3}",
          peer_.address.port(), peer_.address.text(), host, transports);
    }
    return fmt::format(
        "see that {} answers an ordinary ping, and that firewalls let TCP port {} (iWARP) or UDP "
        "port 4791 (RoCE) through{}",
        host, peer_.address.port(), transports);
  }

  void explain_failed_connect(const ConnectionError& error) {
    std::string detail = error.what();
    std::string advice;
    if (error.code == FI_ENODATA) {
      advice = "give the address that the peer has on the RDMA network, or choose ours with --from";
    } else if (error.code == FI_ENOMEM) {
      advice =
          "lower FI_NDVERBS_TX_SIZE and FI_NDVERBS_RX_SIZE; `ndverbs info` shows sizes that open";
    } else if (error.code == FI_EOPNOTSUPP) {
      advice = kRawSocketAdvice;
    } else if (const auto other = try_other_transport(peer_); other && other->is_accepted) {
      advice = fmt::format("the peer speaks {}: set NDVERBS_SOFT={}", other->name, other->setting);
    } else {
      if (other) detail += fmt::format(". Over {}: {}", other->name, other->failure);
      advice = connect_advice(error.code, other && other->is_refused);
      if (other && !other->is_refused && std::string_view(other->setting) == "roce") {
        advice =
            "if the peer speaks RoCE, set NDVERBS_SOFT=roce and let UDP port 4791 through the "
            "firewall; on Windows that needs an administrator. If it speaks iWARP, " +
            advice;
      }
    }
    findings_.add("connect", kFail, detail, advice);
  }

  bool check_connect() {
    findings_.begin("the connection");
    if (const auto error = failure_of([&] { client(); })) {
      explain_failed_connect(*error);
      return false;
    }
    findings_.add("connect", kPass,
                  fmt::format("reached {} through {}",
                              client_->reply() ? "ndverbs serve" : "a peer that is taken for rping",
                              client_->info().domain_attr->name));
    return true;
  }

  void check_private_data() {
    const Hello& reply = *client_->reply();
    if (reply.flag && reply.intact) {
      findings_.add("private_data", kPass, "55 bytes arrived whole, both ways");
    } else {
      findings_.add("private_data", kFail,
                    fmt::format("the {} arrived cut or changed", reply.flag ? "reply" : "request"),
                    "keep connection data short, and send us this report");
    }
  }

  // An MTU is to blame only if 256 bytes, the smallest MTU, passed and still pass. Messages are
  // tried first, so an MTU is not what stops reads and writes.
  bool looks_like_mtu(Step step, std::size_t passed) {
    return step == &LinkChecks::echo && passed >= 256 && !failure_of([&] { echo(passed); });
  }

  // Returns false, and adds a finding, if the peer accepts no more connections.
  bool reconnect_for(const char* check, bool server_first = false) {
    client_.reset();
    const auto error = failure_of([&] { client_.emplace(peer_, kLargestChecked, server_first); });
    if (error) findings_.add(check, kSkip, fmt::format("not tested: {}", error->what()));
    return !error;
  }

  bool check_sizes(const char* check, Step step) {
    std::optional<std::size_t> passed;
    for (const std::size_t size : kCheckedSizes) {
      findings_.begin(fmt::format("{} of {} bytes", check, size));
      const auto error = failure_of([&] { (this->*step)(size); });
      if (!error) {
        passed = size;
      } else if (error->code == FI_ECRC) {
        findings_.add(
            check, kFail, fmt::format("data is corrupted: {}", error->what()),
            "do not use this link. Update the driver and firmware, and send us this report");
        return false;
      } else if (passed && looks_like_mtu(step, *passed)) {
        findings_.add(check, kFail,
                      fmt::format("MTU mismatch: {} bytes get through, and {} do not ({})", *passed,
                                  size, error->what()),
                      "give both ends, and each switch between them, the same MTU. On RoCE the "
                      "card's frame size must fit inside it too: 1024 for an MTU of 1500");
        return false;
      } else {
        findings_.add(check, kFail,
                      fmt::format("{} bytes do not get through: {}", size, error->what()),
                      "read the peer's output, and send us this report");
        return false;
      }
    }
    findings_.add(check, kPass, "0 bytes to 64 KiB arrived whole, on both sides of 1, 2 and 4 KiB");
    return true;
  }

  bool check_keys(Step step) {
    findings_.begin("the byte order of keys");
    const auto error = failure_of([&] { (this->*step)(kRpingSize); });
    if (!error) {
      findings_.add("key_order", kPass, "remote keys mean the same at both ends");
      return true;
    }
    constexpr const char* kSwap =
        "set NDVERBS_TOKEN_ORDER to host on the machine with the NetworkDirect card (or back to "
        "network, if it is host now), and send us this report";
    if (const auto gone = failure_of([&] { client().reverse_keys(); })) {
      findings_.add("key_order", kFail,
                    fmt::format("remote access failed ({}), perhaps from a swapped key; the peer "
                                "took no second connection to prove that",
                                error->what()),
                    "run the check again against `rping -s -P` or `ndverbs serve`");
    } else if (!failure_of([&] { (this->*step)(kRpingSize); })) {
      findings_.add("key_order", kFail,
                    "swapped key: remote access works only with the key's bytes reversed", kSwap);
    } else {
      findings_.add(
          "key_order", kFail,
          fmt::format("remote access fails with the key in either order: {}", error->what()),
          "see that the peer is `ndverbs serve` or rping, and that its card allows RDMA reads");
    }
    client_.reset();
    return false;
  }

  void check_rping() {
    if (check_keys(&LinkChecks::echo))
      findings_.add("reads_writes", kPass,
                    "rping read 64 bytes and wrote them back, between sends both ways");
    for (const char* check : {"private_data", "messages", "first_send", "late_receive"}) {
      findings_.add(check, kSkip, "rping cannot show this; `ndverbs serve` can");
    }
  }

  // Neither result of this check or the next is a fault. They tell a program's author what to
  // expect, and us what a card does.
  void check_first_send() {
    findings_.begin("who may send first");
    if (!reconnect_for("first_send", true)) return;
    if (const auto error = failure_of([&] { client_->await_greeting(); })) {
      findings_.add("first_send", kWarn,
                    fmt::format("only the side that connected may send first ({})", error->what()),
                    "have the client speak first, as iWARP requires");
    } else {
      findings_.add("first_send", kPass, "either side may send first");
    }
  }

  void check_late_receive() {
    findings_.begin("a late receive");
    if (!reconnect_for("late_receive")) return;
    if (const auto error = failure_of(
            [&] { client().round_trip_received_late(std::chrono::milliseconds(300)); })) {
      findings_.add("late_receive", kWarn,
                    fmt::format("a message that finds no receive here ends the connection ({})",
                                error->what()),
                    "always post receives before the peer can send");
    } else {
      findings_.add("late_receive", kPass, "a message waited 300 ms for its receive here");
    }
  }

  const Peer& peer_;
  Findings& findings_;
  std::optional<Client> client_;
};

}  // namespace

Reached check_link(const Peer& peer, Findings& findings) {
  const std::size_t failures = findings.failures();
  const Reached reached = LinkChecks(peer, findings).run();
  return reached == Reached::kNobody || findings.failures() == failures ? reached
                                                                        : Reached::kFaultyPeer;
}

}  // namespace ndverbs::cli

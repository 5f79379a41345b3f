#include <array>

#include "stress/api.hpp"
#include "support/tcp.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::stress {
namespace {

using test::must;

class VerbsEnd final : public End {
 public:
  template <class... Origin>
  explicit VerbsEnd(std::span<char> memory, const Origin&... origin)
      : accepts_(sizeof...(origin) == 1),
        end_(origin...),
        region_(
            test::made((ibv_reg_mr)(end_.id->pd, memory.data(), memory.size(), test::kAllAccess))) {
    end_.create_queue_pair({kDepth, kDepth, 1, 1, 0});
  }
  ~VerbsEnd() override { end_.id.reset(); }

  std::uint32_t key() const override { return region_->rkey; }

  void start() override { must((accepts_ ? rdma_accept : rdma_connect)(end_.id.get(), nullptr)); }

  Event poll_event() override {
    if (!test::becomes_readable(end_.events->fd, 0)) return Event::kNothing;
    const rdma_cm_event_type event = test::next_event(*end_.events).event;
    if (event == RDMA_CM_EVENT_TIMEWAIT_EXIT) return Event::kNothing;
    return event == RDMA_CM_EVENT_ESTABLISHED ? Event::kConnected : Event::kEnded;
  }

  PostResult post(const Request& request) override {
    const int result = issue(request);
    if (result == ENOMEM) return PostResult::kFull;
    return result == 0 ? PostResult::kTaken : PostResult::kRefused;
  }

  std::optional<Completion> poll(Queue queue) override {
    ibv_wc entry{};
    const int count =
        ibv_poll_cq((queue == Queue::kReceive ? end_.receives : end_.sends).get(), 1, &entry);
    must(std::min(count, 0));
    if (count == 0) return std::nullopt;
    Outcome outcome = entry.status == IBV_WC_SUCCESS ? Outcome::kSuccess : Outcome::kFailed;
    if (entry.status == IBV_WC_WR_FLUSH_ERR) outcome = Outcome::kCancelled;
    return Completion{entry.wr_id, outcome, entry.byte_len};
  }

  void shut_down() override { rdma_disconnect(end_.id.get()); }

  bool refuses(Misuse misuse) override {
    switch (misuse) {
      case Misuse::kTooManyBuffers: {
        std::array<ibv_sge, 64> pieces{};
        ibv_recv_wr work{0, nullptr, pieces.data(), static_cast<int>(pieces.size())};
        ibv_recv_wr* bad = nullptr;
        return ibv_post_recv(end_.id->qp, &work, &bad) == EINVAL;
      }
      case Misuse::kSecondConnect: return rdma_connect(end_.id.get(), nullptr) == -1;
      case Misuse::kStrayAccept: return rdma_accept(end_.id.get(), nullptr) == -1;
      default: return ibv_destroy_cq(end_.sends.get()) == EBUSY;
    }
  }

 private:
  int issue(const Request& request) {
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(request.bytes.data()),
                  static_cast<std::uint32_t>(request.bytes.size()), region_->lkey};
    const int count = request.bytes.empty() ? 0 : 1;
    if (request.operation == Operation::kReceive) {
      ibv_recv_wr work{request.number, nullptr, &piece, count};
      ibv_recv_wr* bad = nullptr;
      return ibv_post_recv(end_.id->qp, &work, &bad);
    }
    ibv_send_wr work{request.number, nullptr, &piece, count, IBV_WR_SEND, IBV_SEND_SIGNALED};
    if (request.operation == Operation::kWrite) work.opcode = IBV_WR_RDMA_WRITE;
    if (request.operation == Operation::kRead) work.opcode = IBV_WR_RDMA_READ;
    work.wr.rdma = {request.remote_address, request.remote_key};
    return end_.post(work);
  }

  bool accepts_;
  test::End end_;
  test::Owned<ibv_mr> region_;
};

class VerbsServer final : public Server {
 public:
  VerbsServer(const char* host, std::uint16_t port) : listener_(host, port) {}

  std::uint16_t port() const override { return listener_.port(); }

  std::unique_ptr<End> take_request(std::span<char> memory) override {
    const auto request = next_request();
    return request ? std::make_unique<VerbsEnd>(memory, *request) : nullptr;
  }

  bool drop_request() override {
    const auto request = next_request();
    if (request) must(rdma_destroy_id(request->id));
    return request.has_value();
  }

 private:
  std::optional<test::CmEvent> next_request() const {
    if (!test::becomes_readable(listener_.events->fd, 0)) return std::nullopt;
    return test::await_event(*listener_.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  }

  test::Listener listener_;
};

}  // namespace

std::unique_ptr<Server> listen(const char* host, std::uint16_t port) {
  return std::make_unique<VerbsServer>(host, port);
}

std::unique_ptr<End> make_client(const char* host, std::uint16_t port, std::span<char> memory) {
  return std::make_unique<VerbsEnd>(memory, host, port);
}

}  // namespace ndverbs::stress

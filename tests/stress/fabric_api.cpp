#include <array>

#include "fabric/fixture/connection.hpp"
#include "stress/api.hpp"

namespace ndverbs::stress {
namespace {

using test::must;

void with_our_sizes(fi_info& hints) {
  test::with_rma(hints);
  hints.tx_attr->size = hints.rx_attr->size = kDepth;
}

class FabricEnd final : public End {
 public:
  FabricEnd(test::Info description, std::span<char> memory) : host_(std::move(description)) {
    constexpr std::uint64_t kAccess =
        FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    must(fi_mr_reg(host_.domain.get(), memory.data(), memory.size(), kAccess, 0, 0, 0,
                   test::Out(region_), nullptr));
    endpoint_ = host_.open_endpoint(*host_.info);
    must(fi_enable(endpoint_.get()));
  }

  std::uint32_t key() const override { return fi_mr_key(region_.get()); }

  void start() override {
    must(host_.info->handle != nullptr ? fi_accept(endpoint_.get(), nullptr, 0)
                                       : fi_connect(endpoint_.get(), nullptr, nullptr, 0));
  }

  Event poll_event() override {
    std::uint32_t kind = 0;
    alignas(fi_eq_cm_entry) std::array<char, sizeof(fi_eq_cm_entry)> entry{};
    const ssize_t result = fi_eq_read(host_.eq.get(), &kind, entry.data(), entry.size(), 0);
    if (result == -FI_EAGAIN) return Event::kNothing;
    if (result > 0) return kind == FI_CONNECTED ? Event::kConnected : Event::kEnded;
    fi_eq_err_entry error{};
    must(std::min<ssize_t>(fi_eq_readerr(host_.eq.get(), &error, 0), 0));
    return Event::kEnded;
  }

  PostResult post(const Request& request) override {
    const ssize_t result = issue(request);
    if (result == -FI_EAGAIN) return PostResult::kFull;
    return result == 0 ? PostResult::kTaken : PostResult::kRefused;
  }

  std::optional<Completion> poll(Queue queue) override {
    fid_cq* completions = (queue == Queue::kReceive ? host_.rx : host_.tx).get();
    fi_cq_err_entry entry{};
    const ssize_t result = fi_cq_read(completions, &entry, 1);
    if (result == -FI_EAGAIN) return std::nullopt;
    Outcome outcome = Outcome::kSuccess;
    if (result != 1) {
      must(fi_cq_readerr(completions, &entry, 0) - 1);
      outcome = entry.err == FI_ECANCELED ? Outcome::kCancelled : Outcome::kFailed;
    }
    return Completion{reinterpret_cast<std::size_t>(entry.op_context), outcome, entry.len};
  }

  void shut_down() override { fi_shutdown(endpoint_.get(), 0); }

  bool refuses(Misuse misuse) override {
    switch (misuse) {
      case Misuse::kTooManyBuffers: {
        const std::array<iovec, 64> pieces{};
        return fi_sendv(endpoint_.get(), pieces.data(), nullptr, pieces.size(), 0, nullptr) < 0;
      }
      case Misuse::kSecondConnect: return fi_connect(endpoint_.get(), nullptr, nullptr, 0) < 0;
      case Misuse::kStrayAccept: return fi_accept(endpoint_.get(), nullptr, 0) < 0;
      default: return fi_close(&host_.tx->fid) == -FI_EBUSY;
    }
  }

 private:
  ssize_t issue(const Request& request) {
    fid_ep* endpoint = endpoint_.get();
    char* data = request.bytes.data();
    const std::size_t size = request.bytes.size();
    void* descriptor = fi_mr_desc(region_.get());
    auto* context = reinterpret_cast<void*>(request.number);
    switch (request.operation) {
      case Operation::kReceive: return fi_recv(endpoint, data, size, descriptor, 0, context);
      case Operation::kSend: return fi_send(endpoint, data, size, descriptor, 0, context);
      case Operation::kWrite:
        return fi_write(endpoint, data, size, descriptor, 0, request.remote_address,
                        request.remote_key, context);
      default:
        return fi_read(endpoint, data, size, descriptor, 0, request.remote_address,
                       request.remote_key, context);
    }
  }

  test::Host host_;
  test::Fid<fid_mr> region_;
  test::Fid<fid_ep> endpoint_;
};

class FabricServer final : public Server {
 public:
  FabricServer(const char* host, std::uint16_t port)
      : listener_(test::local_info(with_our_sizes, host, std::to_string(port))) {}

  std::uint16_t port() const override { return std::stoi(listener_.address().port); }

  std::unique_ptr<End> take_request(std::span<char> memory) override {
    test::Info request = next_request();
    if (!request) return nullptr;
    fid* handle = request->handle;
    try {
      return std::make_unique<FabricEnd>(std::move(request), memory);
    } catch (const std::exception&) {
      fi_reject(listener_.pep.get(), handle, nullptr, 0);
      throw;
    }
  }

  bool drop_request() override {
    const test::Info request = next_request();
    if (request) must(fi_close(request->handle));
    return request != nullptr;
  }

 private:
  test::Info next_request() const {
    std::uint32_t kind = 0;
    alignas(fi_eq_cm_entry) std::array<char, sizeof(fi_eq_cm_entry)> entry{};
    const ssize_t result = fi_eq_read(listener_.eq.get(), &kind, entry.data(), entry.size(), 0);
    if (result == -FI_EAGAIN) return nullptr;
    must(std::min<ssize_t>(result, 0));
    return test::Info(reinterpret_cast<fi_eq_cm_entry*>(entry.data())->info);
  }

  test::Listener listener_;
};

}  // namespace

std::unique_ptr<Server> listen(const char* host, std::uint16_t port) {
  return std::make_unique<FabricServer>(host, port);
}

std::unique_ptr<End> make_client(const char* host, std::uint16_t port, std::span<char> memory) {
  return std::make_unique<FabricEnd>(test::peer_info(host, std::to_string(port), with_our_sizes),
                                     memory);
}

}  // namespace ndverbs::stress

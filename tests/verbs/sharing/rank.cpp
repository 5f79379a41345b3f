#include "verbs/sharing/rank.hpp"

#include <cstdlib>
#include <sstream>

#include "support/child.hpp"
#include "support/log.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kMessageBytes = 200'000;
constexpr std::uint32_t kDatagramQpn = 0x123456;

std::string read_line(const TcpSocket& socket) {
  std::string line;
  while (true) {
    if (!becomes_readable(socket.handle(), 2 * kTimeoutMs)) throw std::logic_error("no line came");
    const std::string next = socket.read(1);
    if (next.empty() || next == "\n") return line;
    line += next;
  }
}

class Player {
 public:
  explicit Player(const std::string& port) : control_(TcpSocket::connected_to(port)) {}

  void serve() {
    for (std::string line; (line = read_line(control_)) != "exit" && !line.empty();) {
      std::string answer;
      try {
        answer = obey(line);
      } catch (const std::exception& error) {
        answer = error.what();
      }
      control_.write(answer + "\n");
    }
  }

 private:
  std::string obey(const std::string& line) {
    std::string verb;
    std::string host;
    std::uint16_t port = 0;
    std::istringstream(line) >> verb >> host >> port;
    if (verb == "listen") return listen(RDMA_PS_TCP, host, port);
    if (verb == "listen-udp") return listen(RDMA_PS_UDP, host, port);
    if (verb == "resolve") return resolve_service(host, port);
    if (verb == "close-listener") listener_.reset();
    if (verb == "connect") call(host, port);
    if (verb == "take-request") take_request();
    if (verb == "accept") accept();
    if (verb == "answer-udp") answer_service();
    if (verb == "await") return rdma_event_str(next_event(*end_->events).event);
    if (verb == "await-nothing") return becomes_readable(end_->events->fd, 400) ? "event" : "ok";
    if (verb == "drive") drive();
    if (verb == "echo") echo();
    if (verb == "send") end_->post_send("one");
    if (verb == "receive") end_->post_receive(3);
    if (verb == "pending") return stays_empty(*end_->sends) ? "ok" : "completed";
    if (verb == "sent") await_success(*end_->sends);
    return "ok";
  }

  Owned<rdma_cm_id> new_id(rdma_port_space space) {
    if (!events_) events_.reset(made(rdma_create_event_channel()));
    rdma_cm_id* id = nullptr;
    must(rdma_create_id(events_.get(), &id, nullptr, space));
    return Owned<rdma_cm_id>(id);
  }

  std::string listen(rdma_port_space space, const std::string& host, std::uint16_t port) {
    Owned<rdma_cm_id> id = new_id(space);
    int error = 0;
    const Log log([&] {
      error =
          errno_of(rdma_bind_addr(id.get(), resolve(host.c_str(), port, RAI_PASSIVE)->ai_src_addr));
      if (error == 0) error = errno_of(rdma_listen(id.get(), 8));
    });
    if (error == 0) {
      listener_ = std::move(id);
      return "ok";
    }
    return (error == EADDRINUSE ? "in use" : std::to_string(error)) +
           (log.has_line({":4791", "another user"}) ? " by another user" : "");
  }

  void call(const std::string& host, std::uint16_t port) {
    end_ = std::make_unique<End>(host.c_str(), port);
    end_->create_queue_pair();
    rdma_conn_param usual = conn_param();
    must(rdma_connect(end_->id.get(), &usual));
  }

  void take_request() {
    end_ = std::make_unique<End>(await_event(*events_, RDMA_CM_EVENT_CONNECT_REQUEST));
  }

  void accept() {
    end_->create_queue_pair();
    rdma_conn_param usual = conn_param();
    must(rdma_accept(end_->id.get(), &usual));
  }

  std::string resolve_service(const std::string& host, std::uint16_t port) {
    const Owned<rdma_cm_id> id = new_id(RDMA_PS_UDP);
    must(
        rdma_resolve_addr(id.get(), nullptr, resolve(host.c_str(), port)->ai_dst_addr, kTimeoutMs));
    await_event(*events_, RDMA_CM_EVENT_ADDR_RESOLVED);
    must(rdma_resolve_route(id.get(), kTimeoutMs));
    await_event(*events_, RDMA_CM_EVENT_ROUTE_RESOLVED);
    rdma_conn_param none{};
    must(rdma_connect(id.get(), &none));
    const CmEvent reply = await_event(*events_, RDMA_CM_EVENT_ESTABLISHED);
    return reply.param.ud.qp_num == kDatagramQpn ? "ok" : "another QPN";
  }

  void answer_service() {
    const Owned<rdma_cm_id> id(await_event(*events_, RDMA_CM_EVENT_CONNECT_REQUEST).id);
    rdma_conn_param reply{.qp_num = kDatagramQpn};
    must(rdma_accept(id.get(), &reply));
  }

  // Says when it is under way, and goes on until a little after the next line.
  void drive() {
    round_trip(0);
    control_.write("ok\n");
    std::size_t round = 1;
    while (!becomes_readable(control_.handle(), 0)) round_trip(round++);
    read_line(control_);
    round_trip(round);
    round_trip(round + 1);
    end_->post_send("");
    await_success(*end_->sends);
  }

  void round_trip(std::size_t round) {
    const std::string message = pattern(kMessageBytes, round);
    const Memory& echo = end_->post_receive(kMessageBytes);
    end_->post_send(message);
    await_success(*end_->sends);
    await_success(*end_->receives);
    if (echo.bytes != message) throw std::logic_error("an echo differs");
    end_->memories.clear();
  }

  void echo() {
    while (true) {
      const Memory& message = end_->post_receive(kMessageBytes);
      if (await_success(*end_->receives).byte_len == 0) return;
      end_->post_send(message.bytes);
      await_success(*end_->sends);
      end_->memories.clear();
    }
  }

  TcpSocket control_;
  Owned<rdma_event_channel> events_;
  Owned<rdma_cm_id> listener_;
  std::unique_ptr<End> end_;
};

}  // namespace

Rank::Rank() : Rank(TcpSocket::listening()) {}

Rank::Rank(const TcpSocket& rendezvous)
    : process_(start_child(rendezvous.port())), control_(rendezvous.accept()) {}

void Rank::tell(const std::string& command) const { control_.write(command + "\n"); }

std::string Rank::answer() const { return read_line(control_); }

std::string Rank::ask(const std::string& command) const {
  tell(command);
  return answer();
}

int Rank::exit() {
  tell("exit");
  return process_->wait();
}

void connect(const Rank& caller, const Rank& listener, const std::string& place) {
  ASSERT_EQ(caller.ask("connect " + place), "ok");
  ASSERT_EQ(listener.ask("take-request"), "ok");
  ASSERT_EQ(listener.ask("accept"), "ok");
  ASSERT_EQ(caller.ask("await"), "RDMA_CM_EVENT_ESTABLISHED");
  ASSERT_EQ(listener.ask("await"), "RDMA_CM_EVENT_ESTABLISHED");
}

void expect_echoes(const Rank& driver, const Rank& echoer) {
  echoer.tell("echo");
  ASSERT_EQ(driver.ask("drive"), "ok");
  EXPECT_EQ(driver.ask("stop"), "ok");
  EXPECT_EQ(echoer.answer(), "ok");
}

void SharedAddress::SetUp() {
  const auto port = child_argument();
  if (!port) return;
  Player(*port).serve();
  std::exit(HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace ndverbs::test

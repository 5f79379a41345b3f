#pragma once

#include "soft/nd/child.hpp"

namespace ndverbs::soft {

class NdSidrPort final : public Child<spi::ISidrPort> {
 public:
  NdSidrPort(Adapter& adapter, spi::SidrEvents& events) : Child(adapter) {
    const os::Guard guard(mutex());
    port_ = adapter.stack().transport().create_sidr_port(events);
  }
  ~NdSidrPort() override {
    const os::Guard guard(mutex());
    port_.reset();
  }

  HRESULT Bind(os::SocketAddress& address) noexcept override {
    const os::Guard guard(mutex());
    return guarded([&] { return port_->bind(address); });
  }
  void Listen() noexcept override {
    const os::Guard guard(mutex());
    port_->listen();
  }
  HRESULT Resolve(const spi::SidrRequest& request) noexcept override {
    const os::Guard guard(mutex());
    adapter().stack().reactor().resume_thread();  // The caller may sleep until the reply.
    return guarded([&] { return port_->resolve(request); });
  }
  void Reply(const spi::SidrRequest& request, const spi::SidrReply& reply) noexcept override {
    const os::Guard guard(mutex());
    guarded([&] {
      port_->reply(request, reply);
      return spi::kSuccess;
    });
  }

 private:
  std::unique_ptr<SidrPort> port_;
};

}  // namespace ndverbs::soft

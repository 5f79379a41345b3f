#include "soft/engine/queue_rig.hpp"

namespace ndverbs::test {

QueueRig::QueueRig() { queues.open(*this); }

Region& QueueRig::region(Data bytes, soft::Rights rights) {
  Region& added = regions_.emplace_back(Region{std::move(bytes)});
  added.key = adapter_state.keys.add(added.bytes.data(), added.bytes.size(), rights);
  return added;
}

void QueueRig::post(const soft::SendRequest& request, std::vector<spi::Sge> buffers) {
  EXPECT_OK(queues.post_send(request, buffers));
}

void QueueRig::send(std::uintptr_t number, Data bytes, ULONG flags) {
  post({tag(number), spi::RequestType::kSend, flags}, {region(std::move(bytes)).sge()});
}

Region& QueueRig::receive(std::uintptr_t number, std::size_t size) {
  Region& into = region(Data(size));
  const spi::Sge sge = into.sge();
  EXPECT_OK(queues.post_receive(tag(number), {&sge, 1}));
  return into;
}

void QueueRig::write(std::uintptr_t number, Data bytes, std::uint64_t address, std::uint32_t key) {
  post({tag(number), spi::RequestType::kWrite, 0, address, key}, {region(std::move(bytes)).sge()});
}

Region& QueueRig::read(std::uintptr_t number, std::size_t size, std::uint64_t address,
                       std::uint32_t key) {
  Region& into = region(Data(size));
  post({tag(number), spi::RequestType::kRead, 0, address, key}, {into.sge()});
  return into;
}

Dones QueueRig::done() {
  Dones found;
  completions.take(UINT32_MAX, [&found](std::uint32_t, const soft::Completion& one) {
    found.push_back({reinterpret_cast<std::uintptr_t>(one.request_context), one.status,
                     one.type == spi::RequestType::kRead ? 0 : one.bytes});
  });
  return found;
}

}  // namespace ndverbs::test

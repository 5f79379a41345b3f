#include <thread>

#include "fabric/rdm/node.hpp"
#include "stress/linux/allocations.hpp"

namespace ndverbs::test {
namespace {

// The fixture's waits allocate, so this case has its own.
TEST(RdmDataPath, SmallMessagesAllocateNothingInTheSteadyState) {
  const std::size_t at_start = stress::allocations_made();
  const Nodes nodes;
  const std::string message = pattern(kEagerLimit);
  std::string arrived = blank(kEagerLimit);
  const auto await = [&](fid_cq& queue) {
    while (is_empty(queue)) {
      for (const Node* node : {&nodes.a, &nodes.b}) fi_cq_read(node->tx.get(), nullptr, 0);
      std::this_thread::yield();
    }
  };
  // The second message of each pair is received first, so the first is unexpected.
  const auto exchange = [&](std::uint64_t first_tag) {
    for (std::uint64_t tag = first_tag; tag < first_tag + 80; tag += 2) {
      const std::size_t size = std::array<std::size_t, 4>{0, 1, 500, kEagerLimit}[tag / 2 % 4];
      for (const std::uint64_t next : {tag, tag + 1})
        must(fi_tsend(nodes.a.ep(), message.data(), size, nullptr, kPeer, next, nullptr));
      for (const std::uint64_t next : {tag + 1, tag}) {
        nodes.b.receive(arrived, next);
        await(*nodes.b.rx);
        await(*nodes.a.tx);
      }
    }
  };
  // How many entries wait at once depends on timing, so the queues are grown beforehand.
  for (int send = 0; send < 8; ++send) must(fi_send(nodes.a.ep(), "", 0, nullptr, kPeer, nullptr));
  exchange(0);
  for (int send = 0; send < 8; ++send) await(*nodes.a.tx);
  const std::size_t warm = stress::allocations_made();
  exchange(1000);
  EXPECT_EQ(stress::allocations_made() - warm, 0U);
  EXPECT_GT(warm - at_start, 100U) << "the libraries' allocations are not being counted";
}

}  // namespace
}  // namespace ndverbs::test

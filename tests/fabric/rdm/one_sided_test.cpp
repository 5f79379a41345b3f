// RMA and atomics.
#include <cstring>

#include "fabric/rdm/node.hpp"

namespace ndverbs::test {
namespace {

class RdmRma : public testing::Test, public Nodes {};

TEST_F(RdmRma, WritesAndReadsWithAndWithoutDescriptors) {
  for (const std::size_t size : std::initializer_list<std::size_t>{1, kEagerLimit + 1, kLarge}) {
    for (const bool has_descriptor : {true, false}) {
      SCOPED_TRACE(size);
      Buffer target(*b.domain, size + 8, kRemoteAccess);
      Buffer source(*a.domain, pattern(size), FI_WRITE);
      Buffer sink(*a.domain, size + 8, FI_READ);
      const fi_rma_iov at = target.remote();
      must(fi_write(a.ep(), source.data(), size, has_descriptor ? source.desc() : nullptr, kPeer,
                    at.addr, at.key, context(1)));
      Entry entry = a.sent();
      EXPECT_EQ(entry.op_context, context(1));
      EXPECT_EQ(entry.flags, FI_RMA | FI_WRITE);
      must(fi_read(a.ep(), sink.data(), size + 8, has_descriptor ? sink.desc() : nullptr, kPeer,
                   at.addr, at.key, context(2)));
      entry = a.sent();
      EXPECT_EQ(entry.op_context, context(2));
      EXPECT_EQ(entry.flags, FI_RMA | FI_READ);
      EXPECT_TRUE(sink.view() == pattern(size) + blank(8));
    }
  }
  EXPECT_TRUE(is_empty(*b.rx));
}

TEST_F(RdmRma, TakesVectorsAndInjects) {
  for (const std::size_t size : kProtocolSizes) {
    Buffer target(*b.domain, size, kRemoteAccess);
    const fi_rma_iov at = target.remote();
    std::string bytes = pattern(size);
    const auto from = split(bytes, {1, size / 2, 7});
    const fi_msg_rma message{from.data(), nullptr, from.size(), kPeer, &at, 1};
    must(fi_writemsg(a.ep(), &message, FI_DELIVERY_COMPLETE));
    a.sent();
    std::string word = "word";
    must(repeat([&] { return fi_inject_write(a.ep(), word.data(), 4, kPeer, at.addr, at.key); }));
    std::ranges::fill(word, '\0');
    std::string arrived = blank(size);
    const auto to = split(arrived, {size / 3, 0, 9});
    must(fi_readv(a.ep(), to.data(), nullptr, to.size(), kPeer, at.addr, at.key, context(1)));
    EXPECT_EQ(a.sent().op_context, context(1));
    EXPECT_TRUE(arrived == "word" + bytes.substr(4));
    const fi_msg_rma no_target{from.data(), nullptr, 1, kPeer, &at, 0};
    EXPECT_EQ(fi_writemsg(a.ep(), &no_target, 0), -FI_EINVAL);
  }
}

// A Write that the target refuses shows whether the count waited for the target.
TEST(RemoteError, FailsAWriteThatIsInjectedUnderADefaultLevel) {
  const Nodes nodes(
      {.hints = [](fi_info& hints) { hints.tx_attr->op_flags = FI_DELIVERY_COMPLETE; },
       .has_counters = true});
  const Node& a = nodes.a;
  Buffer target(*nodes.b.domain, blank(4), FI_REMOTE_READ);
  const fi_rma_iov at = target.remote();
  must(repeat([&] { return fi_inject_write(a.ep(), "word", 4, kPeer, at.addr, at.key); }));
  poll_until([&] { return fi_cntr_read(a.writes.get()) + fi_cntr_readerr(a.writes.get()) != 0; });
  EXPECT_EQ(fi_cntr_read(a.writes.get()), 0U);
}

TEST_F(RdmRma, ForbiddenReadFailsAndThePeerIsReachedAgain) {
  Buffer target(*b.domain, pattern(8), FI_REMOTE_WRITE);
  const fi_rma_iov at = target.remote();
  std::string arrived = blank(8);
  must(fi_read(a.ep(), arrived.data(), 8, nullptr, kPeer, at.addr, at.key, context(1)));
  const Entry entry = next_entry(*a.tx);
  EXPECT_EQ(entry.err, FI_EACCES) << entry.text;
  EXPECT_EQ(entry.op_context, context(1));
  EXPECT_EQ(arrived, blank(8));
  deliver(a, b);
}

// More are written than the connection has receives, since each takes one.
TEST(Immediate, RdmWriteWithDataTellsTheTarget) {
  const auto [a, b] = Nodes();
  Buffer target(*b.domain, kLarge, kRemoteAccess);
  const fi_rma_iov at = target.remote();
  const std::string bytes = pattern(kLarge);
  constexpr std::uint64_t kCount = 40;
  for (std::uint64_t data = 0; data < kCount; ++data) {
    must(fi_writedata(a.ep(), bytes.data(), data + 1 == kCount ? kLarge : data, nullptr, data,
                      kPeer, at.addr, at.key, nullptr));
  }
  for (std::uint64_t data = 0; data < kCount; ++data) {
    const Entry entry = b.received();
    EXPECT_EQ(entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
    EXPECT_EQ(entry.data, data);
    EXPECT_EQ(entry.source, kPeer);
    a.sent();
  }
  EXPECT_TRUE(target.view() == bytes);
  must(repeat(
      [&] { return fi_inject_writedata(a.ep(), "word", 4, 0xfedc'ba98, kPeer, at.addr, at.key); }));
  EXPECT_EQ(b.received().data, 0xfedc'ba98);
  EXPECT_TRUE(target.view().starts_with("word"));
}

TEST(NoImmediates, RdmWriteWithDataIsRefused) {
  const auto [a, b] = Nodes();
  EXPECT_EQ(fi_writedata(a.ep(), "word", 4, nullptr, 1, kPeer, 0, 0, nullptr), -FI_EOPNOTSUPP);
  EXPECT_EQ(fi_inject_writedata(a.ep(), "word", 4, 1, kPeer, 0, 0), -FI_EOPNOTSUPP);
}

class RdmAtomic : public testing::Test, public Nodes {
 protected:
  using Words = std::array<std::uint64_t, 2>;

  RdmAtomic() { std::memset(target.data(), 0, target.size()); }

  Words words() {
    Words values{};
    std::memcpy(values.data(), target.data(), sizeof values);
    return values;
  }

  Buffer target{*b.domain, kEagerLimit, kRemoteAccess};
  fi_rma_iov at = target.remote();
  Words operands{10, 20};
  Words results{};
};

TEST_F(RdmAtomic, EachCallChangesTheTargetAndFetchesTheOldValues) {
  const auto in_two = [](Words& values) {
    return std::array<fi_ioc, 2>{{{values.data(), 1}, {&values[1], 1}}};
  };
  Words compares{};
  const auto operand_list = in_two(operands);
  const auto compare_list = in_two(compares);
  auto result_list = in_two(results);
  // The two targets are in the opposite order to the words.
  const std::array<fi_rma_ioc, 2> targets{{{at.addr + 8, 1, at.key}, {at.addr, 1, at.key}}};
  fi_msg_atomic message{operand_list.data(), nullptr, 2,         kPeer,
                        targets.data(),      2,       FI_UINT64, FI_SUM};
  const auto expect = [&](ssize_t posted, std::uint64_t direction, Words now, Words fetched,
                          Where where = Where::current()) {
    must(posted, where);
    SCOPED_TRACE(where.line());
    EXPECT_EQ(a.sent(0, where).flags, FI_ATOMIC | direction);
    EXPECT_EQ(words(), now);
    EXPECT_EQ(std::exchange(results, {}), fetched);
  };
  expect(fi_atomic(a.ep(), &operands, 2, nullptr, kPeer, at.addr, at.key, FI_UINT64, FI_SUM, {}),
         FI_WRITE, {10, 20}, {});
  expect(fi_atomicv(a.ep(), operand_list.data(), nullptr, 2, kPeer, at.addr, at.key, FI_UINT64,
                    FI_PROD, nullptr),
         FI_WRITE, {100, 400}, {});
  expect(fi_atomicmsg(a.ep(), &message, 0), FI_WRITE, {120, 410}, {});
  must(repeat([&] {
    return fi_inject_atomic(a.ep(), &operands, 1, kPeer, at.addr, at.key, FI_UINT64, FI_MIN);
  }));
  expect(fi_fetch_atomic(a.ep(), nullptr, 2, nullptr, &results, nullptr, kPeer, at.addr, at.key,
                         FI_UINT64, FI_ATOMIC_READ, nullptr),
         FI_READ, {10, 410}, {10, 410});
  expect(fi_fetch_atomicv(a.ep(), operand_list.data(), nullptr, 2, result_list.data(), nullptr, 2,
                          kPeer, at.addr, at.key, FI_UINT64, FI_ATOMIC_WRITE, nullptr),
         FI_READ, {10, 20}, {10, 410});
  expect(fi_fetch_atomicmsg(a.ep(), &message, result_list.data(), nullptr, 2, 0), FI_READ, {30, 30},
         {20, 10});
  compares = {30, 31};
  expect(fi_compare_atomic(a.ep(), &operands, 2, nullptr, &compares, nullptr, &results, nullptr,
                           kPeer, at.addr, at.key, FI_UINT64, FI_CSWAP, nullptr),
         FI_READ, {10, 30}, {30, 30});
  compares = {10, 30};
  expect(fi_compare_atomicv(a.ep(), operand_list.data(), nullptr, 2, compare_list.data(), nullptr,
                            2, result_list.data(), nullptr, 2, kPeer, at.addr, at.key, FI_UINT64,
                            FI_CSWAP, nullptr),
         FI_READ, {10, 20}, {10, 30});
  message.op = FI_CSWAP_GT;
  expect(fi_compare_atomicmsg(a.ep(), &message, compare_list.data(), nullptr, 2, result_list.data(),
                              nullptr, 2, 0),
         FI_READ, {20, 20}, {20, 10});
}

TEST_F(RdmAtomic, TakesWhatTheQueriesPromiseAndNoMore) {
  std::size_t count = 0;
  must(fi_compare_atomicvalid(a.ep(), FI_UINT8, FI_CSWAP, &count));
  EXPECT_EQ(count, 16'288U / 2);
  fi_atomic_attr attributes{};
  must(fi_query_atomic(a.domain.get(), FI_DOUBLE, FI_SUM, &attributes, FI_FETCH_ATOMIC));
  EXPECT_EQ(attributes.size, sizeof(double));
  EXPECT_EQ(fi_atomicvalid(a.ep(), FI_LONG_DOUBLE, FI_SUM, &count), -FI_EOPNOTSUPP);
  EXPECT_EQ(fi_atomicvalid(a.ep(), FI_FLOAT, FI_BOR, &count), -FI_EOPNOTSUPP);
  EXPECT_EQ(fi_fetch_atomicvalid(a.ep(), FI_UINT8, FI_CSWAP, &count), -FI_EOPNOTSUPP);

  must(fi_fetch_atomicvalid(a.ep(), FI_UINT8, FI_BXOR, &count));
  const std::string bytes = pattern(count + 1);
  std::string old = blank(count + 1);
  const auto fetch = [&](std::size_t elements, fi_op op) {
    return fi_fetch_atomic(a.ep(), bytes.data(), elements, nullptr, old.data(), nullptr, kPeer,
                           at.addr, at.key, FI_UINT8, op, nullptr);
  };
  EXPECT_EQ(fetch(count + 1, FI_BXOR), -FI_EMSGSIZE);
  EXPECT_EQ(fetch(1, FI_CSWAP), -FI_EOPNOTSUPP);
  must(fetch(count, FI_BXOR));
  a.sent();
  EXPECT_TRUE(target.view().starts_with(bytes.substr(0, count) + '\0'));
  EXPECT_TRUE(old == std::string(count, '\0') + blank(1));
}

TEST_F(RdmAtomic, TargetRefusesABadKeyRangeOrRightAndGoesOn) {
  Buffer read_only(*b.domain, 16, FI_REMOTE_READ);
  Buffer write_only(*b.domain, 16, FI_REMOTE_WRITE);
  const fi_rma_iov closed = Buffer(*b.domain, 16, kRemoteAccess).remote();
  for (const fi_rma_iov& bad : {closed,
                                target.remote(target.size() - 8),
                                {at.addr - 8, 0, at.key},
                                {at.addr, 0, ~at.key},
                                read_only.remote(),
                                write_only.remote()}) {
    must(fi_fetch_atomic(a.ep(), &operands, 2, nullptr, &results, nullptr, kPeer, bad.addr, bad.key,
                         FI_UINT64, FI_SUM, context(1)));
    EXPECT_EQ(a.sent(FI_EACCES).op_context, context(1));
  }
  EXPECT_EQ(target.view().find_first_not_of('\0'), std::string::npos);
  EXPECT_TRUE(read_only.is_blank_from(0) && write_only.is_blank_from(0));
  EXPECT_EQ(results, Words{});
  deliver(a, b);

  const Node without({.hints = [](fi_info& hints) { hints.caps = FI_RMA; }});
  Buffer region(*without.domain, 16, kRemoteAccess);
  must(fi_atomic(a.ep(), &operands, 2, nullptr, a.insert(without.name()), region.remote().addr,
                 region.remote().key, FI_UINT64, FI_SUM, nullptr));
  a.sent(FI_EACCES);
}

}  // namespace
}  // namespace ndverbs::test

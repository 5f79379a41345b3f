// What registration checks and grants, and where a key works.
#include <gtest/gtest.h>

#include "fabric/fixture/connection.hpp"
#include "support/card.hpp"
#include "support/child.hpp"
#include "support/log.hpp"
#include "support/pages.hpp"

namespace ndverbs::test {
namespace {

int registration_of(const Host& host, const Pages& pages, std::uint64_t access) {
  Fid<fid_mr> region;
  return fi_mr_reg(host.domain.get(), pages.data(), pages.size(), access, 0, 0, 0, Out(region),
                   nullptr);
}

TEST(Registration, FailsOnUnmappedPages) {
  const Host host;
  const Pages pages(3 * Pages::kSize);
  pages.take_away(Pages::kSize, Pages::kSize);
  for (const std::uint64_t access : {FI_SEND, FI_RECV, FI_REMOTE_READ}) {
    const Log log([&] { EXPECT_EQ(registration_of(host, pages, access), -FI_EFAULT); });
    EXPECT_TRUE(log.has_one_warning({"mapped"}));
  }
}

TEST(Registration, TakesReadOnlyPagesForReadingAlone) {
  Pair pair;
  const Pages pages(2 * Pages::kSize);
  pages.make_read_only(Pages::kSize, Pages::kSize);
  for (const std::uint64_t access : {FI_RECV, FI_READ, FI_REMOTE_WRITE})
    EXPECT_EQ(registration_of(pair.client, pages, access), -FI_EFAULT);
  Fid<fid_mr> region;
  must(fi_mr_reg(pair.client.domain.get(), pages.data(), pages.size(),
                 FI_SEND | FI_WRITE | FI_REMOTE_READ, 0, 0, 0, Out(region), nullptr));
  pair.server.post_receive(pages.size());
  must(fi_send(pair.client.ep.get(), pages.data(), pages.size(), fi_mr_desc(region.get()), 0,
               nullptr));
  EXPECT_EQ(await_success(*pair.server.rx).len, pages.size());
  await_success(*pair.client.tx);

  must(fi_recv(pair.client.ep.get(), pages.data(), pages.size(), fi_mr_desc(region.get()), 0,
               nullptr));
  pair.server.post_send("x");
  EXPECT_EQ(next_completion(*pair.client.rx).err, FI_EIO);
  EXPECT_EQ(pages.data()[0], std::byte{0});
}

// The RmaViolation case shows that regions with only local rights stay closed to the peer.
TEST(SoftMemory, LocalRightsNeedNotBeAskedFor) {
  Pair pair({.hints = with_rma});
  const fi_rma_iov source = pair.server.buffer(pattern(500), FI_REMOTE_READ).remote();
  for (const std::uint64_t access :
       std::initializer_list<std::uint64_t>{0, FI_SEND, FI_WRITE, FI_REMOTE_READ}) {
    Buffer& local = pair.client.buffer(500, access);
    must(fi_read(pair.client.ep.get(), local.data(), 500, local.desc(), 0, source.addr, source.key,
                 nullptr));
    await_success(*pair.client.tx);
    EXPECT_EQ(local.view(), pattern(500));
    must(fi_recv(pair.client.ep.get(), local.data(), 500, local.desc(), 0, nullptr));
    pair.server.post_send(pattern(500, 1));
    await_success(*pair.client.rx);
    EXPECT_EQ(local.view(), pattern(500, 1));
  }
}

TEST(SoftMemory, RemoteKeyOfAnotherDomainFails) {
  for (const bool is_read : {false, true}) {
    Host other;
    Buffer& kept = other.buffer(pattern(500), FI_REMOTE_READ | FI_REMOTE_WRITE);
    Pair pair({.hints = with_rma});
    const Buffer& local = is_read ? pair.client.post_read(500, kept.remote())
                                  : pair.client.post_write(blank(500), kept.remote());
    await_event(*pair.client.eq, FI_SHUTDOWN);
    EXPECT_EQ(kept.view(), pattern(500));
    EXPECT_TRUE(local.is_blank_from(0));
  }
}

TEST(SoftMemory, DescriptorOfAnotherDomainFails) {
  Pair pair;
  pair.server.post_receive(500);
  Buffer& foreign = pair.server.buffer(500);
  must(fi_send(pair.client.ep.get(), foreign.data(), 500, foreign.desc(), 0, nullptr));
  EXPECT_EQ(next_completion(*pair.client.tx).err, FI_EIO);
}

TEST(OwnCard, WarnsOnceWhenASecondOpenDomainRegistersForRemoteAccess) {
  if (delegated_to_child(on_card("plain"))) return;
  Host first;
  Host second;
  const Log quiet([&] {
    Host().buffer(8, FI_REMOTE_WRITE);
    first.buffer(8, FI_REMOTE_WRITE);
    first.buffer(8, FI_REMOTE_READ);
    second.buffer(8);
  });
  EXPECT_FALSE(quiet.has_line({"protection domain"}));
  const Log log([&] {
    second.buffer(8, FI_REMOTE_READ);
    Host().buffer(8, FI_REMOTE_WRITE);
  });
  EXPECT_EQ(log.lines_with({"<warn>", "protection domain"}).size(), 1U);
}

}  // namespace
}  // namespace ndverbs::test

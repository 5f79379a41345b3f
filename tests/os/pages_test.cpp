#include "os/pages.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <thread>

#include "os/mappings.hpp"
#include "os/socket.hpp"
#include "support/pages.hpp"
#include "support/tcp.hpp"

namespace ndverbs::os {
namespace {

constexpr std::size_t kPage = test::Pages::kSize;

// Linux checks short and long ranges in different ways.
class PageRange : public testing::TestWithParam<std::size_t> {
 protected:
  bool allow(PageAccess access) const { return allow(0, pages_.size(), access); }
  bool allow(std::size_t offset, std::size_t length, PageAccess access) const {
    const bool allowed = pages_allow(pages_.data() + offset, length, access);
    EXPECT_EQ(Mappings().allow(pages_.data() + offset, length, access), allowed);
    return allowed;
  }

  test::Pages pages_{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Pages, PageRange, testing::Values(3 * kPage, 1024 * kPage));

TEST_P(PageRange, CheckChangesNoByte) {
  std::fill_n(pages_.data(), 3 * kPage, std::byte{7});
  EXPECT_TRUE(allow(PageAccess::kRead));
  EXPECT_TRUE(allow(PageAccess::kWrite));
  EXPECT_EQ(std::count(pages_.data(), pages_.data() + 3 * kPage, std::byte{7}), 3 * kPage);
}

TEST_P(PageRange, OneReadOnlyPageForbidsWriting) {
  pages_.make_read_only(kPage, kPage);
  EXPECT_TRUE(allow(PageAccess::kRead));
  EXPECT_FALSE(allow(PageAccess::kWrite));
}

TEST_P(PageRange, EndsAtItsLastByte) {
  const std::size_t good = pages_.size() - kPage;
  pages_.take_away(good, kPage);
  for (const PageAccess access : {PageAccess::kRead, PageAccess::kWrite}) {
    EXPECT_TRUE(allow(1, good - 1, access));
    EXPECT_FALSE(allow(1, good, access));
  }
}

TEST(Pages, AddressesThatNoProgramHasAreRefused) {
  const char byte = 0;
  EXPECT_FALSE(pages_allow(nullptr, 1, PageAccess::kRead));
  EXPECT_FALSE(pages_allow(&byte, SIZE_MAX, PageAccess::kRead));
  EXPECT_FALSE(pages_allow(&byte, SIZE_MAX / 2, PageAccess::kRead));
  EXPECT_FALSE(Mappings().allow(&byte, SIZE_MAX, PageAccess::kRead));
}

TEST(Pages, CopyStopsAtAPageThatItMayNotTouch) {
  const auto try_all = [] {
    const test::Pages pages(3 * kPage);
    pages.make_read_only(kPage, kPage);
    pages.take_away(2 * kPage, kPage);
    const auto copy = [&](std::size_t to, std::size_t from, std::size_t length) {
      return access_pages([&] { std::memcpy(pages.data() + to, pages.data() + from, length); });
    };
    for (const std::size_t length : {1, 24, 100, 5000, 30000}) {
      EXPECT_FALSE(copy(kPage, 0, length));
      EXPECT_FALSE(copy(0, 2 * kPage - length / 2, length));
      EXPECT_TRUE(copy(0, kPage, length));
    }
  };
  std::thread other(try_all);
  try_all();
  other.join();
}

TEST(Pages, FaultKeepsTheRoundingMode) {
  const test::Pages pages(kPage);
  pages.take_away(0, kPage);
  std::fesetround(FE_UPWARD);
  EXPECT_FALSE(access_pages([&] { std::memset(pages.data(), 1, kPage); }));
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST(Pages, SocketsReportABadBuffer) {
  const test::Pages pages(kPage);
  pages.take_away(0, kPage);
  const std::span bad(pages.data(), 100);
  sockaddr_in loopback{.sin_family = AF_INET};
  loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  TcpSocket listener;
  ASSERT_EQ(listener.open_at(*SocketAddress::from(&loopback, sizeof loopback)), SocketError::kNone);
  ASSERT_EQ(listener.listen(), SocketError::kNone);
  const auto peer = test::TcpSocket::connected_to(std::to_string(listener.local_address().port()));
  ASSERT_TRUE(test::becomes_readable(listener.handle(), 10'000));
  TcpSocket ours;
  SocketAddress from;
  ASSERT_EQ(listener.accept(ours, from), SocketError::kNone);
  peer.write("data");
  ASSERT_TRUE(test::becomes_readable(ours.handle(), 10'000));
  EXPECT_EQ(ours.receive(bad).error, SocketError::kBadBuffer);
  EXPECT_EQ(ours.send(bad).error, SocketError::kBadBuffer);
}

}  // namespace
}  // namespace ndverbs::os

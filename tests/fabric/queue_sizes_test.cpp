#include <gtest/gtest.h>
#include <rdma/fi_ext_ndverbs.h>

#include <array>

#include "fabric/fixture/connection.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

// Send depth, receive depth, send entries, receive entries, inject size.
using Sizes = std::array<std::size_t, 5>;
using SizeOptions = std::array<int, 5>;

constexpr SizeOptions kCurrent = {FI_OPT_TX_SIZE, FI_OPT_RX_SIZE, FI_OPT_NDVERBS_TX_IOV_LIMIT,
                                  FI_OPT_NDVERBS_RX_IOV_LIMIT, FI_OPT_NDVERBS_INJECT_SIZE};
constexpr SizeOptions kMaximum = {FI_OPT_NDVERBS_MAX_TX_SIZE, FI_OPT_NDVERBS_MAX_RX_SIZE,
                                  FI_OPT_NDVERBS_MAX_TX_IOV_LIMIT, FI_OPT_NDVERBS_MAX_RX_IOV_LIMIT,
                                  FI_OPT_NDVERBS_MAX_INJECT_SIZE};

Sizes linux_defaults() { return {384, 384, 4, 4, 256}; }

Sizes sizes_in(const fi_info& info) {
  return {info.tx_attr->size, info.rx_attr->size, info.tx_attr->iov_limit, info.rx_attr->iov_limit,
          info.tx_attr->inject_size};
}

HintEdit asking_for(const Sizes& sizes) {
  return [sizes](fi_info& info) {
    info.tx_attr->size = sizes[0];
    info.rx_attr->size = sizes[1];
    info.tx_attr->iov_limit = sizes[2];
    info.rx_attr->iov_limit = sizes[3];
    info.tx_attr->inject_size = sizes[4];
  };
}

Sizes get_sizes(const Side& side, const SizeOptions& options = kCurrent) {
  Sizes sizes{};
  for (std::size_t field = 0; field < sizes.size(); ++field) {
    std::size_t length = sizeof(std::size_t);
    must(fi_getopt(&side.ep->fid, FI_OPT_ENDPOINT, options[field], &sizes[field], &length));
  }
  return sizes;
}

int set_size(const Side& side, int option, std::size_t value) {
  return fi_setopt(&side.ep->fid, FI_OPT_ENDPOINT, option, &value, sizeof value);
}

void set_sizes(const Side& side, const Sizes& sizes) {
  for (std::size_t field = 0; field < sizes.size(); ++field)
    must(set_size(side, kCurrent[field], sizes[field]));
}

Sizes adapter_maxima() { return get_sizes(Side(), kMaximum); }

TEST(QueueSizes, DefaultsAreThoseOfLinuxVerbs) {
  const Side side;
  EXPECT_EQ(sizes_in(*side.info), linux_defaults());
  EXPECT_EQ(get_sizes(side), linux_defaults());
  EXPECT_EQ(fi_enable(side.ep.get()), 0);
}

TEST(QueueSizes, HintsAreHonouredAboveAndBelowTheDefaults) {
  for (const Sizes& sizes : {Sizes{3, 5, 1, 2, 16}, Sizes{1000, 2000, 6, 5, 300}}) {
    const Side side(local_info(asking_for(sizes)));
    EXPECT_EQ(sizes_in(*side.info), sizes);
    must(fi_enable(side.ep.get()));
    EXPECT_EQ(get_sizes(side), sizes);
  }
}

TEST(QueueSizes, ConnectionRequestCarriesTheListenersSizes) {
  const Sizes sizes = {30, 50, 2, 3, 64};
  const Pair pair({.hints = asking_for(sizes)});
  EXPECT_EQ(sizes_in(*pair.server.info), sizes);
  EXPECT_EQ(get_sizes(pair.server), sizes);
}

TEST(QueueSizes, EachMaximumCanBeHadAloneAndNoMore) {
  const Sizes maxima = adapter_maxima();
  for (std::size_t field = 0; field < maxima.size(); ++field) {
    SCOPED_TRACE(field);
    Sizes asked{};
    asked[field] = maxima[field];
    const Side side(local_info(asking_for(asked)));
    EXPECT_EQ(fi_enable(side.ep.get()), 0);
    EXPECT_EQ(get_sizes(side), sizes_in(*side.info));
    EXPECT_EQ(get_sizes(side)[field], maxima[field]);
    ++asked[field];
    EXPECT_EQ(getinfo_result(asking_for(asked)), -FI_ENODATA);
  }
}

TEST(QueueSizes, OptionsReallySizeTheQueues) {
  const Listener listener;
  Side client(listener.address());
  set_sizes(client, {2, 500, 6, 1, 300});
  Side server = establish(client, listener);

  Buffer& bytes = client.buffer(8);
  for (int count = 0; count < 500; ++count)
    must(fi_recv(client.ep.get(), bytes.data(), 8, bytes.desc(), 0, nullptr));
  EXPECT_EQ(fi_recv(client.ep.get(), bytes.data(), 8, bytes.desc(), 0, nullptr), -FI_EAGAIN);

  const Buffer& gathered = server.post_receive(600);
  const Buffer& injected = server.post_receive(300);
  Pieces source(*client.domain, pattern(600), std::vector<std::size_t>(6, 100));
  must(fi_sendv(client.ep.get(), source.iov(), source.descs(), source.count(), 0, nullptr));
  must(fi_inject(client.ep.get(), pattern(300).data(), 300, 0));
  await_success(*client.tx);
  await_success(*server.rx);
  await_success(*server.rx);
  EXPECT_EQ(gathered.view(), pattern(600));
  EXPECT_EQ(injected.view(), pattern(300));
}

TEST(QueueSizes, LibfabricsNewerInjectOptionIsTheSameAsOurs) {
  constexpr int kInjectMsgSize = 16;  // FI_OPT_INJECT_MSG_SIZE, which the 1.17 headers lack.
  const Side side;
  must(set_size(side, kInjectMsgSize, 99));
  EXPECT_EQ(get_sizes(side).back(), 99U);
}

TEST(QueueSizes, BadOptionsChangeNothing) {
  const Side side;
  const int narrow = 5;
  EXPECT_EQ(fi_setopt(&side.ep->fid, FI_OPT_ENDPOINT, FI_OPT_TX_SIZE, &narrow, sizeof narrow),
            -FI_EINVAL);
  EXPECT_EQ(set_size(side, FI_OPT_MIN_MULTI_RECV, 5), -FI_ENOPROTOOPT);
  EXPECT_LT(set_size(side, FI_OPT_NDVERBS_MAX_TX_SIZE, 5), 0);
  must(fi_enable(side.ep.get()));
  EXPECT_EQ(set_size(side, FI_OPT_TX_SIZE, 5), -FI_EOPBADSTATE);
  EXPECT_EQ(get_sizes(side), sizes_in(*side.info));
}

TEST(QueueSizes, ValueAboveTheMaximumIsNeverCut) {
  for (const std::size_t depth : {adapter_maxima()[1] + 1, (std::size_t{1} << 32U) + 8}) {
    Info info = local_info();
    info->rx_attr->size = depth;
    const Side side(std::move(info));
    const Log log([&] { EXPECT_EQ(fi_enable(side.ep.get()), -FI_ENOMEM); });
    EXPECT_TRUE(log.has_one_warning({std::to_string(depth), std::to_string(adapter_maxima()[1])}));
  }
}

TEST(QueueSizes, SettingsChangeTheDefaultsButNotTheHints) {
  if (delegated_to_child({{"FI_NDVERBS_TX_SIZE", "100"},
                          {"FI_NDVERBS_RX_SIZE", "1k"},
                          {"FI_NDVERBS_TX_IOV_LIMIT", "2"},
                          {"FI_NDVERBS_RX_IOV_LIMIT", "3"},
                          {"FI_NDVERBS_INLINE_SIZE", "64"}})) {
    return;
  }
  EXPECT_EQ(sizes_in(*local_info()), (Sizes{100, 1024, 2, 3, 64}));
  EXPECT_EQ(sizes_in(*local_info(asking_for({200, 0, 0, 0, 128}))), (Sizes{200, 1024, 2, 3, 128}));
}

TEST(QueueSizes, BadSettingIsNamedAndTheDefaultStands) {
  if (delegated_to_child({{"FI_NDVERBS_TX_SIZE", "lots"}, {"FI_NDVERBS_RX_SIZE", "-5"}})) return;
  const Log log([] { EXPECT_EQ(sizes_in(*local_info()), linux_defaults()); });
  EXPECT_TRUE(log.has_line({"<warn>", "FI_NDVERBS_TX_SIZE", "lots"}));
  EXPECT_TRUE(log.has_line({"<warn>", "FI_NDVERBS_RX_SIZE", "-5"}));
}

TEST(QueueSizes, SettingAboveTheMaximumIsNotCutInSilence) {
  if (delegated_to_child({{"FI_NDVERBS_TX_SIZE", "100000000"}})) return;
  Info info;
  const Log log([&] { info = local_info(); });
  const std::string granted = "tx_size=" + std::to_string(info->tx_attr->size) + " ";
  EXPECT_TRUE(log.has_line({"<warn>", "tx_size=100000000 ", granted}));
}

TEST(QueueSizes, SettingsAreListed) {
  fi_param* settings = nullptr;
  int count = 0;
  must(fi_getparams(&settings, &count));
  std::string names;
  for (int index = 0; index < count; ++index) names.append(settings[index].name).append(" ");
  fi_freeparams(settings);
  for (const std::string name :
       {"TX_SIZE", "RX_SIZE", "TX_IOV_LIMIT", "RX_IOV_LIMIT", "INLINE_SIZE"}) {
    EXPECT_NE(names.find("FI_NDVERBS_" + name + " "), std::string::npos) << name;
  }
}

// The remaining cases need an adapter that cannot give all its maxima together, like a ConnectX-5.

TEST(CombinedLimit, GetinfoStepsDownOnlyWhatTheHintsLeftOpen) {
  const Sizes asked = {adapter_maxima()[0], 0, 8, 0, 0};
  Info info;
  const Log log([&] { info = local_info(asking_for(asked)); });
  const Sizes granted = sizes_in(*info);
  EXPECT_EQ(granted[0], asked[0]);
  EXPECT_EQ(granted[2], asked[2]);
  EXPECT_LT(granted[4], linux_defaults()[4]);
  EXPECT_TRUE(log.has_line({std::to_string(asked[0]), std::to_string(granted[4])}));

  Pair pair({.hints = asking_for(asked)});
  EXPECT_EQ(get_sizes(pair.client), granted);
  expect_delivery(pair.client, pair.server);
}

TEST(CombinedLimit, DefaultsStepDownOnASmallerAdapter) {
  if (delegated_to_child({{"NDVERBS_TEST_PROFILE", "connectx5-small"}})) return;
  Pair pair;
  EXPECT_NE(sizes_in(*pair.client.info), linux_defaults());
  EXPECT_EQ(get_sizes(pair.client), sizes_in(*pair.client.info));
  expect_delivery(pair.client, pair.server);
}

TEST(CombinedLimit, GetinfoFailsOnHintsThatCannotOpen) {
  const Sizes maxima = adapter_maxima();
  const Log log([&] { EXPECT_EQ(getinfo_result(asking_for(maxima)), -FI_ENODATA); });
  EXPECT_TRUE(log.has_line({std::to_string(maxima[0])}));
}

// The last five numbers on a line.
Sizes last_sizes_on(const std::string& line) {
  Sizes sizes{};
  std::size_t end = line.size();
  for (std::size_t field = sizes.size(); field-- > 0;) {
    end = line.find_last_not_of("0123456789", line.find_last_of("0123456789", end));
    sizes[field] = std::stoul(line.substr(end + 1));
  }
  return sizes;
}

TEST(CombinedLimit, EnableFailsWithASetThatFits) {
  const Listener listener;
  Side client(listener.address());
  const Sizes maxima = get_sizes(client, kMaximum);
  set_sizes(client, maxima);
  const Log log([&] { EXPECT_EQ(fi_enable(client.ep.get()), -FI_ENOMEM); });
  ASSERT_TRUE(log.has_one_warning(
      {std::to_string(maxima[0]), std::to_string(maxima[2]), std::to_string(maxima[4])}));
  EXPECT_EQ(get_sizes(client), maxima);

  set_sizes(client, last_sizes_on(log.lines_with({"<warn>"}).front()));
  Side server = establish(client, listener);
  expect_delivery(client, server);
}

}  // namespace
}  // namespace ndverbs::test

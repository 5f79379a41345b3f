#include <array>

#include "loader/support.hpp"
#include "os/module.hpp"

namespace ndverbs::loader {
namespace {

TEST(Text, NamesErrorsThatWindowsRuntimesDoNot) {
  EXPECT_STREQ(fi_strerror(FI_ECONNREFUSED), "Connection refused");
  EXPECT_STREQ(fi_strerror(-FI_ENODATA), "No data available");
  EXPECT_STREQ(fi_strerror(FI_EREMOTEIO), "Remote I/O error");
  EXPECT_STREQ(fi_strerror(-FI_EINVAL), "Invalid argument");
  EXPECT_STREQ(fi_strerror(FI_ETRUNC), "Truncation error");
  EXPECT_STREQ(fi_strerror(INT32_MIN), "Unspecified error");
}

TEST(Text, ShowsUnknownBitsAndValues) {
  const uint64_t caps = FI_MSG | FI_SEND | 1;
  EXPECT_STREQ(fi_tostr(&caps, FI_TYPE_CAPS), "FI_MSG, FI_SEND, 0x1");
  const int type = -1;
  EXPECT_STREQ(fi_tostr(&type, FI_TYPE_EP_TYPE), "Unknown");
  EXPECT_EQ(fi_tostr(nullptr, FI_TYPE_INFO), nullptr);
}

TEST(Text, IsCutToTheBuffer) {
  std::array<char, 7> buffer{"......"};
  const int type = FI_EP_MSG;
  EXPECT_STREQ(fi_tostr_r(buffer.data(), 4, &type, FI_TYPE_EP_TYPE), "FI_");
  EXPECT_EQ(buffer[4], '.');
}

TEST(Text, ShowsAddresses) {
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(80)};
  address.sin6_addr.s6_addr[15] = 1;
  const fi_info info{.src_addrlen = sizeof address, .src_addr = &address};
  EXPECT_HAS(fi_tostr(&info, FI_TYPE_INFO), "    src_addr: fi_sockaddr_in6://[::1]:80\n");
}

#ifdef STOCK_LIBFABRIC
class StockText : public testing::Test {
 protected:
  void SetUp() override {
    std::string error;
    os::Module stock = os::Module::load(STOCK_LIBFABRIC, error);
    ASSERT_TRUE(stock) << error;
    stock_tostr_r_ = stock.find<decltype(fi_tostr_r)>("fi_tostr_r");
    stock.pin();
  }

  std::string stock_text(const void* data, fi_type type) {
    std::array<char, 8192> buffer{};
    return stock_tostr_r_(buffer.data(), buffer.size(), data, type);
  }

 private:
  decltype(&fi_tostr_r) stock_tostr_r_ = nullptr;
};

TEST_F(StockText, HasTheSameNames) {
  for (const fi_type type :
       {FI_TYPE_EP_TYPE, FI_TYPE_ADDR_FORMAT, FI_TYPE_THREADING, FI_TYPE_PROGRESS, FI_TYPE_PROTOCOL,
        FI_TYPE_AV_TYPE, FI_TYPE_ATOMIC_TYPE, FI_TYPE_ATOMIC_OP, FI_TYPE_EQ_EVENT, FI_TYPE_OP_TYPE,
        FI_TYPE_COLLECTIVE_OP, FI_TYPE_HMEM_IFACE, FI_TYPE_CQ_FORMAT, FI_TYPE_LOG_SUBSYS}) {
    for (int value = 0; value < 32; ++value) {
      const std::string stock = stock_text(&value, type);
      if (stock != "Unknown") {
        EXPECT_EQ(fi_tostr(&value, type), stock);
      }
    }
  }
  for (const fi_type type : {FI_TYPE_CAPS, FI_TYPE_OP_FLAGS, FI_TYPE_MSG_ORDER, FI_TYPE_MODE,
                             FI_TYPE_CQ_EVENT_FLAGS, FI_TYPE_MR_MODE}) {
    for (uint64_t bit = 1; bit != 0; bit <<= 1) {
      const std::string stock = stock_text(&bit, type);
      if (!stock.empty()) {
        EXPECT_EQ(fi_tostr(&bit, type), stock);
      }
    }
  }
}

TEST_F(StockText, HasTheSameLayout) {
  const Info info = owned(fi_allocinfo());
  info->caps = FI_MSG | FI_RMA | FI_SEND | FI_LOCAL_COMM;
  info->tx_attr->comp_order = FI_ORDER_STRICT;
  info->rx_attr->comp_order = FI_ORDER_STRICT | FI_ORDER_DATA;
  info->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
  info->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_PROV_KEY;
  info->domain_attr->name = strdup("domain");
  info->fabric_attr->api_version = FI_VERSION(1, 17);
  EXPECT_EQ(fi_tostr(info.get(), FI_TYPE_INFO), stock_text(info.get(), FI_TYPE_INFO));
}
#endif

}  // namespace
}  // namespace ndverbs::loader

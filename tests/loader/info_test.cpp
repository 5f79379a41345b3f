#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "loader/support.hpp"

namespace ndverbs::loader {
namespace {

// The fields that 2.6 has and 1.17 lacks.
std::span<unsigned char> newer_fields(const fi_info& info) {
  return {reinterpret_cast<unsigned char*>(info.domain_attr) + 192, 32};
}

TEST(InfoMemory, HasSpaceForNewerFieldsAndCopiesThem) {
  const Info info = owned(fi_allocinfo());
  EXPECT_EQ(std::ranges::count(newer_fields(*info), 0), 32);
  std::ranges::fill(newer_fields(*info), 0x5A);
  const Info copy = owned(fi_dupinfo(info.get()));
  EXPECT_EQ(std::ranges::count(newer_fields(*copy), 0x5A), 32);
}

TEST(InfoMemory, ReadsNothingPastAnOlderStructure) {
  struct {
    fi_domain_attr domain{.tclass = 3};
    std::array<unsigned char, 32> neighbour{};
  } source;
  source.neighbour.fill(0xFF);
  const fi_info info{.domain_attr = &source.domain};
  const Info copy = owned(fi_dupinfo(&info));
  EXPECT_EQ(copy->domain_attr->tclass, 3U);
  EXPECT_EQ(std::ranges::count(newer_fields(*copy), 0), 32);
  EXPECT_EQ(copy->tx_attr, nullptr);
}

TEST(InfoMemory, ACopyOutlivesItsSourceAndTheProgramsOwnBlocks) {
  Info info = owned(fi_allocinfo());
  info->next = fi_allocinfo();
  info->src_addr = strdup("source");
  info->dest_addr = strdup("target");
  info->ep_attr->auth_key = reinterpret_cast<uint8_t*>(strdup("ep key"));
  info->domain_attr->auth_key = reinterpret_cast<uint8_t*>(strdup("secret"));
  info->src_addrlen = info->dest_addrlen = 7;
  info->ep_attr->auth_key_size = info->domain_attr->auth_key_size = 7;
  info->domain_attr->name = strdup("domain");
  info->fabric_attr->name = strdup("fabric");
  info->fabric_attr->prov_name = strdup("verbs");
  const std::string text = fi_tostr(info.get(), FI_TYPE_INFO);

  const Info copy = owned(fi_dupinfo(info.get()));
  info.reset();
  EXPECT_EQ(fi_tostr(copy.get(), FI_TYPE_INFO), text);
  EXPECT_EQ(std::memcmp(copy->ep_attr->auth_key, "ep key", 7), 0);
  EXPECT_EQ(std::memcmp(copy->domain_attr->auth_key, "secret", 7), 0);
  EXPECT_EQ(copy->next, nullptr);
}

TEST(InfoMemory, ANicIsCopiedAndClosedByItsOwner) {
  static int open_cards;
  open_cards = 0;
  fi_ops ops{.size = sizeof ops};
  ops.close = [](fid*) { return --open_cards; };
  ops.control = [](fid* card, int, void* copy) {
    *static_cast<fid**>(copy) = card;
    ++open_cards;
    return 0;
  };
  fid_nic card{.fid = {.ops = &ops}};
  const fi_info info{.nic = &card};
  Info copy = owned(fi_dupinfo(&info));
  EXPECT_EQ(open_cards, 1);
  copy.reset();
  EXPECT_EQ(open_cards, 0);
}

}  // namespace
}  // namespace ndverbs::loader

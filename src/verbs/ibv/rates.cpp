// InfiniBand's codes for a link's rate.
#include "verbs/entry.hpp"

namespace ndverbs::verbs {
namespace {

constexpr int kNoValue = -1;

struct Rate {
  ibv_rate code;
  int multiple;  // The multiple of 2.5 Gb/s, where Linux gives one.
  int megabits;  // The signalling rate.
};

constexpr Rate kRates[] = {
    {IBV_RATE_2_5_GBPS, 1, 2500},          {IBV_RATE_5_GBPS, 2, 5000},
    {IBV_RATE_10_GBPS, 4, 10000},          {IBV_RATE_14_GBPS, kNoValue, 14062},
    {IBV_RATE_20_GBPS, 8, 20000},          {IBV_RATE_25_GBPS, kNoValue, 25781},
    {IBV_RATE_28_GBPS, 11, 28125},         {IBV_RATE_30_GBPS, 12, 30000},
    {IBV_RATE_40_GBPS, 16, 40000},         {IBV_RATE_50_GBPS, 20, 53125},
    {IBV_RATE_56_GBPS, kNoValue, 56250},   {IBV_RATE_60_GBPS, 24, 60000},
    {IBV_RATE_80_GBPS, 32, 80000},         {IBV_RATE_100_GBPS, kNoValue, 103125},
    {IBV_RATE_112_GBPS, kNoValue, 112500}, {IBV_RATE_120_GBPS, 48, 120000},
    {IBV_RATE_168_GBPS, kNoValue, 168750}, {IBV_RATE_200_GBPS, kNoValue, 206250},
    {IBV_RATE_300_GBPS, kNoValue, 309375}, {IBV_RATE_400_GBPS, 160, 425000},
    {IBV_RATE_600_GBPS, 240, 637500},      {IBV_RATE_800_GBPS, 320, 850000},
    {IBV_RATE_1200_GBPS, 480, 1275000}};

template <class Field>
Rate rate_with(Field Rate::* field, Field value) noexcept {
  for (const Rate& rate : kRates) {
    if (rate.*field == value && static_cast<int>(value) != kNoValue) return rate;
  }
  return {IBV_RATE_MAX, kNoValue, kNoValue};
}

}  // namespace
}  // namespace ndverbs::verbs

using namespace ndverbs::verbs;

int ibv_rate_to_mult(ibv_rate rate) { return rate_with(&Rate::code, rate).multiple; }

int ibv_rate_to_mbps(ibv_rate rate) { return rate_with(&Rate::code, rate).megabits; }

ibv_rate mult_to_ibv_rate(int multiple) { return rate_with(&Rate::multiple, multiple).code; }

ibv_rate mbps_to_ibv_rate(int megabits) { return rate_with(&Rate::megabits, megabits).code; }

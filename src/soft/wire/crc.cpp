#include "soft/wire/crc.hpp"

#include "os/cpu.hpp"

namespace ndverbs::soft {
namespace {

std::uint32_t times_power_of_x(std::uint32_t value, std::size_t power, std::uint32_t polynomial) {
  for (std::size_t i = 0; i < power; ++i) {
    value = (value >> 1U) ^ ((value & 1U) != 0 ? polynomial : 0);
  }
  return value;
}

FoldStep fold_step(std::size_t lanes, std::uint32_t polynomial) {
  constexpr std::uint32_t kOne = 0x80000000;
  const std::size_t bits = lanes * kFoldLane * 8;
  return {std::uint64_t{times_power_of_x(kOne, bits + 32, polynomial)} << 1U,
          std::uint64_t{times_power_of_x(kOne, bits - 32, polynomial)} << 1U};
}

FoldFunction* fastest_fold([[maybe_unused]] std::uint32_t polynomial) {
#ifdef NDVERBS_X86_64
  if (os::cpu_features().wide_carryless_multiply) {
    return polynomial == kCrc32cPolynomial ? fold_with_vpclmul_and_crc32 : fold_with_vpclmul;
  }
  if (os::cpu_features().carryless_multiply) return fold_with_pclmul;
#endif
  return nullptr;
}

}  // namespace

Crc::Crc(std::uint32_t reflected_polynomial)
    : factors_{fold_step(1, reflected_polynomial), fold_step(8, reflected_polynomial),
               fold_step(16, reflected_polynomial)},
      fold_(fastest_fold(reflected_polynomial)) {
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t value = byte;
    for (auto& table : tables_) {
      value = times_power_of_x(value, 8, reflected_polynomial);
      table[byte] = value;
    }
  }
}

std::uint32_t Crc::extend(std::uint32_t state, ConstBytes data) const {
  if (fold_ == nullptr || data.size() < kFoldMinimum) return extend_by_table(state, data);
  const std::size_t whole_lanes = data.size() - (data.size() % kFoldLane);
  std::array<std::byte, kFoldLane> rest{};
  fold_(factors_, state, data.data(), whole_lanes, rest.data());
  return extend_by_table(extend_by_table(0, rest), data.subspan(whole_lanes));
}

std::uint32_t Crc::extend_by_table(std::uint32_t state, ConstBytes data) const {
  const auto four_bytes = [this](std::uint32_t word, std::size_t table) {
    return tables_[table + 3][word & 0xffU] ^ tables_[table + 2][(word >> 8U) & 0xffU] ^
           tables_[table + 1][(word >> 16U) & 0xffU] ^ tables_[table][word >> 24U];
  };
  for (; data.size() >= 8; data = data.subspan(8)) {
    state =
        four_bytes(state ^ load_little32(data.data()), 4) ^ four_bytes(load_little32(&data[4]), 0);
  }
  if (data.size() >= 4) {
    state = four_bytes(state ^ load_little32(data.data()), 0);
    data = data.subspan(4);
  }
  for (const std::byte byte : data) {
    state = (state >> 8U) ^ tables_[0][(state ^ std::to_integer<std::uint32_t>(byte)) & 0xffU];
  }
  return state;
}

const Crc& crc32() {
  static const Crc crc(kCrc32Polynomial);
  return crc;
}

const Crc& crc32c() {
  static const Crc crc(kCrc32cPolynomial);
  return crc;
}

}  // namespace ndverbs::soft

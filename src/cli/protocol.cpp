#include "cli/protocol.hpp"

#include <algorithm>

namespace ndverbs::cli {
namespace {

constexpr std::string_view kMagic = "NDV1";
constexpr std::size_t kFieldsEnd = 29;
constexpr std::size_t kHelloSize = 55;

std::uint64_t big_endian_at(const Bytes& bytes, std::size_t offset) {
  return base::load_big<std::uint64_t>(std::as_bytes(std::span(bytes)).subspan(offset).data());
}

}  // namespace

void fill_pattern(std::span<std::uint8_t> bytes, std::uint64_t seed) {
  for (std::uint8_t& byte : bytes) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<std::uint8_t>('0' + (seed >> 58));
  }
}

Bytes Hello::encode() const {
  Bytes data(kMagic.begin(), kMagic.end());
  data.push_back(flag ? 1 : 0);
  for (const std::uint64_t number : {size, buffer.address, buffer.key})
    append_big_endian(data, number);
  data.resize(kHelloSize);
  fill_pattern(std::span(data).subspan(kFieldsEnd), 0);
  return data;
}

std::optional<Hello> Hello::decode(const Bytes& data) {
  if (data.size() < kFieldsEnd || !std::equal(kMagic.begin(), kMagic.end(), data.begin()))
    return std::nullopt;
  Hello hello{
      data[4] != 0, big_endian_at(data, 5), {big_endian_at(data, 13), big_endian_at(data, 21)}};
  hello.intact = hello.encode() == data;
  return hello;
}

}  // namespace ndverbs::cli

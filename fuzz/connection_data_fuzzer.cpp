// A peer's private data, as the provider strips its length and the command then reads it.
#include "cli/protocol.hpp"
#include "fabric/connection_data.hpp"
#include "target.hpp"

namespace ndverbs::fuzz {
namespace {

void run_connection_data(Input input) {
  const soft::ConstBytes bytes = input.bytes(SIZE_MAX);
  const core::Bytes frame(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  const core::Bytes data = fabric::unframed(frame);
  const cli::Bytes copy(data.begin(), data.end());
  check(data.size() <= fabric::kMaxConnectionData, "the data keeps to the limit");
  check(data.empty() || data.size() < frame.size(), "the data is no more than was sent");
  const fabric::FramedData again(copy.data(), copy.size());
  check(std::ranges::equal(fabric::unframed(again.bytes()), copy), "the data reads back");

  if (const auto hello = cli::Hello::decode(copy)) {
    const auto echoed = cli::Hello::decode(hello->encode());
    check(echoed && echoed->intact && echoed->size == hello->size &&
              echoed->buffer.address == hello->buffer.address,
          "a greeting reads back");
  }
}

std::vector<Data> connection_data_seeds() {
  const cli::Bytes hello = cli::Hello{true, 4096, {0x1000, 7}}.encode();
  std::vector<Data> seeds(2);
  append(seeds[0], std::as_bytes(fabric::FramedData(hello.data(), hello.size()).bytes()));
  append(seeds[1], {200, 1, 2, 3});
  return seeds;
}

const bool connection_data_added =
    add_target({"connection_data", run_connection_data, connection_data_seeds});

}  // namespace
}  // namespace ndverbs::fuzz

// What `serve` and its clients say to each other. It is all in the connection data: after that
// the server echoes each message, and its test buffer can be read and written.
//
//   bytes 0-3    "NDV1"
//   byte 4       request: 1 if the server is to send first. reply: 1 if the request came whole
//   bytes 5-12   the size of the buffers
//   bytes 13-28  reply: the test buffer's address and key
//   bytes 29-54  a pattern, so that the data is as long as it may be
//
// Numbers are big-endian.
#pragma once

#include "base/byte_order.hpp"
#include "cli/connection.hpp"

namespace ndverbs::cli {

struct Hello {
  bool flag = false;
  std::uint64_t size = 0;
  RemoteRegion buffer;
  bool intact = true;  // Set by decode(): whether the pattern arrived unchanged.

  Bytes encode() const;
  // Returns nothing if the data is not from this command.
  static std::optional<Hello> decode(const Bytes& data);
};

template <std::unsigned_integral T>
void append_big_endian(Bytes& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  base::store_big(std::as_writable_bytes(std::span(bytes).last(sizeof value)).data(), value);
}

// Fills with bytes that are printable, as rping needs, and differ for each seed and position.
void fill_pattern(std::span<std::uint8_t> bytes, std::uint64_t seed);

}  // namespace ndverbs::cli

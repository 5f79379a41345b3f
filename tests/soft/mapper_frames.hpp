// The port mapper's messages for 127.0.0.1, written out with no help from the code under test.
#pragma once

#include "soft/data.hpp"

namespace ndverbs::test {

// From port 0x1234 for port 0x5678. Linux leaves rubbish behind an IPv4 address.
inline Data mapper_request(std::string_view listener = "7f000001") {
  return hex("04 00 1234 5678 1234 0102030405060708  7f000001") + Data(12) + hex(listener) +
         pattern(12) + hex("7f000001") + Data(12);
}

inline Data mapper_accept() {
  return hex("14 00 0000 5678 1234 0102030405060708  7f000001") + Data(12) + hex("7f000001") +
         Data(12);
}

}  // namespace ndverbs::test

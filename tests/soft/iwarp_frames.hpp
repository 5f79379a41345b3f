// MPA frames and FPDUs written out from the RFCs' diagrams, with no help from the code under test.
#pragma once

#include "soft/data.hpp"

namespace ndverbs::test {

inline Data mpa_request(std::string_view rest) { return text("MPA ID Req Frame") + hex(rest); }
inline Data mpa_reply(std::string_view rest) { return text("MPA ID Rep Frame") + hex(rest); }

inline Data empty_write() { return hex("000e c140 00000001 0000000000000000  00000000"); }
inline Data empty_read() {
  return hex(
      "002e 4141 00000000 00000001 00000001 00000000"
      "00000001 0000000000000000 00000000 00000001 0000000000000000  00000000");
}
inline Data empty_response() { return hex("000e c142 00000001 0000000000000000  00000000"); }
// The first Send of a stream.
inline Data hello_send() {
  return hex("0017 4143 00000000 00000000 00000001 00000000") + text("hello") +
         hex("000000 00000000");
}

}  // namespace ndverbs::test

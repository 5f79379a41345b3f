// Literal bytes. The connect and accept data are those that stock ofi_rxm sent, and the packets
// follow the layouts in libfabric's ofi_proto.h and rxm.h.
#include "network.hpp"

namespace ndverbs::rdm {
namespace {

// Spaces are only for the reader.
std::string from_hex(std::string digits) {
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

TEST(Wire, ConnectionData) {
  EXPECT_EQ(text_of(ConnectData{.port = 20004, .receive_depth = 128, .process_id = 158}),
            from_hex("01020403 244e 01 00 00400000 80000000 00000000 9e000000"));
  EXPECT_EQ(text_of(ConnectData{.flow_control = FlowControl::kOff, .index = 5}),
            from_hex("01020403 0000 02 00 00400000 00000000 05000000 00000000"));
  EXPECT_EQ(text_of(AcceptData{.process_id = 152, .receive_depth = 128}),
            from_hex("00000000 98000000 80000000 01 000000"));
  EXPECT_EQ(text_of(RejectData{}), from_hex("01 01"));
  EXPECT_EQ(text_of(RejectData{.reason = RejectReason::kAlreadyConnected}), from_hex("01 02"));
}

TEST(Wire, PacketTypes) {
  using enum PacketType;
  EXPECT_EQ(text_of(std::array{kEager, kSegment, kRendezvous, kReadDone, kAtomic, kAtomicReply,
                               kCredit, kWriteReady, kWriteDone}),
            from_hex("00 01 02 03 04 05 06 07 08"));
}

class WirePackets : public testing::Test {
 protected:
  WirePackets() { link_.settle(); }

  const std::string& posted(std::size_t index) { return link_.a.posted.at(index).copy; }

  Node node_;
  Node peer_;
  Link link_{node_, peer_};
};

TEST_F(WirePackets, Eager) {
  RequestPtr request = node_.request(Operation::kTagged, node_.new_job("hi"));
  request->tag = 0x1122334455667788;
  request->data = 0xA1A2A3A4A5A6A7A8;
  node_.transmit(peer_, std::move(request));
  EXPECT_EQ(posted(0),
            from_hex("04 00 0000 00000000 0700000000000000 0100000000000000 0000000000000000"
                     "02 00 01 00 00000200 0200000000000000 a8a7a6a5a4a3a2a1 8877665544332211"
                     "6869"));
}

TEST_F(WirePackets, Segments) {
  node_.send(peer_, payload(kSegmentedSize));
  const char* const starts[]{
      "04 01 0040 00000000 0700000000000000 0100000000000000 0100000000000000",
      "04 01 0040 01000000 0700000000000000 0100000000000000 0200000000000000",
      "04 01 0500 02000000 0700000000000000 0100000000000000 0300000000000000"};
  for (std::size_t index = 0; index < std::size(starts); ++index) {
    EXPECT_EQ(posted(index).substr(0, 48),
              from_hex(starts[index]) + from_hex("02 00 01 00 00000000 0580000000000000"));
  }
}

TEST_F(WirePackets, RendezvousRequest) {
  const Job& send = node_.send(peer_, payload(kRendezvousSize));
  EXPECT_EQ(posted(0),
            from_hex("04 02 0000 00000000 0700000000000000 0100000000000000 0000000000000000"
                     "02 00 01 00 00000000 0100020000000000 0000000000000000 0000000000000000") +
                text_of(send.bytes.data()) + from_hex("0100020000000000 0100000000000000") +
                std::string(72, '\0') + from_hex("01 00000000000000"));
}

TEST_F(WirePackets, AtomicRequestAndReplies) {
  std::string memory = from_hex("01020304");
  const std::uint64_t address = node_.expose(memory).address;
  // It is a fetching sum of one 32-bit integer, first with the right key and then with a wrong one.
  for (const char* key : {"0100000000000000", "0200000000000000"}) {
    --link_.a.receives;
    link_.a.connection.on_packet(bytes_in(
        from_hex("04 04 0000 00000000 0700000000000000 2a00000000000000 0000000000000000"
                 "02 00 07 00 00000000 6400000000000000 0000000000000000 05 02 01 ffffffffff") +
        text_of(address) + from_hex("0100000000000000") + from_hex(key) + std::string(72, '?') +
        from_hex("10000000")));
  }
  EXPECT_EQ(memory, from_hex("11020304"));
  EXPECT_EQ(posted(0).substr(0, 24),
            from_hex("04 05 0000 00000000 0700000000000000 2a00000000000000"));
  EXPECT_EQ(posted(0).substr(64), from_hex("00000000 00000004 01020304"));
  EXPECT_EQ(posted(1).substr(64), from_hex("fffffff3 00000000"));
}

}  // namespace
}  // namespace ndverbs::rdm

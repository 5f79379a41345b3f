// Playing an iWARP peer byte by byte.
#pragma once

#include "soft/iwarp_frames.hpp"
#include "soft/nd/client.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {

inline void say(const TcpSocket& peer, const Data& bytes) {
  peer.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

inline void expect_to_hear(const TcpSocket& peer, const Data& bytes) {
  EXPECT_EQ(text(peer.read(bytes.size())), bytes);
}

inline void expect_close(const TcpSocket& peer) { EXPECT_EQ(peer.read(1), ""); }

inline TcpSocket caller_of(const Listening& listening) {
  return TcpSocket::connected_to(std::to_string(listening.address.port()));
}

// The peer asks as stock siw does, outside peer-to-peer mode.
inline void accept_caller(const TcpSocket& peer, const Listening& listening, End& end) {
  say(peer, mpa_request("1002 0004 0080 0080"));
  end.take_request(listening);
  end.begin_accept();
  EXPECT_OK(end.step.wait());
  end.watch_disconnect();
  expect_to_hear(peer, mpa_reply("1002 0004 0010 0010"));
}

}  // namespace ndverbs::test

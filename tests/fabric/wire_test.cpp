// What a peer that is not ours sees, and what it can do to us.
#include <gtest/gtest.h>

#include "fabric/fixture/iwarp_peer.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

TEST(Iwarp, ConnectionDataIsOneLengthByteAndThePayload) {
  for (const std::string& data : {std::string(), pattern(55)}) {
    const TcpSocket server = TcpSocket::listening();
    Side client(HostPort{"127.0.0.1", server.port()});
    client.connect(data);
    const IwarpPeer acceptor(server.accept());
    EXPECT_EQ(acceptor.read_mpa_frame(), with_length(data));
    acceptor.reply(with_length(data), true);
    const Event rejection = next_event(*client.eq);
    EXPECT_EQ(rejection.error, FI_ECONNREFUSED);
    EXPECT_EQ(rejection.data, data);

    const Listener listener;
    const IwarpPeer accepted(listener, with_length(data));
    Event request = listener.next_request();
    EXPECT_EQ(request.data, data);
    Side side(std::move(request.info));
    side.accept(data);
    EXPECT_EQ(accepted.read_mpa_frame(), with_length(data));

    const IwarpPeer rejected(listener, with_length(""));
    must(fi_reject(listener.pep.get(), listener.next_request().info->handle, data.data(),
                   data.size()));
    EXPECT_EQ(rejected.read_mpa_frame(), with_length(data));
  }
}

TEST(Iwarp, LengthByteIsTrustedOnlyAsFarAsTheDataGoes) {
  const Listener listener;
  const auto data_of = [&](const std::string& private_data) {
    const IwarpPeer peer(listener, private_data);
    return listener.next_request().data;
  };
  EXPECT_EQ(data_of(""), "");
  EXPECT_EQ(data_of(with_length("ab") + "padding"), "ab");
  // An adapter that pads adds zeros; nothing else may show.
  const std::string cut = data_of(
      "\xff"
      "ab");
  EXPECT_LE(cut.size(), 55U);
  EXPECT_EQ(cut.find_first_not_of('\0', 2), std::string::npos);
}

TEST(Iwarp, OneMessageIsOneSendWithNothingAdded) {
  const Listener listener;
  IwarpPeer peer(listener, with_length(""));
  Side server(listener.next_request().info);
  must(fi_enable(server.ep.get()));
  const Buffer& target = server.post_receive(5);
  server.accept();
  peer.read_mpa_frame();
  peer.send_message("hello");
  await_event(*server.eq, FI_CONNECTED);
  EXPECT_EQ(await_success(*server.rx).len, 5U);
  EXPECT_EQ(target.view(), "hello");

  Pieces source(*server.domain, pattern(401), {1, 300, 100});
  must(fi_sendv(server.ep.get(), source.iov(), source.descs(), source.count(), 0, nullptr));
  server.post_send("");
  for (const std::string& message : {pattern(401), std::string()}) {
    const IwarpPeer::Fpdu fpdu = peer.read_fpdu().value();
    EXPECT_EQ(fpdu.opcode, IwarpPeer::kSend);
    EXPECT_EQ(fpdu.payload, message);
  }
  EXPECT_FALSE(becomes_readable(peer.socket.handle(), kQuietMs));
}

// This needs a scripted peer, since two ends of our own would agree on any byte order.
TEST(Iwarp, KeysAreTheSteeringTagsOnTheWire) {
  const Listener listener(local_info(with_rma));
  IwarpPeer peer(listener, with_length(""));
  Side server(listener.next_request().info);
  must(fi_enable(server.ep.get()));
  server.post_receive(0);
  server.accept();
  peer.read_mpa_frame();
  Buffer& target = server.buffer(5, FI_REMOTE_WRITE);
  peer.write_to(target.remote(), "hello");
  peer.send_message("");
  await_event(*server.eq, FI_CONNECTED);
  await_success(*server.rx);
  EXPECT_EQ(target.view(), "hello");

  server.post_write("reply",
                    {0x1122334455667788, 5, 0xffffffff'0a0b0c0d});  // Linux drops the high half.
  EXPECT_EQ(peer.read_fpdu().value().target, "\x0a\x0b\x0c\x0d\x11\x22\x33\x44\x55\x66\x77\x88");
}

TEST(Iwarp, PeerThatServesNoReadsGetsNone) {
  const Listener listener(local_info(with_rma));
  IwarpPeer peer(listener, with_length(""), 0);
  Side server(listener.next_request().info);
  must(fi_enable(server.ep.get()));
  server.post_receive(0);
  server.accept();
  peer.read_mpa_frame();
  peer.send_message("");
  await_event(*server.eq, FI_CONNECTED);
  await_success(*server.rx);
  Buffer& bytes = server.buffer(8, FI_READ);
  const Log log([&] {
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_EQ(fi_read(server.ep.get(), bytes.data(), 8, bytes.desc(), 0, 0x1000, 1, nullptr),
                -FI_EOPNOTSUPP);
    }
  });
  EXPECT_EQ(log.lines_with({"limit of 0 RDMA reads"}).size(), 1U);
  server.post_send("still connected");
  EXPECT_EQ(peer.read_fpdu().value().payload, "still connected");
}

TEST(Iwarp, ServerThatNeverAnswersBlocksNoCall) {
  const TcpSocket server = TcpSocket::listening();
  Side client(HostPort{"127.0.0.1", server.port()});
  must(fi_enable(client.ep.get()));
  client.post_receive(8);
  client.connect();
  const IwarpPeer silent(server.accept());
  silent.read_mpa_frame();
  EXPECT_TRUE(stays_empty(*client.eq));
  client.ep.reset();
  expect_cancelled(*client.rx, 0, 1);
  EXPECT_FALSE(silent.read_fpdu()) << "the attempt must end on the wire too";
}

TEST(Iwarp, ServerOfAnotherProtocolFailsTheConnect) {
  const TcpSocket server = TcpSocket::listening();
  Side client(HostPort{"127.0.0.1", server.port()});
  client.connect();
  const TcpSocket web = server.accept();
  web.write("HTTP/1.1 400 Bad Request\r\n\r\n");
  EXPECT_NE(next_event(*client.eq).error, 0);
}

TEST(Iwarp, StrayConnectionsDoNotDisturbAListener) {
  const Listener listener;
  const TcpSocket silent = TcpSocket::connected_to(listener.address().port);
  TcpSocket::connected_to(listener.address().port)
      .write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  Side client(listener.address());
  Side server = establish(client, listener);
  expect_delivery(client, server);
  EXPECT_TRUE(stays_empty(*listener.eq));
}

}  // namespace
}  // namespace ndverbs::test

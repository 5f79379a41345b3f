#include "peer.h"

struct connection next_connection(const struct peer* peer) {
  if (!peer->server) {
    return open_connection(&peer->node, peer->node.info);
  }
  struct fi_info* request = wait_for_event(peer->node.requests, FI_CONNREQ).request;
  const struct connection connection = open_connection(&peer->node, request);
  fi_freeinfo(request);
  return connection;
}

void establish(const struct peer* peer, const struct connection* connection) {
  if (peer->server) {
    CHECK(fi_accept(connection->endpoint, NULL, 0));
  } else {
    CHECK(fi_connect(connection->endpoint, peer->node.info->dest_addr, NULL, 0));
  }
  wait_for_event(connection->events, FI_CONNECTED);
}

struct connection begin_greeting(const struct peer* peer) {
  const struct connection connection = next_connection(peer);
  post_receive(&connection, slice(&peer->incoming, 0, 0));
  return connection;
}

void swap_greetings(const struct peer* peer, const struct connection* connection) {
  if (peer->server) {
    finish_receive(connection, slice(&peer->incoming, 0, 0), 0);
    send_and_wait(connection, slice(&peer->outgoing, 0, 0), 0);
  } else {
    inject_empty(peer, connection);
    finish_receive(connection, slice(&peer->incoming, 0, 0), 0);
  }
}

void finish_greeting(const struct peer* peer, const struct connection* connection) {
  establish(peer, connection);
  swap_greetings(peer, connection);
}

void part(const struct peer* peer, struct connection* connection) {
  if (peer->server) {
    CHECK(fi_shutdown(connection->endpoint, 0));
  } else {
    wait_for_event(connection->events, FI_SHUTDOWN);
  }
  close_connection(connection);
}

struct vector slice(const struct buffer* buffer, size_t offset, size_t size) {
  struct buffer rest = *buffer;
  rest.bytes += offset;
  return cut(&rest, size, 1);
}

void post_receive(const struct connection* connection, struct vector message) {
  const struct iovec piece = message.pieces[0];
  CHECK(fi_recv(connection->endpoint, piece.iov_base, piece.iov_len, message.descriptors[0], 0,
                piece.iov_base));
}

void post_send(const struct connection* connection, struct vector message, size_t seed) {
  const struct iovec piece = message.pieces[0];
  fill(&message, seed);
  CHECK(fi_send(connection->endpoint, piece.iov_base, piece.iov_len, message.descriptors[0], 0,
                piece.iov_base));
}

void finish_receive(const struct connection* connection, struct vector message, size_t seed) {
  const struct fi_cq_data_entry entry = wait_for_completion(connection->receives);
  EXPECT(entry.op_context == message.pieces[0].iov_base);
  EXPECT(entry.len == message.pieces[0].iov_len);
  EXPECT(entry.flags == (FI_MSG | FI_RECV));
  verify(&message, seed);
}

void send_and_wait(const struct connection* connection, struct vector message, size_t seed) {
  post_send(connection, message, seed);
  EXPECT(wait_for_completion(connection->sends).op_context == message.pieces[0].iov_base);
}

void inject_empty(const struct peer* peer, const struct connection* connection) {
  CHECK(fi_inject(connection->endpoint, peer->outgoing.bytes, 0, 0));
}

struct fi_cq_err_entry wait_for_failure(struct fid_cq* completions) {
  struct fi_cq_data_entry entry;
  EXPECT(fi_cq_sread(completions, &entry, 1, NULL, kWaitMs) == -FI_EAVAIL);
  struct fi_cq_err_entry error = {0};
  EXPECT(fi_cq_readerr(completions, &error, 0) > 0);
  return error;
}

void expect_no_completion(struct fid_cq* completions) {
  struct fi_cq_data_entry entry;
  EXPECT(fi_cq_sread(completions, &entry, 1, NULL, kQuietMs) == -FI_EAGAIN);
}

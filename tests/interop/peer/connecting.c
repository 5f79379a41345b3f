#include <string.h>

#include "parts.h"

static const size_t kDataSizes[] = {0, 1, kMaxConnectionData};
enum { kRequestSeed = 1, kAcceptSeed, kRejectSeed };

static const void* make_data(const struct peer* peer, size_t size, size_t seed) {
  const struct vector data = slice(&peer->outgoing, 0, size);
  fill(&data, seed);
  return peer->outgoing.bytes;
}

static void expect_data(const struct peer* peer, const void* data, size_t size, size_t seed) {
  EXPECT(size == 0 || memcmp(data, make_data(peer, size, seed), size) == 0);
}

static struct connection request_with_data(const struct peer* peer, size_t size) {
  const struct connection connection = begin_greeting(peer);
  CHECK(fi_connect(connection.endpoint, peer->node.info->dest_addr,
                   make_data(peer, size, kRequestSeed), size));
  return connection;
}

static struct fi_info* wait_for_request(const struct peer* peer, size_t size) {
  const struct event event = wait_for_event(peer->node.requests, FI_CONNREQ);
  EXPECT(event.size == size);
  expect_data(peer, event.data, size, kRequestSeed);
  return event.request;
}

void exchange_connection_data(const struct peer* peer) {
  for (size_t i = 0; i < COUNT_OF(kDataSizes); ++i) {
    const size_t size = kDataSizes[i];
    struct connection connection;
    if (peer->server) {
      struct fi_info* request = wait_for_request(peer, size);
      connection = open_connection(&peer->node, request);
      fi_freeinfo(request);
      post_receive(&connection, slice(&peer->incoming, 0, 0));
      CHECK(fi_accept(connection.endpoint, make_data(peer, size, kAcceptSeed), size));
      wait_for_event(connection.events, FI_CONNECTED);
    } else {
      connection = request_with_data(peer, size);
      const struct event event = wait_for_event(connection.events, FI_CONNECTED);
      EXPECT(event.size == size);
      expect_data(peer, event.data, size, kAcceptSeed);
    }
    swap_greetings(peer, &connection);
    part(peer, &connection);
  }
}

static void expect_rejection(const struct peer* peer, size_t size) {
  struct connection connection = request_with_data(peer, size);
  uint32_t type = 0;
  struct fi_eq_cm_entry entry;
  EXPECT(fi_eq_sread(connection.events, &type, &entry, sizeof entry, kWaitMs, 0) == -FI_EAVAIL);
  struct fi_eq_err_entry error = {0};
  CHECK(fi_eq_readerr(connection.events, &error, 0));
  EXPECT(error.err == FI_ECONNREFUSED);
  EXPECT(error.err_data_size == size);
  expect_data(peer, error.err_data, size, kRejectSeed);
  close_connection(&connection);
}

void reject_with_data(const struct peer* peer) {
  for (size_t i = 0; i < COUNT_OF(kDataSizes); ++i) {
    const size_t size = kDataSizes[i];
    if (peer->server) {
      struct fi_info* request = wait_for_request(peer, size);
      CHECK(fi_reject(peer->node.listener, request->handle, make_data(peer, size, kRejectSeed),
                      size));
      fi_freeinfo(request);
    } else {
      expect_rejection(peer, size);
    }
  }
  /* Neither end is the worse for it. */
  struct connection connection = begin_greeting(peer);
  finish_greeting(peer, &connection);
  part(peer, &connection);
}

/* The client's greeting leaves as soon as it is connected, which is when siw can overlook it. */
void connect_many_times(const struct peer* peer) {
  for (int i = 0; i < 200; ++i) {
    struct connection connection = begin_greeting(peer);
    finish_greeting(peer, &connection);
    part(peer, &connection);
  }
}

/* iWARP forbids this, and a program must not need to know. */
void let_the_server_speak_first(const struct peer* peer) {
  enum { kShort = 40, kLong = 5000 };
  const struct buffer* buffer = peer->server ? &peer->outgoing : &peer->incoming;
  const struct vector injected = slice(buffer, 0, kShort);
  const struct vector sent = slice(buffer, kShort, kLong);

  struct connection connection = next_connection(peer);
  if (!peer->server) {
    post_receive(&connection, injected);
    post_receive(&connection, sent);
  }
  post_receive(&connection, slice(&peer->incoming, 0, 0));
  establish(peer, &connection);
  if (peer->server) {
    CHECK(fi_inject(connection.endpoint, make_data(peer, kShort, 1), kShort, 0));
    fill(&injected, 0); /* The buffer is ours again, however long the message is held. */
    send_and_wait(&connection, sent, 2);
  } else {
    finish_receive(&connection, injected, 1);
    finish_receive(&connection, sent, 2);
  }
  swap_greetings(peer, &connection);
  part(peer, &connection);
}

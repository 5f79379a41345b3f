#include <rdma/fi_rma.h>
#include <string.h>

#include "parts.h"

enum { kMargin = 13, kWindowSize = kBufferSize + (2 * kMargin), kBurst = 300 };
static const size_t kRmaSizes[] = {1, 7, 256, 1025, 4096, 65537, 1000003, kBufferSize};

/* A connection whose ends have each opened a window of memory to the other. */
struct session {
  const struct peer* peer;
  struct connection connection;
  struct buffer window;
  struct fi_rma_iov remote;
};

/* A key that reads the same from both ends would hide a mistake in byte order. */
static bool is_palindrome(uint64_t key) {
  return (uint8_t)key == (uint8_t)(key >> 24U) && (uint8_t)(key >> 8U) == (uint8_t)(key >> 16U);
}

static struct buffer open_window(const struct node* node) {
  const uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE;
  struct buffer window = open_buffer(node, kWindowSize, access);
  while (is_palindrome(fi_mr_key(window.region))) {
    struct buffer other = open_buffer(node, kWindowSize, access);
    close_buffer(&window);
    window = other;
  }
  const struct vector whole = slice(&window, 0, kWindowSize);
  fill(&whole, 0);
  return window;
}

/* The ends take turns, the client first. An empty message passes the turn. */
static void pass_turn(const struct session* session) {
  post_receive(&session->connection, slice(&session->peer->incoming, 0, 0));
  inject_empty(session->peer, &session->connection);
}

static void await_turn(const struct session* session) {
  finish_receive(&session->connection, slice(&session->peer->incoming, 0, 0), 0);
}

static struct session open_session(const struct peer* peer) {
  struct session session = {peer, begin_greeting(peer), open_window(&peer->node)};
  post_receive(&session.connection, slice(&peer->incoming, 0, sizeof session.remote));
  if (peer->server) {
    post_receive(&session.connection, slice(&peer->incoming, 0, 0));
  }
  finish_greeting(peer, &session.connection);

  const struct fi_rma_iov offer = {.addr = (uintptr_t)session.window.bytes + kMargin,
                                   .len = kBufferSize,
                                   .key = fi_mr_key(session.window.region)};
  CHECK(fi_inject(session.connection.endpoint, &offer, sizeof offer, 0));
  EXPECT(wait_for_completion(session.connection.receives).len == sizeof offer);
  memcpy(&session.remote, peer->incoming.bytes, sizeof offer);
  return session;
}

static ssize_t post_read(const struct session* session, size_t offset, size_t size) {
  const struct buffer* sink = &session->peer->incoming;
  return fi_read(session->connection.endpoint, sink->bytes + offset, size, sink->descriptor, 0,
                 session->remote.addr + offset, session->remote.key, NULL);
}

static void write_remote(const struct session* session, size_t size, size_t seed) {
  struct fid_ep* endpoint = session->connection.endpoint;
  const struct fi_rma_iov* remote = &session->remote;
  const bool inject = size < 8;
  struct vector source = cut(&session->peer->outgoing, size, inject ? 1 : 3);
  fill(&source, seed);
  if (inject) {
    CHECK(fi_inject_write(endpoint, source.pieces[0].iov_base, size, 0, remote->addr, remote->key));
  } else {
    CHECK(fi_writev(endpoint, source.pieces, source.descriptors, source.count, 0, remote->addr,
                    remote->key, NULL));
    EXPECT(wait_for_completion(session->connection.sends).flags == (FI_RMA | FI_WRITE));
  }
}

/* Several reads at once. kBurst is more than any adapter lets be in flight. */
static void read_remote(const struct session* session, size_t size, size_t reads, size_t seed) {
  for (size_t i = 0; i < reads; ++i) {
    const size_t start = size * i / reads;
    CHECK(post_read(session, start, (size * (i + 1) / reads) - start));
  }
  for (size_t i = 0; i < reads; ++i) {
    EXPECT(wait_for_completion(session->connection.sends).flags == (FI_RMA | FI_READ));
  }
  const struct vector sink = slice(&session->peer->incoming, 0, size);
  verify(&sink, seed);
}

static void act_as_initiator(const struct session* session, size_t sizes) {
  for (size_t i = 0; i < sizes; ++i) {
    const size_t size = kRmaSizes[i];
    pass_turn(session);
    await_turn(session);
    write_remote(session, size, size);
    pass_turn(session);
    await_turn(session);
    read_remote(session, size, size == 65537 ? kBurst : 1, size + 1);
  }
}

static void act_as_target(const struct session* session, size_t sizes) {
  for (size_t i = 0; i < sizes; ++i) {
    const size_t size = kRmaSizes[i];
    const struct vector before = slice(&session->window, 0, kMargin);
    const struct vector inside = slice(&session->window, kMargin, size);
    const struct vector after = slice(&session->window, kMargin + size, kMargin);
    await_turn(session);
    fill(&after, 0);
    pass_turn(session);
    await_turn(session); /* A send does not overtake the write before it. */
    verify(&before, 0);
    verify(&inside, size);
    verify(&after, 0);
    fill(&inside, size + 1);
    pass_turn(session);
  }
}

static void take_both_parts(const struct peer* peer, size_t sizes) {
  struct session session = open_session(peer);
  if (peer->server) {
    act_as_target(&session, sizes);
    await_turn(&session);
    act_as_initiator(&session, sizes);
  } else {
    act_as_initiator(&session, sizes);
    pass_turn(&session);
    act_as_target(&session, sizes);
  }
  part(peer, &session.connection);
  close_buffer(&session.window);
}

void read_and_write(const struct peer* peer) { take_both_parts(peer, COUNT_OF(kRmaSizes)); }

void read_and_write_a_little(const struct peer* peer) { take_both_parts(peer, 5); }

/* Each way to send an immediate. Each has other bytes, to show a mistake in their order. */
enum { kSendData, kInjectData, kWriteData, kInjectWriteData, kWays };
static const size_t kImmediateSizes[kWays] = {70000, 0, 5000, 8};
static const uint32_t kImmediate = 0x8192A3B4;

static void send_immediates(const struct session* session) {
  struct fid_ep* endpoint = session->connection.endpoint;
  const struct buffer* source = &session->peer->outgoing;
  const struct fi_rma_iov* remote = &session->remote;
  for (size_t way = 0; way < kWays; ++way) {
    const size_t size = kImmediateSizes[way];
    const uint64_t data = kImmediate + way;
    const struct vector message = slice(source, 0, size);
    fill(&message, way + 1);
    if (way == kSendData) {
      CHECK(fi_senddata(endpoint, source->bytes, size, source->descriptor, data, 0, NULL));
    } else if (way == kInjectData) {
      CHECK(fi_injectdata(endpoint, source->bytes, size, data, 0));
    } else if (way == kWriteData) {
      CHECK(fi_writedata(endpoint, source->bytes, size, source->descriptor, data, 0, remote->addr,
                         remote->key, NULL));
    } else {
      CHECK(fi_inject_writedata(endpoint, source->bytes, size, data, 0, remote->addr, remote->key));
    }
    if (way == kSendData || way == kWriteData) {
      wait_for_completion(session->connection.sends);
    }
    await_turn(session);
    post_receive(&session->connection, slice(&session->peer->incoming, 0, 0));
  }
}

static void receive_immediates(const struct session* session) {
  for (size_t way = 0; way < kWays; ++way) {
    const size_t size = kImmediateSizes[way];
    const bool written = way >= kWriteData;
    const struct fi_cq_data_entry entry = wait_for_completion(session->connection.receives);
    EXPECT(entry.flags ==
           (FI_REMOTE_CQ_DATA | (written ? FI_RMA | FI_REMOTE_WRITE : FI_MSG | FI_RECV)));
    EXPECT(entry.data == kImmediate + way);
    EXPECT(entry.len == size);
    EXPECT(entry.op_context == session->peer->incoming.bytes); /* A write uses a receive too. */
    const struct vector message =
        written ? slice(&session->window, kMargin, size) : slice(&session->peer->incoming, 0, size);
    verify(&message, way + 1);
    pass_turn(session);
  }
}

void exchange_immediates(const struct peer* peer) {
  EXPECT(peer->node.info->domain_attr->cq_data_size == 4);
  for (int round = 0; round < 2; ++round) {
    const bool sending = peer->server == (round == 1);
    struct session session = open_session(peer);
    /* The receiver gives the sender the turn, with room for the first message. */
    if (sending) {
      if (!peer->server) {
        pass_turn(&session);
      }
      await_turn(&session);
      post_receive(&session.connection, slice(&peer->incoming, 0, 0));
      send_immediates(&session);
    } else {
      if (peer->server) {
        await_turn(&session);
      }
      post_receive(&session.connection, slice(&peer->incoming, 0, kImmediateSizes[kSendData]));
      inject_empty(peer, &session.connection);
      receive_immediates(&session);
    }
    /* The sender has heard the last word. */
    if (!sending) {
      wait_for_event(session.connection.events, FI_SHUTDOWN);
    }
    close_connection(&session.connection);
    close_buffer(&session.window);
  }
}

/* Waits until both ends are done with the keys' exchange, and leaves the turn with the client. */
static void settle(const struct session* session) {
  if (session->peer->server) {
    await_turn(session);
    pass_turn(session);
  } else {
    pass_turn(session);
    await_turn(session);
  }
}

void write_with_a_wrong_key(const struct peer* peer) {
  struct session session = open_session(peer);
  settle(&session);
  const struct connection* connection = &session.connection;
  CHECK(fi_write(connection->endpoint, peer->outgoing.bytes, 1000, peer->outgoing.descriptor, 0,
                 session.remote.addr, session.remote.key ^ 1U, NULL));
  /* On iWARP a write is complete once it has left, and only the end of the connection tells. */
  struct fi_cq_data_entry entry;
  const ssize_t result = fi_cq_sread(connection->sends, &entry, 1, NULL, kWaitMs);
  if (result != -FI_EAVAIL) {
    EXPECT(result == 1 && peer->node.info->ep_attr->protocol == FI_PROTO_IWARP);
    wait_for_event(connection->events, FI_SHUTDOWN);
  }
  close_connection(&session.connection);
  close_buffer(&session.window);
}

void suffer_a_wrong_key(const struct peer* peer) {
  struct session session = open_session(peer);
  settle(&session);
  wait_for_event(session.connection.events, FI_SHUTDOWN);
  const struct vector whole = slice(&session.window, 0, kWindowSize);
  verify(&whole, 0);
  close_connection(&session.connection);
  close_buffer(&session.window);
}

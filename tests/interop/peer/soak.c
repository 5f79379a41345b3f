/* Connection after connection of mixed, checked traffic. The client decides how much. */
#include <rdma/fi_rma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "parts.h"

enum { kLargestSoaked = 256 * 1024 };

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

static long setting(const char* name) {
  const char* text = getenv(name);
  return text != NULL ? strtol(text, NULL, 10) : 1;
}

/* From 1 byte up, with each order of magnitude as likely as the next. */
static size_t size_for(uint32_t seed) {
  const uint32_t mixed = seed * 2654435761U;
  return 1 + ((mixed >> 8U) % (kLargestSoaked >> (seed % 17)));
}

/* A message that the server returns, and a write that is read back. Gives the bytes moved. */
static size_t exercise(const struct peer* peer, const struct connection* connection,
                       struct fi_rma_iov remote, uint32_t seed) {
  const size_t size = size_for(seed);
  const struct vector outgoing = slice(&peer->outgoing, 0, size);
  const struct vector incoming = slice(&peer->incoming, 0, size);
  post_receive(connection, incoming);
  send_and_wait(connection, outgoing, seed);
  finish_receive(connection, incoming, seed);

  fill(&outgoing, ~seed);
  CHECK(fi_write(connection->endpoint, peer->outgoing.bytes, size, peer->outgoing.descriptor, 0,
                 remote.addr, remote.key, NULL));
  CHECK(fi_read(connection->endpoint, peer->incoming.bytes, size, peer->incoming.descriptor, 0,
                remote.addr, remote.key, NULL));
  wait_for_completion(connection->sends);
  wait_for_completion(connection->sends);
  verify(&incoming, ~seed);
  return 4 * size;
}

/* Each connection lasts for its share of the time. The last says so in its connection data. */
static void call_again_and_again(const struct peer* peer) {
  const long connections = setting("SOAK_CONNECTIONS");
  const double share = (double)setting("SOAK_SECONDS") / (double)connections;
  const double start = seconds_now();
  uint32_t rounds = 0;
  double bytes = 0;
  for (long count = 1; count <= connections; ++count) {
    struct connection connection = next_connection(peer);
    const uint8_t last = count == connections;
    CHECK(fi_connect(connection.endpoint, peer->node.info->dest_addr, &last, sizeof last));
    struct fi_rma_iov remote;
    memcpy(&remote, wait_for_event(connection.events, FI_CONNECTED).data, sizeof remote);
    do {
      bytes += (double)exercise(peer, &connection, remote, ++rounds);
    } while (seconds_now() < start + (share * (double)count));
    inject_empty(peer, &connection);
    part(peer, &connection);
  }
  printf("soaked: %ld connections, %u rounds, %.0f MiB, %.0f s\n", connections, (unsigned)rounds,
         bytes / (1024 * 1024), seconds_now() - start);
}

/* Returns messages until an empty one comes. Two buffers take turns, so a receive always waits. */
static void echo(const struct connection* connection, const struct buffer* buffer) {
  for (;;) {
    const struct fi_cq_data_entry entry = wait_for_completion(connection->receives);
    if (entry.len == 0) {
      return;
    }
    CHECK(fi_send(connection->endpoint, entry.op_context, entry.len, buffer->descriptor, 0, NULL));
    wait_for_completion(connection->sends);
    post_receive(connection,
                 slice(buffer, (uint8_t*)entry.op_context - buffer->bytes, kLargestSoaked));
  }
}

static void answer_until_the_last(const struct peer* peer) {
  const uint64_t access = FI_SEND | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE;
  for (bool last = false; !last;) {
    const struct event request = wait_for_event(peer->node.requests, FI_CONNREQ);
    last = request.data[0] != 0;
    struct connection connection = open_connection(&peer->node, request.request);
    fi_freeinfo(request.request);
    struct buffer buffer = open_buffer(&peer->node, 3 * kLargestSoaked, access);
    post_receive(&connection, slice(&buffer, kLargestSoaked, kLargestSoaked));
    post_receive(&connection, slice(&buffer, 2 * kLargestSoaked, kLargestSoaked));
    const struct fi_rma_iov offer = {.addr = (uintptr_t)buffer.bytes,
                                     .key = fi_mr_key(buffer.region)};
    CHECK(fi_accept(connection.endpoint, &offer, sizeof offer));
    wait_for_event(connection.events, FI_CONNECTED);
    echo(&connection, &buffer);
    part(peer, &connection);
    close_buffer(&buffer);
  }
}

void soak(const struct peer* peer) {
  (peer->server ? answer_until_the_last : call_again_and_again)(peer);
}

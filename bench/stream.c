/* Streams messages, writes or reads from a client to a server, and prints how many a second. */
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "connection.h"
#include "polling.h"
#include "stopwatch.h"

enum operation { kSend, kSendMore, kWrite, kRead, kOperations };
static const char* const kOperationNames[kOperations] = {"send", "more", "write", "read"};

struct stream {
  enum operation operation;
  size_t size;
  size_t window; /* operations in flight */
  size_t count;
  struct connection connection;
  struct buffer buffer;
  struct fi_rma_iov remote;
};

static void post_receive(const struct stream* stream) {
  CHECK(fi_recv(stream->connection.endpoint, stream->buffer.bytes, stream->size,
                stream->buffer.descriptor, 0, NULL));
}

static void send_empty(const struct stream* stream) {
  CHECK(fi_send(stream->connection.endpoint, stream->buffer.bytes, 0, stream->buffer.descriptor, 0,
                NULL));
  spin_for_completion(stream->connection.sends);
}

static ssize_t post(const struct stream* stream, bool more_follow) {
  struct fid_ep* endpoint = stream->connection.endpoint;
  void* bytes = stream->buffer.bytes;
  void* descriptor = stream->buffer.descriptor;
  const struct fi_rma_iov* remote = &stream->remote;
  switch (stream->operation) {
    case kSendMore: {
      const struct iovec piece = {bytes, stream->size};
      const struct fi_msg message = {.msg_iov = &piece, .desc = &descriptor, .iov_count = 1};
      return fi_sendmsg(endpoint, &message, FI_COMPLETION | (more_follow ? FI_MORE : 0));
    }
    case kWrite:
      return fi_write(endpoint, bytes, stream->size, descriptor, 0, remote->addr, remote->key,
                      NULL);
    case kRead:
      return fi_read(endpoint, bytes, stream->size, descriptor, 0, remote->addr, remote->key, NULL);
    default: return fi_send(endpoint, bytes, stream->size, descriptor, 0, NULL);
  }
}

/* The clock stops when the server has answered a last, empty message, so all data has arrived. */
static void run_client(const struct node* node, struct stream* stream) {
  struct connection* connection = &stream->connection;
  *connection = open_connection(node, node->info);
  post_receive(stream);
  CHECK(fi_connect(connection->endpoint, node->info->dest_addr, NULL, 0));
  memcpy(&stream->remote, wait_for_event(connection->events, FI_CONNECTED).data,
         sizeof stream->remote);

  const double start = seconds();
  for (size_t posted = 0, done = 0; done < stream->count;) {
    const size_t end =
        done + stream->window < stream->count ? done + stream->window : stream->count;
    for (; posted < end; ++posted) {
      CHECK(post(stream, posted + 1 < end));
    }
    done += poll_completions(connection->sends, kBatch);
  }
  send_empty(stream);
  spin_for_completion(connection->receives);
  print_rate(stream->count, start);
}

static void run_server(const struct node* node, struct stream* stream) {
  struct connection* connection = &stream->connection;
  struct fi_info* request = wait_for_event(node->requests, FI_CONNREQ).request;
  *connection = open_connection(node, request);
  const size_t depth = request->rx_attr->size;
  fi_freeinfo(request);
  for (size_t i = 0; i < depth; ++i) {
    post_receive(stream);
  }
  const struct fi_rma_iov offer = {.addr = (uintptr_t)stream->buffer.bytes,
                                   .key = fi_mr_key(stream->buffer.region)};
  CHECK(fi_accept(connection->endpoint, &offer, sizeof offer));
  wait_for_event(connection->events, FI_CONNECTED);

  for (size_t expected = (stream->operation <= kSendMore ? stream->count : 0) + 1; expected > 0;) {
    for (size_t arrived = poll_completions(connection->receives, kBatch); arrived > 0; --arrived) {
      post_receive(stream);
      --expected;
    }
  }
  send_empty(stream);
}

static enum operation find_operation(const char* name) {
  for (enum operation operation = 0; operation < kOperations; ++operation) {
    if (strcmp(name, kOperationNames[operation]) == 0) {
      return operation;
    }
  }
  fail("no such operation");
}

int main(int argc, char** argv) {
  if (argc != 9) {
    fail("usage: bench_stream server|client ADDRESS PORT PROVIDER OPERATION SIZE WINDOW COUNT");
  }
  const bool server = strcmp(argv[1], "server") == 0;
  struct stream stream = {.operation = find_operation(argv[5]),
                          .size = strtoul(argv[6], NULL, 10),
                          .window = strtoul(argv[7], NULL, 10),
                          .count = strtoul(argv[8], NULL, 10)};
  struct node node = open_node(argv[4], FI_MSG | FI_RMA, argv[2], argv[3], server);
  const uint64_t access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
  stream.buffer = open_buffer(&node, stream.size, access);
  /* Untouched pages all share one page of zeros, which would flatter the cache. */
  memset(stream.buffer.bytes, 1, stream.size);

  if (server) {
    run_server(&node, &stream);
  } else {
    run_client(&node, &stream);
    wait_for_event(stream.connection.events, FI_SHUTDOWN);
  }

  close_connection(&stream.connection);
  close_buffer(&stream.buffer);
  close_node(&node);
  return EXIT_SUCCESS;
}

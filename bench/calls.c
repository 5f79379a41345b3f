/* Messages between two endpoints of one thread, so that no poll is wasted on waiting for another.
 * windows.py counts the system calls between its two lines of output. */
#include <stdlib.h>

#include "buffer.h"
#include "connection.h"
#include "polling.h"
#include "stopwatch.h"

enum { kMessageSize = 64 };

int main(int argc, char** argv) {
  if (argc != 4) {
    fail("usage: bench_calls PORT BURST COUNT");
  }
  const size_t burst = strtoul(argv[2], NULL, 10);
  const size_t count = strtoul(argv[3], NULL, 10);
  struct node node = open_node("ndverbs", FI_MSG, "127.0.0.1", argv[1], true);
  struct buffer buffer = open_buffer(&node, kMessageSize, FI_SEND | FI_RECV);
  struct node caller = open_node("ndverbs", FI_MSG, "127.0.0.1", argv[1], false);
  struct connection sender = open_connection(&node, caller.info);
  CHECK(fi_connect(sender.endpoint, caller.info->dest_addr, NULL, 0));
  struct connection receiver =
      open_connection(&node, wait_for_event(node.requests, FI_CONNREQ).request);
  CHECK(fi_accept(receiver.endpoint, NULL, 0));
  wait_for_event(sender.events, FI_CONNECTED);

  const struct iovec piece = {buffer.bytes, kMessageSize};
  const struct fi_msg message = {.msg_iov = &piece, .desc = &buffer.descriptor, .iov_count = 1};
  mark("counting");
  for (size_t sent = 0; sent < count; sent += burst) {
    for (size_t i = 1; i <= burst; ++i) {
      CHECK(fi_recvmsg(receiver.endpoint, &message, 0));
      CHECK(fi_sendmsg(sender.endpoint, &message, i < burst ? FI_MORE : 0));
    }
    for (size_t i = 0; i < burst; ++i) {
      spin_for_completion(sender.sends);
      spin_for_completion(receiver.receives);
    }
  }
  mark("counted");
  close_connection(&receiver);
  close_connection(&sender);
  return EXIT_SUCCESS;
}

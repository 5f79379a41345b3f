#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parts.h"

#define PART(function) {#function, function}

static const struct part {
  const char* name;
  void (*play)(const struct peer* peer);
} kParts[] = {
    PART(exchange_connection_data),
    PART(reject_with_data),
    PART(connect_many_times),
    PART(send_too_much),
    PART(suffer_overrun),
    PART(send_and_close),
    PART(send_and_linger),
    PART(suffer_hang_up),
    PART(send_early),
    PART(receive_late),
    PART(let_the_server_speak_first),
    PART(send_with_a_level),
    PART(answer_each_message),
    PART(exchange_256_mib),
    PART(soak),
    PART(read_and_write),
    PART(read_and_write_a_little),
    PART(exchange_immediates),
    PART(write_with_a_wrong_key),
    PART(suffer_a_wrong_key),
};

static const struct part* find_part(const char* name) {
  for (size_t i = 0; i < COUNT_OF(kParts); ++i) {
    if (strcmp(kParts[i].name, name) == 0) {
      return &kParts[i];
    }
  }
  fail("no such part; parts.h lists them");
}

int main(int argc, char** argv) {
  if (argc != 6) {
    fail("usage: interop_peer server|client SERVER-ADDRESS PORT PROVIDER PART");
  }
  const struct part* chosen = find_part(argv[5]);
  struct peer peer = {.server = strcmp(argv[1], "server") == 0};
  peer.node = open_node(argv[4], FI_MSG | FI_RMA, argv[2], argv[3], peer.server);
  peer.incoming = open_buffer(&peer.node, kBufferSize, FI_RECV | FI_READ);
  peer.outgoing = open_buffer(&peer.node, kBufferSize, FI_SEND | FI_WRITE);

  chosen->play(&peer);

  close_buffer(&peer.outgoing);
  close_buffer(&peer.incoming);
  close_node(&peer.node);
  printf("done: %s\n", chosen->name);
  return EXIT_SUCCESS;
}

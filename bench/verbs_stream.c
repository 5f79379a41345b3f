/* Streams Sends from a client to a server with verbs, and prints how many a second. The queue pair
 * is connected by rdma_cm or by hand; all else is the same. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "hand.h"
#include "stopwatch.h"

struct stream {
  struct link link;
  struct ibv_qp* pair;
  struct ibv_sge buffer;
  size_t window; /* messages in flight */
  size_t count;
};

/* Gives the link room for the window, and returns the shape of its new queue pair. */
static struct ibv_qp_init_attr deepen(struct link* link, uint32_t window) {
  rdma_destroy_qp(link->id);
  REQUIRE((errno = ibv_resize_cq(link->sends, (int)window)) == 0);
  REQUIRE((errno = ibv_resize_cq(link->receives, (int)(2 * window))) == 0);
  struct ibv_qp_init_attr shape = {
      .send_cq = link->sends,
      .recv_cq = link->receives,
      .cap = {.max_send_wr = window,
              .max_recv_wr = 2 * window,
              .max_send_sge = 1,
              .max_recv_sge = 1},
      .qp_type = IBV_QPT_RC,
  };
  REQUIRE(rdma_create_qp(link->id, link->domain, &shape) == 0);
  return shape;
}

static void receive_all(struct stream* stream) {
  struct ibv_recv_wr request = {.sg_list = &stream->buffer, .num_sge = 1};
  struct ibv_recv_wr* bad = NULL;
  size_t posted = 0;
  for (size_t done = 0; done < stream->count; ++done) {
    for (; posted < stream->count && posted < done + (2 * stream->window); ++posted) {
      REQUIRE((errno = ibv_post_recv(stream->pair, &request, &bad)) == 0);
    }
    await_completion(stream->link.receives);
  }
}

static void send_all(struct stream* stream) {
  struct ibv_send_wr request = {.sg_list = &stream->buffer,
                                .num_sge = 1,
                                .opcode = IBV_WR_SEND,
                                .send_flags = IBV_SEND_SIGNALED};
  struct ibv_send_wr* bad = NULL;
  size_t posted = 0;
  const double start = seconds();
  for (size_t done = 0; done < stream->count; ++done) {
    for (; posted < stream->count && posted < done + stream->window; ++posted) {
      REQUIRE((errno = ibv_post_send(stream->pair, &request, &bad)) == 0);
    }
    await_completion(stream->link.sends);
  }
  print_rate(stream->count, start);
}

int main(int argc, char** argv) {
  if (argc != 8) {
    die("usage: bench_verbs_stream server|client ADDRESS PORT cm|hand SIZE WINDOW COUNT");
  }
  const bool by_hand = strcmp(argv[4], "hand") == 0;
  const size_t size = strtoul(argv[5], NULL, 10);
  struct stream stream = {
      .link = open_link(argv[2], argv[3], strcmp(argv[1], "server") == 0, false),
      .window = strtoul(argv[6], NULL, 10),
      .count = strtoul(argv[7], NULL, 10),
  };
  struct link* link = &stream.link;
  struct ibv_qp_init_attr shape = deepen(link, stream.window);
  establish_link(link);
  stream.pair = by_hand ? ibv_create_qp(link->domain, &shape) : link->id->qp;
  void* bytes = malloc(size);
  REQUIRE(stream.pair != NULL && bytes != NULL);
  memset(bytes, 1, size);
  struct ibv_mr* region = ibv_reg_mr(link->domain, bytes, size, IBV_ACCESS_LOCAL_WRITE);
  REQUIRE(region != NULL);
  stream.buffer = (struct ibv_sge){(uintptr_t)bytes, size, region->lkey};
  if (by_hand) {
    connect_by_hand(link, stream.pair);
  }

  meet(link);
  (is_server(link) ? receive_all : send_all)(&stream);
  meet(link);

  REQUIRE(!by_hand || (errno = ibv_destroy_qp(stream.pair)) == 0);
  REQUIRE((errno = ibv_dereg_mr(region)) == 0);
  free(bytes);
  end_link(link);
  return EXIT_SUCCESS;
}

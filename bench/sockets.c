/* Plain busy-polled sockets with no protocol above them: the limit for a software adapter. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): glibc's name */

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "connection.h"
#include "stopwatch.h"

/* A RoCE packet on a link with MTU 1500: 1,024 bytes of payload, a header and a checksum. */
enum { kPayload = 1024, kDatagram = kPayload + 16, kBurst = 60, kWindow = 4 * kBurst };

enum { kPage = 4096 };

struct job {
  bool server;
  struct sockaddr_in address;
  size_t size;
  size_t count;
  char* bytes;
};

/* The result of a socket call, with "try again" as 0. */
static size_t progress(ssize_t result) {
  if (result < 0 && errno != EAGAIN) {
    fail(strerror(errno));
  }
  return result < 0 ? 0 : (size_t)result;
}

static int open_socket(const struct job* job, int type) {
  const struct sockaddr* address = (const struct sockaddr*)&job->address;
  const int link = (int)progress(socket(AF_INET, type, 0));
  progress((job->server ? bind : connect)(link, address, sizeof job->address));
  if (job->server) {
    progress(type == SOCK_STREAM ? listen(link, 1) : 0);
    puts("listening");
    fflush(stdout);
  }
  return link;
}

static void transfer(int link, bool sending, char* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    done += progress(sending ? send(link, bytes + done, size - done, MSG_DONTWAIT)
                             : recv(link, bytes + done, size - done, MSG_DONTWAIT));
  }
}

/* Adds only the steps that ofi_rxm's protocol asks of every implementation on RDMA. A short message
 * is copied into and out of packets. A long one is announced, asked for, and acknowledged. */
static void transfer_as_rxm(int link, bool sending, char* bytes, size_t size) {
  enum { kSegmentedLimit = 128 * 1024, kHeader = 64 };
  static alignas(kPage) char packets[kSegmentedLimit];
  if (size > kSegmentedLimit) {
    transfer(link, sending, packets, kHeader);
    transfer(link, !sending, packets, kHeader);
    transfer(link, sending, bytes, size);
    transfer(link, !sending, packets, kHeader);
  } else if (sending) {
    transfer(link, true, memcpy(packets, bytes, size), size);
  } else {
    transfer(link, false, packets, size);
    memcpy(bytes, packets, size);
  }
}

static void ping_pong_over_tcp(const struct job* job, bool as_rxm) {
  int link = open_socket(job, SOCK_STREAM);
  if (job->server) {
    link = (int)progress(accept(link, NULL, NULL));
  }
  const int on = 1;
  progress(setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  /* Separate memory for each direction, as fi_pingpong has. */
  char* const incoming = job->bytes + job->size;

  const double start = seconds();
  for (size_t turn = 0; turn < 2 * job->count; ++turn) {
    const bool sending = turn % 2 == job->server;
    (as_rxm ? transfer_as_rxm : transfer)(link, sending, sending ? job->bytes : incoming,
                                          job->size);
  }
  print_rate(2 * job->count, start);
}

/* The next stretch of the message, so that all of it passes through the cache. */
static char* stretch(const struct job* job, size_t packet) {
  return job->bytes + (packet * kPayload % job->size);
}

/* Each call carries a burst, by segmentation and receive offload, as in softnd. The server returns
 * its count after each burst, which keeps the client from overflowing it. */
static void stream_over_udp(const struct job* job) {
  const int link = open_socket(job, SOCK_DGRAM);
  const int room = 1 << 21;
  const int on = 1;
  const int segment = kDatagram;
  progress(setsockopt(link, SOL_SOCKET, SO_RCVBUF, &room, sizeof room));
  progress(setsockopt(link, IPPROTO_UDP, UDP_GRO, &on, sizeof on));
  progress(setsockopt(link, IPPROTO_UDP, UDP_SEGMENT, &segment, sizeof segment));
  if (job->server) {
    struct sockaddr_in client;
    socklen_t length = sizeof client;
    progress(recvfrom(link, NULL, 0, MSG_PEEK, (struct sockaddr*)&client, &length));
    progress(connect(link, (struct sockaddr*)&client, length));
  }
  const size_t packets = job->count * job->size / kPayload / kBurst * kBurst;
  const size_t burst = (size_t)kBurst * kDatagram;

  const double start = seconds();
  for (size_t done = 0, confirmed = 0; confirmed < packets;) {
    if (job->server) {
      done += progress(recv(link, stretch(job, done), burst, MSG_DONTWAIT)) / kDatagram;
      if (done >= confirmed + kBurst) {
        confirmed += kBurst;
        progress(send(link, &confirmed, sizeof confirmed, 0));
      }
    } else if (done < packets && done < confirmed + kWindow) {
      done += progress(send(link, stretch(job, done), burst, 0)) / kDatagram;
    } else {
      /* Receive offload may join several counts, of which the last is the newest. */
      size_t counts[kWindow / kBurst];
      const size_t taken =
          progress(recv(link, counts, sizeof counts, MSG_DONTWAIT)) / sizeof *counts;
      confirmed = taken == 0 ? confirmed : counts[taken - 1];
    }
  }
  print_rate(job->count, start);
}

int main(int argc, char** argv) {
  struct job job = {.address.sin_family = AF_INET};
  if (argc != 7 || inet_pton(AF_INET, argv[2], &job.address.sin_addr) != 1) {
    fail("usage: bench_sockets server|client ADDRESS PORT tcp|rxm|udp SIZE COUNT");
  }
  job.server = strcmp(argv[1], "server") == 0;
  job.address.sin_port = htons((uint16_t)strtoul(argv[3], NULL, 10));
  job.size = strtoul(argv[5], NULL, 10);
  job.count = strtoul(argv[6], NULL, 10);
  /* On a page boundary: some processors copy several times more slowly from just beside one. */
  const size_t room = ((2 * job.size) + ((size_t)kBurst * kDatagram) + kPage) / kPage * kPage;
  job.bytes = aligned_alloc(kPage, room);
  if (job.bytes == NULL) {
    fail("out of memory");
  }
  memset(job.bytes, 1, room);

  if (strcmp(argv[4], "udp") == 0) {
    stream_over_udp(&job);
  } else {
    ping_pong_over_tcp(&job, strcmp(argv[4], "rxm") == 0);
  }
  free(job.bytes);
  return EXIT_SUCCESS;
}

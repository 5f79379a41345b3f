/* One end of a pair of FI_EP_RDM endpoints. Any failure ends the program. */
#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "buffer.h"
#include "connection.h"

enum {
  kEagerLimit = 16384,
  kSegmentedLimit = 8 * kEagerLimit,
  kWindowSize = 2 * 1024 * 1024,
  kLongestName = 64,
};

/* Its address is the context of one request. */
struct request {
  bool is_done;
  int error;
  struct fi_cq_tagged_entry entry;
};

/* What the ends tell each other first. */
struct greeting {
  uint8_t name[kLongestName];
  uint64_t window_address;
  uint64_t window_key;
  uint64_t largest_send;
};

struct end {
  const struct node* node;
  struct fid_av* peers;
  struct fid_cq* completions;
  struct fid_ep* endpoint;
  fi_addr_t peer;
  bool is_server;
  bool is_stock;
  bool scatters_reads;
  uint8_t* window; /* The memory that the peer reads and writes. */
  struct greeting ours;
  struct greeting theirs;
  struct request written; /* The peer's last Write with CQ data. */
};

#define EXPECT(condition) ((condition) ? (void)0 : fail("expected " #condition))

/* Repeats a post for as long as it gives -FI_EAGAIN. */
#define POST(end, call)                      \
  while (must_retry((end), (call), #call)) { \
  }
bool must_retry(struct end* end, ssize_t result, const char* call);
void make_progress(struct end* end);

struct end open_end(const struct node* node, struct fi_info* info, bool is_server);
void close_end(struct end* end);
void add_peer(struct end* end, const void* name);

/* Both wait for a request and make it ready for another use. It must succeed, or fail. */
struct fi_cq_tagged_entry finish(struct end* end, struct request* request);
int finish_with_error(struct end* end, struct request* request);

/* Sends `size` bytes, and receives as many. */
void swap(struct end* end, const void* ours, void* theirs, size_t size);
/* Returns when the peer has called it too. */
void meet(struct end* end);

/* Seeds for fill() and verify(), which differ between the directions. */
size_t our_seed(const struct end* end, size_t number);
size_t their_seed(const struct end* end, size_t number);

/* Cuts memory that is not registered, as cut() does. */
struct vector pieces_of(uint8_t* bytes, size_t size, size_t count);

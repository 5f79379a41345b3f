#include "end.h"

#include <stdio.h>

enum { kQueueSize = 2048 };
static const uint64_t kSwapTag = UINT64_C(1) << 40U;

struct end open_end(const struct node* node, struct fi_info* info, bool is_server) {
  struct end end = {.node = node, .is_server = is_server};
  struct fi_av_attr table = {.type = FI_AV_TABLE};
  struct fi_cq_attr queue = {
      .size = kQueueSize, .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC};
  CHECK(fi_av_open(node->domain, &table, &end.peers, NULL));
  CHECK(fi_cq_open(node->domain, &queue, &end.completions, NULL));
  CHECK(fi_endpoint(node->domain, info, &end.endpoint, NULL));
  CHECK(fi_ep_bind(end.endpoint, &end.peers->fid, 0));
  CHECK(fi_ep_bind(end.endpoint, &end.completions->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(end.endpoint));
  size_t length = sizeof end.ours.name;
  CHECK(fi_getname(&end.endpoint->fid, end.ours.name, &length));
  return end;
}

void close_end(struct end* end) {
  CHECK(fi_close(&end->endpoint->fid));
  CHECK(fi_close(&end->completions->fid));
  CHECK(fi_close(&end->peers->fid));
}

void add_peer(struct end* end, const void* name) {
  EXPECT(fi_av_insert(end->peers, name, 1, &end->peer, 0, NULL) == 1);
}

/* Notes one completion in its request. Returns false if none came in time. */
static bool take_completion(struct end* end, int timeout_ms) {
  struct fi_cq_tagged_entry entry = {0};
  /* It has room for the field that libfabric 2 added. */
  struct {
    struct fi_cq_err_entry entry;
    fi_addr_t source;
  } failure = {0};
  const ssize_t result = fi_cq_sread(end->completions, &entry, 1, NULL, timeout_ms);
  if (result == -FI_EAGAIN) {
    return false;
  }
  if (result == -FI_EAVAIL) {
    CHECK(fi_cq_readerr(end->completions, &failure.entry, 0));
    printf("a request failed: %s (%d)\n", fi_strerror(failure.entry.err), failure.entry.prov_errno);
    entry.op_context = failure.entry.op_context;
    if (entry.op_context == NULL) {
      /* Stock ofi_rxm reports a refused atomic again, with no context. */
      EXPECT(end->is_stock && failure.entry.err == FI_EACCES);
      return true;
    }
  } else {
    check_result(result, "fi_cq_sread");
  }
  struct request* request = entry.op_context != NULL ? entry.op_context : &end->written;
  EXPECT(!request->is_done);
  *request = (struct request){true, failure.entry.err, entry};
  return true;
}

void make_progress(struct end* end) { take_completion(end, 1); }

bool must_retry(struct end* end, ssize_t result, const char* call) {
  if (result != -FI_EAGAIN) {
    check_result(result, call);
    return false;
  }
  make_progress(end);
  return true;
}

static struct request outcome_of(struct end* end, struct request* request) {
  while (!request->is_done) {
    if (!take_completion(end, kWaitMs)) {
      fail("no completion came");
    }
  }
  request->is_done = false;
  return *request;
}

struct fi_cq_tagged_entry finish(struct end* end, struct request* request) {
  const struct request outcome = outcome_of(end, request);
  if (outcome.error != 0) {
    fail(fi_strerror(outcome.error));
  }
  return outcome.entry;
}

int finish_with_error(struct end* end, struct request* request) {
  return outcome_of(end, request).error;
}

void swap(struct end* end, const void* ours, void* theirs, size_t size) {
  struct request sent = {0};
  struct request received = {0};
  POST(end, fi_trecv(end->endpoint, theirs, size, NULL, end->peer, kSwapTag, 0, &received));
  POST(end, fi_tsend(end->endpoint, ours, size, NULL, end->peer, kSwapTag, &sent));
  finish(end, &sent);
  EXPECT(finish(end, &received).len == size);
}

void meet(struct end* end) { swap(end, NULL, NULL, 0); }

size_t our_seed(const struct end* end, size_t number) {
  return (2 * number) + (end->is_server ? 1 : 0);
}

size_t their_seed(const struct end* end, size_t number) { return our_seed(end, number) ^ 1U; }

struct vector pieces_of(uint8_t* bytes, size_t size, size_t count) {
  struct buffer buffer = {0};
  buffer.bytes = bytes;
  return cut(&buffer, size, count);
}

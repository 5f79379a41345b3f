#include <string.h>

#include "parts.h"

/* The edges of the eager, segmented and rendezvous protocols. */
enum { kLargest = 1000003, kCount = 10 };
static const size_t kSizes[kCount] = {0,
                                      1,
                                      kEagerLimit - 1,
                                      kEagerLimit,
                                      kEagerLimit + 1,
                                      (size_t)2 * kEagerLimit,
                                      kSegmentedLimit - 1,
                                      kSegmentedLimit,
                                      kSegmentedLimit + 1,
                                      kLargest};
static uint8_t outgoing[kCount][kLargest];
static uint8_t incoming[kCount][kLargest + 1];

/* One message of each size, in each direction. */
struct round {
  struct end* end;
  size_t first_number;
  bool is_tagged;
  size_t send_pieces;
  size_t receive_pieces;
  struct request sends[kCount];
  struct request receives[kCount];
};

static size_t size_from(const struct greeting* sender, size_t index) {
  return kSizes[index] < sender->largest_send ? kSizes[index] : sender->largest_send;
}

/* Tags and CQ data use all 64 bits, and every other message has no CQ data. */
static uint64_t tag_of(size_t index) { return UINT64_C(0xA1B2C3D4E5F60000) + index; }
static uint64_t data_of(size_t seed) { return UINT64_C(0x8877665544330000) + seed; }
static uint64_t data_flag(const struct round* round, size_t index) {
  return (index + (round->first_number / kCount)) % 2 == 0 ? FI_REMOTE_CQ_DATA : 0;
}

static void post_sends(struct round* round) {
  struct end* end = round->end;
  for (size_t index = 0; index < kCount; ++index) {
    const size_t seed = our_seed(end, round->first_number + index);
    const struct vector from =
        pieces_of(outgoing[index], size_from(&end->ours, index), round->send_pieces);
    fill(&from, seed);
    const uint64_t flags = FI_COMPLETION | data_flag(round, index);
    if (round->is_tagged) {
      const struct fi_msg_tagged message = {.msg_iov = from.pieces,
                                            .iov_count = from.count,
                                            .addr = end->peer,
                                            .tag = tag_of(index),
                                            .context = &round->sends[index],
                                            .data = data_of(seed)};
      POST(end, fi_tsendmsg(end->endpoint, &message, flags));
    } else {
      const struct fi_msg message = {.msg_iov = from.pieces,
                                     .iov_count = from.count,
                                     .addr = end->peer,
                                     .context = &round->sends[index],
                                     .data = data_of(seed)};
      POST(end, fi_sendmsg(end->endpoint, &message, flags));
    }
  }
}

static struct vector room_for(const struct round* round, size_t index) {
  const size_t size = size_from(&round->end->theirs, index);
  const bool is_whole = size > kSegmentedLimit && !round->end->scatters_reads;
  return pieces_of(incoming[index], size, is_whole ? 1 : round->receive_pieces);
}

/* Tagged receives are posted last first, so that only their tags can pair them. */
static void post_receives(struct round* round) {
  struct end* end = round->end;
  for (size_t count = 0; count < kCount; ++count) {
    const size_t index = round->is_tagged ? kCount - 1 - count : count;
    const struct vector to = room_for(round, index);
    struct request* request = &round->receives[index];
    if (round->is_tagged) {
      POST(end, fi_trecvv(end->endpoint, to.pieces, NULL, to.count, end->peer, tag_of(index), 0,
                          request));
    } else {
      POST(end, fi_recvv(end->endpoint, to.pieces, NULL, to.count, FI_ADDR_UNSPEC, request));
    }
  }
}

static void finish_round(struct round* round) {
  struct end* end = round->end;
  for (size_t index = 0; index < kCount; ++index) {
    const size_t seed = their_seed(end, round->first_number + index);
    const struct fi_cq_tagged_entry entry = finish(end, &round->receives[index]);
    EXPECT(entry.len == size_from(&end->theirs, index));
    EXPECT((entry.flags & (FI_MSG | FI_TAGGED)) == (round->is_tagged ? FI_TAGGED : FI_MSG));
    EXPECT(!round->is_tagged || entry.tag == tag_of(index));
    EXPECT((entry.flags & FI_REMOTE_CQ_DATA) == data_flag(round, index));
    EXPECT(data_flag(round, index) == 0 || entry.data == data_of(seed));
    const struct vector message = room_for(round, index);
    verify(&message, seed);
    EXPECT(incoming[index][entry.len] == 0);
    finish(end, &round->sends[index]);
  }
}

void send_expected_messages(struct end* end) {
  struct round round = {.end = end, .is_tagged = true, .send_pieces = 1, .receive_pieces = 1};
  post_receives(&round);
  meet(end);
  post_sends(&round);
  finish_round(&round);
}

void send_unexpected_messages(struct end* end) {
  struct round round = {
      .end = end, .first_number = kCount, .is_tagged = true, .send_pieces = 4, .receive_pieces = 3};
  post_sends(&round);
  meet(end); /* Messages are matched in order, so the others have all been found unexpected. */
  post_receives(&round);
  finish_round(&round);
}

void send_untagged_vectors(struct end* end) {
  struct round round = {
      .end = end, .first_number = (size_t)2 * kCount, .send_pieces = 2, .receive_pieces = 4};
  post_receives(&round);
  meet(end);
  post_sends(&round);
  finish_round(&round);
}

/* Several times as many as either end has receives, so that both must grant credits. */
enum { kMany = 600, kSmall = 64 };

static void send_a_burst(struct end* end) {
  for (size_t index = 0; index < kMany; ++index) {
    uint8_t bytes[kSmall];
    const struct vector message = pieces_of(bytes, sizeof bytes, 1);
    fill(&message, our_seed(end, index));
    POST(end, fi_inject(end->endpoint, bytes, sizeof bytes, end->peer));
  }
}

static void receive_a_burst(struct end* end) {
  for (size_t index = 0; index < kMany; ++index) {
    uint8_t bytes[kSmall];
    struct request received = {0};
    POST(end, fi_recv(end->endpoint, bytes, sizeof bytes, NULL, end->peer, &received));
    EXPECT(finish(end, &received).len == sizeof bytes);
    const struct vector message = pieces_of(bytes, sizeof bytes, 1);
    verify(&message, their_seed(end, index));
  }
}

void send_many_messages(struct end* end) {
  send_a_burst(end);
  receive_a_burst(end);
}

/* Each of two new endpoints starts to dial the other before it first makes progress. */
void cross_connects(struct end* end) {
  struct fi_info* info = fi_dupinfo(end->node->info);
  EXPECT(info != NULL);
  memset((uint8_t*)info->src_addr + 2, 0, 2); /* the port, in either family */
  struct end fresh = open_end(end->node, info, end->is_server);
  fi_freeinfo(info);
  swap(end, fresh.ours.name, fresh.theirs.name, sizeof fresh.ours.name);
  add_peer(&fresh, fresh.theirs.name);

  const uint64_t ours = our_seed(end, 1);
  uint64_t theirs = 0;
  struct request sent = {0};
  struct request received = {0};
  const ssize_t first_try = fi_send(fresh.endpoint, &ours, sizeof ours, NULL, fresh.peer, &sent);
  meet(end);
  if (must_retry(&fresh, first_try, "the first fi_send")) {
    POST(&fresh, fi_send(fresh.endpoint, &ours, sizeof ours, NULL, fresh.peer, &sent));
  }
  POST(&fresh, fi_recv(fresh.endpoint, &theirs, sizeof theirs, NULL, fresh.peer, &received));
  finish(&fresh, &sent);
  finish(&fresh, &received);
  EXPECT(theirs == their_seed(end, 1));
  meet(end);
  close_end(&fresh);
}

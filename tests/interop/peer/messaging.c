#include <stdio.h>

#include "parts.h"

enum { kRoom = 3000, kLastWords = 300000, kUnanswered = 3 };

void send_too_much(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  finish_greeting(peer, &connection);
  /* Whether the send itself fails depends on the transport. */
  post_send(&connection, slice(&peer->outgoing, 0, kRoom + 1), 0);
  wait_for_event(connection.events, FI_SHUTDOWN);
  close_connection(&connection);
}

void suffer_overrun(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  const struct vector beyond = slice(&peer->incoming, kRoom, kRoom);
  fill(&beyond, 1);
  post_receive(&connection, slice(&peer->incoming, 0, kRoom));
  establish(peer, &connection);
  finish_receive(&connection, slice(&peer->incoming, 0, 0), 0);
  inject_empty(peer, &connection);

  const struct fi_cq_err_entry error = wait_for_failure(connection.receives);
  EXPECT(error.err == FI_EIO);
  EXPECT(error.op_context == peer->incoming.bytes);
  verify(&beyond, 1);
  close_connection(&connection);
}

static struct connection send_last_words(const struct peer* peer) {
  const struct connection connection = begin_greeting(peer);
  finish_greeting(peer, &connection);
  send_and_wait(&connection, slice(&peer->outgoing, 0, kLastWords), 0);
  return connection;
}

void send_and_close(const struct peer* peer) {
  struct connection connection = send_last_words(peer);
  close_connection(&connection);
}

void send_and_linger(const struct peer* peer) {
  const struct connection connection = send_last_words(peer);
  wait_for_event(connection.events, FI_SHUTDOWN);
  fail("the test should have killed this process");
}

void suffer_hang_up(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  post_receive(&connection, slice(&peer->incoming, 0, kLastWords));
  for (size_t i = 0; i < kUnanswered; ++i) {
    post_receive(&connection, slice(&peer->incoming, kLastWords + i, 1));
  }
  finish_greeting(peer, &connection);
  finish_receive(&connection, slice(&peer->incoming, 0, kLastWords), 0);
  puts("the last message arrived");
  fflush(stdout);

  wait_for_event(connection.events, FI_SHUTDOWN);
  CHECK(fi_shutdown(connection.endpoint, 0));
  for (size_t i = 0; i < kUnanswered; ++i) {
    const struct fi_cq_err_entry error = wait_for_failure(connection.receives);
    EXPECT(error.err == FI_ECANCELED);
    EXPECT(error.op_context == peer->incoming.bytes + kLastWords + i);
  }
  expect_no_completion(connection.receives);
  uint32_t type = 0;
  struct fi_eq_cm_entry entry;
  EXPECT(fi_eq_read(connection.events, &type, &entry, sizeof entry, 0) == -FI_EAGAIN);
  close_connection(&connection);
}

static const size_t kEarlySizes[] = {1, 0, 5000, 64, 1048576, 70000};

static struct vector early_message(const struct buffer* buffer, size_t index) {
  size_t offset = 0;
  for (size_t i = 0; i < index; ++i) {
    offset += kEarlySizes[i];
  }
  return slice(buffer, offset, kEarlySizes[index]);
}

/* A greeting on a second connection tells the receiver that the messages have been posted. */
static void meet(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  finish_greeting(peer, &connection);
  part(peer, &connection);
}

void send_early(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  finish_greeting(peer, &connection);
  for (size_t i = 0; i < COUNT_OF(kEarlySizes); ++i) {
    post_send(&connection, early_message(&peer->outgoing, i), i);
  }
  meet(peer);
  for (size_t i = 0; i < COUNT_OF(kEarlySizes); ++i) {
    wait_for_completion(connection.sends);
  }
  meet(peer);
  part(peer, &connection);
}

void receive_late(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  finish_greeting(peer, &connection);
  meet(peer);
  expect_no_completion(connection.receives);
  for (size_t i = 0; i < COUNT_OF(kEarlySizes); ++i) {
    post_receive(&connection, early_message(&peer->incoming, i));
    finish_receive(&connection, early_message(&peer->incoming, i), i);
  }
  meet(peer);
  part(peer, &connection);
}

enum { kConfirmed = 150, kConfirmedSize = 16384, kAnswerSize = 8 };

void send_with_a_level(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  for (size_t i = 0; i < kConfirmed; ++i) {
    post_receive(&connection, slice(&peer->incoming, 0, kAnswerSize));
  }
  finish_greeting(peer, &connection);
  for (size_t i = 0; i < kConfirmed; ++i) {
    struct vector message = slice(&peer->outgoing, i * kConfirmedSize, kConfirmedSize);
    fill(&message, i);
    const struct fi_msg request = {
        .msg_iov = message.pieces, .desc = message.descriptors, .iov_count = 1};
    CHECK(fi_sendmsg(connection.endpoint, &request, FI_COMPLETION | FI_DELIVERY_COMPLETE));
  }
  for (size_t i = 0; i < kConfirmed; ++i) {
    wait_for_completion(connection.sends);
    wait_for_completion(connection.receives);
  }
  meet(peer);
  part(peer, &connection);
}

void answer_each_message(const struct peer* peer) {
  struct connection connection = begin_greeting(peer);
  for (size_t i = 0; i < kConfirmed; ++i) {
    post_receive(&connection, slice(&peer->incoming, i * kConfirmedSize, kConfirmedSize));
  }
  finish_greeting(peer, &connection);
  for (size_t i = 0; i < kConfirmed; ++i) {
    finish_receive(&connection, slice(&peer->incoming, i * kConfirmedSize, kConfirmedSize), i);
    post_send(&connection, slice(&peer->outgoing, 0, kAnswerSize), 0);
  }
  meet(peer);
  part(peer, &connection);
}

/* Both ends send at once. The test ends them, since Linux does not repeat a hang-up that is lost.
 */
void exchange_256_mib(const struct peer* peer) {
  enum { kRounds = 64, kSlots = 4, kSize = kBufferSize / kSlots };
  struct connection connection = begin_greeting(peer);
  finish_greeting(peer, &connection);
  for (size_t round = 0; round < kRounds; ++round) {
    for (size_t slot = 0; slot < kSlots; ++slot) {
      post_receive(&connection, slice(&peer->incoming, slot * kSize, kSize));
      post_send(&connection, slice(&peer->outgoing, slot * kSize, kSize), (round * kSlots) + slot);
    }
    for (size_t slot = 0; slot < kSlots; ++slot) {
      finish_receive(&connection, slice(&peer->incoming, slot * kSize, kSize),
                     (round * kSlots) + slot);
      wait_for_completion(connection.sends);
    }
  }
  puts("all arrived");
  fflush(stdout);
  wait_for_event(connection.events, FI_SHUTDOWN);
  close_connection(&connection);
}

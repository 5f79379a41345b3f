/* One end of an interoperation test. The same source plays either part, on either system. */
#pragma once

#include "buffer.h"
#include "connection.h"

#define EXPECT(condition) ((condition) ? (void)0 : fail("expected " #condition))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
  kBufferSize = 4 * 1024 * 1024,
  kQuietMs = 200, /* how long to watch for something that must not happen */
};

struct peer {
  bool server;
  struct node node;
  struct buffer incoming;
  struct buffer outgoing;
};

/* Makes the endpoint of the next connection. A server waits for the request first. */
struct connection next_connection(const struct peer* peer);

/* Connects or accepts, with no data. */
void establish(const struct peer* peer, const struct connection* connection);

/* The next connection, ready for the receives that must be there before the other end sends. */
struct connection begin_greeting(const struct peer* peer);

/* Swaps empty messages, the client's first. Then either end may send. */
void swap_greetings(const struct peer* peer, const struct connection* connection);

/* Establishes the connection and swaps greetings. */
void finish_greeting(const struct peer* peer, const struct connection* connection);

/* The server, which greeted last, hangs up, and the client waits for that. Both then close. */
void part(const struct peer* peer, struct connection* connection);

/* A message of one piece, `offset` bytes into a buffer. */
struct vector slice(const struct buffer* buffer, size_t offset, size_t size);

/* The context of each operation is the address of its first byte. */
void post_receive(const struct connection* connection, struct vector message);
void post_send(const struct connection* connection, struct vector message, size_t seed);
void finish_receive(const struct connection* connection, struct vector message, size_t seed);
void send_and_wait(const struct connection* connection, struct vector message, size_t seed);

/* For a message that the other end may answer by hanging up. Its completion could then be an error
 * though it arrived: rxe may not have acknowledged it yet, and siw may see the end first. */
void inject_empty(const struct peer* peer, const struct connection* connection);

/* Waits for the next completion, which must be a failure. */
struct fi_cq_err_entry wait_for_failure(struct fid_cq* completions);

void expect_no_completion(struct fid_cq* completions);

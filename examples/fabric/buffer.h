/* Registered memory, and messages that lie in several pieces of it. */
#pragma once

#include "connection.h"

enum { kMaxPieces = 4 };

struct buffer {
  uint8_t* bytes;
  struct fid_mr* region;
  void* descriptor;
};

struct vector {
  struct iovec pieces[kMaxPieces];
  void* descriptors[kMaxPieces];
  size_t count;
};

/* Allocates zeroed memory and registers it. `access` is FI_SEND, FI_RECV and the like. */
struct buffer open_buffer(const struct node* node, size_t size, uint64_t access);
void close_buffer(struct buffer* buffer);

/* Cuts the first `size` bytes of a buffer into uneven pieces, which lie in reverse order. */
struct vector cut(const struct buffer* buffer, size_t size, size_t count);

/* Writes, and checks, a pattern that differs with each seed and each position in the message. */
void fill(const struct vector* message, size_t seed);
void verify(const struct vector* message, size_t seed);

#include "buffer.h"

#include <stdio.h>
#include <stdlib.h>

struct buffer open_buffer(const struct node* node, size_t size, uint64_t access) {
  struct buffer buffer = {.bytes = calloc(size, 1)};
  if (buffer.bytes == NULL) {
    fail("out of memory");
  }
  CHECK(fi_mr_reg(node->domain, buffer.bytes, size, access, 0, 0, 0, &buffer.region, NULL));
  buffer.descriptor = fi_mr_desc(buffer.region);
  return buffer;
}

void close_buffer(struct buffer* buffer) {
  CHECK(fi_close(&buffer->region->fid));
  free(buffer->bytes);
}

struct vector cut(const struct buffer* buffer, size_t size, size_t count) {
  struct vector vector = {0};
  do {
    const size_t length = vector.count + 1 == count ? size : (size + 2) / 3;
    size -= length;
    vector.pieces[vector.count].iov_base = buffer->bytes + size;
    vector.pieces[vector.count].iov_len = length;
    vector.descriptors[vector.count] = buffer->descriptor;
    ++vector.count;
  } while (size > 0);
  return vector;
}

static uint8_t pattern(size_t seed, size_t position) {
  const uint32_t mixed = (uint32_t)(position + (seed * 7919) + 1) * 2654435761U;
  return (uint8_t)((mixed >> 24U) ^ (mixed >> 11U));
}

void fill(const struct vector* message, size_t seed) {
  size_t position = 0;
  for (size_t piece = 0; piece < message->count; ++piece) {
    uint8_t* bytes = message->pieces[piece].iov_base;
    for (size_t i = 0; i < message->pieces[piece].iov_len; ++i, ++position) {
      bytes[i] = pattern(seed, position);
    }
  }
}

void verify(const struct vector* message, size_t seed) {
  size_t position = 0;
  for (size_t piece = 0; piece < message->count; ++piece) {
    const uint8_t* bytes = message->pieces[piece].iov_base;
    for (size_t i = 0; i < message->pieces[piece].iov_len; ++i, ++position) {
      if (bytes[i] != pattern(seed, position)) {
        fprintf(stderr, "byte %zu is %d, not %d\n", position, bytes[i], pattern(seed, position));
        fail("wrong data");
      }
    }
  }
}

#include "os/fork.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <bit>

namespace ndverbs::os {
namespace {

// The set is a bitmap, since a forked child can take no lock. Linux's default limit is this size.
constexpr int kMaxDescriptors = 1 << 20;
std::atomic<std::uint64_t> own_descriptors[kMaxDescriptors / 64];

// Replaces our descriptors in a forked child with a dead socket. The child's copies would keep a
// port taken, and a connection open, after the parent has closed them. The numbers stay in use, so
// that an inherited object cannot reach what the child opens later.
void disown_descriptors() {
  const int dead = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  for (int word = 0; word < kMaxDescriptors / 64; ++word) {
    std::uint64_t bits = own_descriptors[word].load(std::memory_order_relaxed);
    for (; bits != 0; bits &= bits - 1) {
      const int descriptor = word * 64 + std::countr_zero(bits);
      if (dup3(dead, descriptor, O_CLOEXEC) < 0) close(descriptor);
    }
  }
  close(dead);
}

void after_fork_in_child() {
  if (AtWork::count == 0 || forked_at_work) return;
  forked_at_work = true;
  disown_descriptors();
}

}  // namespace

AtWork::AtWork() noexcept {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, after_fork_in_child);
  ++count;
}

void set_own_descriptor(SocketHandle descriptor, bool own) noexcept {
  if (descriptor < 0 || descriptor >= kMaxDescriptors) return;
  const std::uint64_t bit = std::uint64_t{1} << (descriptor % 64);
  if (own) {
    own_descriptors[descriptor / 64] |= bit;
  } else {
    own_descriptors[descriptor / 64] &= ~bit;
  }
}

}  // namespace ndverbs::os

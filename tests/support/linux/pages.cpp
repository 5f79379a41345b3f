#include "support/pages.hpp"

#include <sys/mman.h>

#include <new>

namespace ndverbs::test {

constexpr int kOwnPages = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

Pages::Pages(std::size_t length)
    : start_(
          static_cast<std::byte*>(mmap(nullptr, length, PROT_READ | PROT_WRITE, kOwnPages, -1, 0))),
      length_(length) {
  if (start_ == MAP_FAILED) throw std::bad_alloc();
}

Pages::~Pages() { munmap(start_, length_); }

void Pages::make_read_only(std::size_t offset, std::size_t length) const {
  mprotect(start_ + offset, length, PROT_READ);
}

void Pages::take_away(std::size_t offset, std::size_t length) const {
  if (mmap(start_ + offset, length, PROT_NONE, kOwnPages | MAP_FIXED, -1, 0) == MAP_FAILED) {
    throw std::bad_alloc();
  }
}

}  // namespace ndverbs::test

#include "support/pages.hpp"

#include <new>

#include "os/platform.hpp"

namespace ndverbs::test {

Pages::Pages(std::size_t length)
    : start_(static_cast<std::byte*>(
          VirtualAlloc(nullptr, length, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))),
      length_(length) {
  if (start_ == nullptr) throw std::bad_alloc();
}

Pages::~Pages() { VirtualFree(start_, 0, MEM_RELEASE); }

void Pages::make_read_only(std::size_t offset, std::size_t length) const {
  DWORD before = 0;
  VirtualProtect(start_ + offset, length, PAGE_READONLY, &before);
}

void Pages::take_away(std::size_t offset, std::size_t length) const {
  VirtualFree(start_ + offset, length, MEM_DECOMMIT);
}

}  // namespace ndverbs::test

#include "soft/queues/key_table.hpp"

#include <utility>

namespace ndverbs::soft {

KeyTable::KeyTable(std::function<std::uint32_t()> random)
    : random_(std::move(random)), grants_(kFirstSize), taken_(kFirstSize) {}

std::uint32_t KeyTable::add(const void* start, std::size_t length, Rights rights,
                            ProtectionDomain domain) {
  if (2 * count_ >= grants_.size()) {
    grow();
  }
  std::uint32_t key = 0;
  while (key == 0 || taken_[key & mask_]) {
    key = random_();
  }
  grants_[key & mask_] = {key, rights, reinterpret_cast<std::uintptr_t>(start), length, domain};
  taken_[key & mask_] = true;
  ++count_;
  return key;
}

void KeyTable::remove(std::uint32_t key) {
  grants_[key & mask_] = {};
  taken_[key & mask_] = false;
  --count_;
}

// Keys that differ in their low bits still differ with one bit more, so nothing collides.
void KeyTable::grow() {
  std::vector<Grant> larger(2 * grants_.size());
  std::vector<bool> taken(larger.size());
  mask_ = (2 * mask_) + 1;
  for (const Grant& grant : grants_) {
    if (grant.key != 0) {
      larger[grant.key & mask_] = grant;
      taken[grant.key & mask_] = true;
    }
  }
  grants_ = std::move(larger);
  taken_ = std::move(taken);
}

}  // namespace ndverbs::soft

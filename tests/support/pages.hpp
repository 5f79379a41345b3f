#pragma once

#include <cstddef>

namespace ndverbs::test {

// Writable pages straight from the system. Offsets and lengths are multiples of kSize.
class Pages {
 public:
  static constexpr std::size_t kSize = 64 << 10;  // A multiple of every system's page.

  explicit Pages(std::size_t length);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return start_; }
  std::size_t size() const { return length_; }

  void make_read_only(std::size_t offset, std::size_t length) const;
  // Makes pages fault as if they were freed, but keeps anything else from getting their addresses.
  void take_away(std::size_t offset, std::size_t length) const;

 private:
  std::byte* start_;
  std::size_t length_;
};

}  // namespace ndverbs::test

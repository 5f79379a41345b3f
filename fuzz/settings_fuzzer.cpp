// The text of settings, and text on its way to a log.
#include <string>

#include "base/log.hpp"
#include "base/text.hpp"
#include "target.hpp"

namespace ndverbs::fuzz {
namespace {

void run_settings(Input input) {
  const soft::ConstBytes bytes = input.bytes(SIZE_MAX);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (const auto size = base::parse_size(text)) {
    check(base::parse_size(std::to_string(*size)) == size, "a size reads back");
  }
  if (const auto time = base::parse_time(text)) {
    check(time->count() >= 0, "a time does not overflow");
    const auto again = base::parse_time(std::to_string(time->count()) + "ms");
    check(again == time || time->count() >= 1'000'000'000'000, "a time reads back");
  }
  for (const std::string_view item : base::split(text, ','))
    check(!item.empty(), "no item is empty");
  check(std::ranges::none_of(base::escaped(text), [](unsigned char c) { return c < ' '; }),
        "a line of log has no control character");
}

std::vector<Data> settings_seeds() {
  std::vector<Data> seeds;
  for (const std::string_view text :
       {"18446744073709551615", " \"0x1000\" ", "4 KiB", "1.5 min", "a, b,,\n"}) {
    append(seeds.emplace_back(), std::as_bytes(std::span(text)));
  }
  return seeds;
}

const bool settings_added = add_target({"settings", run_settings, settings_seeds});

}  // namespace
}  // namespace ndverbs::fuzz

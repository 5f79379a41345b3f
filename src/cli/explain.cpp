#include <rdma/fi_errno.h>

#include <charconv>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/meanings.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"

namespace ndverbs::cli {
namespace {

// An error code as the user typed it. A sign means nothing: libfabric returns its errors negated,
// and a status is printed signed as often as not.
class TypedCode {
 public:
  explicit TypedCode(std::string_view typed) : text_(base::trimmed(typed)) {
    const bool negative = text_.starts_with('-');
    if (negative) text_.remove_prefix(1);
    std::string_view digits = text_;
    const bool prefixed = digits.starts_with("0x") || digits.starts_with("0X");
    if (prefixed) digits.remove_prefix(2);
    // Eight digits are a status in hex, as debuggers print it. None has eight in decimal.
    const int radix = prefixed || digits.size() == 8 ? 16 : 10;
    std::uint64_t value = 0;
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, radix);
    // A status that was sign-extended to 64 bits has all ones in its upper half.
    const bool fits = value >> 32 == 0 || value >> 32 == UINT32_MAX;
    if (error != std::errc{} || end != digits.data() + digits.size() || !fits) return;
    number_ = static_cast<std::uint32_t>(negative ? 0 - value : value);
  }

  // Matches a name with or without its prefix, such as ND_ or FI_.
  bool is_named(std::string_view name) const {
    const auto tail = [](std::string_view words) { return words.substr(words.find('_') + 1); };
    const bool ntstatus = base::equal_ignoring_case(text_.substr(0, 7), "STATUS_");
    return base::equal_ignoring_case(text_, name) ||
           base::equal_ignoring_case(ntstatus ? tail(text_) : text_, tail(name));
  }

  bool is(std::int32_t value) const { return number_ == static_cast<std::uint32_t>(value); }

 private:
  std::string_view text_;
  std::optional<std::uint32_t> number_;
};

}  // namespace

ExitCode run_explain(const Options& options, Output& output) {
  const TypedCode code(options.code);
  Json matches = Json::array();
  const auto add = [&](const char* kind, const char* name, std::int32_t value,
                       const std::string& number, Meaning meaning) {
    output.line("{} ({}, {})", name, kind, number);
    output.line("  {}.", meaning.text);
    output.line("  Usual causes: {}.", meaning.causes);
    matches.push_back({{"kind", kind},
                       {"name", name},
                       {"value", value},
                       {"meaning", meaning.text},
                       {"causes", meaning.causes}});
  };
  for (const auto& [status, name] : spi::named_statuses()) {
    if (!code.is(status) && !code.is_named(name)) continue;
    add("ND status", name, status, fmt::format("0x{:08X}", static_cast<ULONG>(status)),
        meaning_of(status));
  }
  for (const auto& [number, name, causes] : fabric_errors()) {
    if (!code.is(number) && !code.is(-number) && !code.is_named(name)) continue;
    const char* where = number < FI_ERRNO_OFFSET ? " on this system" : "";
    add("libfabric error", name, number, fmt::format("{}{}", number, where),
        {fi_strerror(number), causes});
  }
  if (matches.empty()) {
    core::fail(ENOENT,
               "'{}' is no ND status or libfabric error. Give a name such as ND_DATA_OVERRUN or "
               "FI_EAVAIL, or a number such as 0xC000003C or -11. Some libfabric numbers differ "
               "between Windows and Linux",
               options.code);
  }
  output.document({{"ok", true}, {"matches", matches}});
  return kOk;
}

}  // namespace ndverbs::cli

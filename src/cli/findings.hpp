// What `doctor` or `selftest` has found so far. Each finding is printed as it comes, with the lines
// that our libraries have logged since the one before.
#pragma once

#include <functional>
#include <set>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace ndverbs::cli {

enum class Verdict { kPass, kNote, kSkip, kWarn, kFail };

class Findings {
 public:
  // A kReport is for sending to others: each finding names its assumption, and paths and the names
  // that people choose are left out.
  enum class Kind { kAdvice, kReport };

  explicit Findings(Output& output, Kind kind = Kind::kAdvice) : output_(output), kind_(kind) {}

  // Sets what the following findings are about: "machine", "loopback ..." or "link ...".
  void set_subject(std::string subject) {
    output_.line("{}", subject);
    subject_ = std::move(subject);
  }

  // Leaves an interface's name out of a report.
  void hide(const std::string& name) { hidden_.insert(name); }

  void begin(std::string_view check) { output_.progress(fmt::format("checking {}", check)); }

  // `check` is a fixed name that programs may rely on. `advice` says what to do.
  void add(const char* check, Verdict verdict, const std::string& detail,
           const std::string& advice = "");

  // Adds a pass with the text that `step` returns, or `if_wrong` with what it throws.
  bool attempt(const char* check, Verdict if_wrong, const std::function<std::string()>& step);

  // Prints the last line, or the JSON document, which also gets the members of `more`.
  ExitCode finish(const Json& more);

  std::size_t failures() const noexcept { return failures_; }
  const Json& json() const noexcept { return all_; }

 private:
  std::string shown(std::string text) const;

  Output& output_;
  Kind kind_;
  std::string subject_;
  // In this order a name comes before any other that it begins with.
  std::set<std::string, std::greater<>> hidden_;
  Json all_ = Json::array();
  std::size_t failures_ = 0;
};

}  // namespace ndverbs::cli

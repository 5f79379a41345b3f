// What `doctor` has found so far. Each finding is printed as it comes.
#pragma once

#include "cli/output.hpp"

namespace ndverbs::cli {

enum class Verdict { kPass, kNote, kSkip, kWarn, kFail };

class Findings {
 public:
  explicit Findings(Output& output) : output_(output) {}

  // Sets what the following findings are about: "machine", "loopback ..." or "link ...".
  void set_subject(std::string subject) {
    output_.line("{}", subject);
    subject_ = std::move(subject);
  }

  void begin(std::string_view check) { output_.progress(fmt::format("checking {}", check)); }

  // `check` is a fixed name that programs may rely on. `advice` says what to do.
  void add(const char* check, Verdict verdict, const std::string& detail,
           const std::string& advice = "") {
    constexpr const char* kNames[] = {"pass", "note", "skip", "warn", "fail"};
    const char* name = kNames[static_cast<std::size_t>(verdict)];
    output_.line("  {}  {:<14} {}", name, check, detail);
    if (!advice.empty()) output_.line("{:<23}To do: {}", "", advice);
    all_.push_back({{"subject", subject_},
                    {"check", check},
                    {"verdict", name},
                    {"detail", detail},
                    {"advice", advice}});
    failures_ += verdict == Verdict::kFail ? 1 : 0;
  }

  std::size_t failures() const noexcept { return failures_; }
  const Json& json() const noexcept { return all_; }

 private:
  Output& output_;
  std::string subject_;
  Json all_ = Json::array();
  std::size_t failures_ = 0;
};

}  // namespace ndverbs::cli

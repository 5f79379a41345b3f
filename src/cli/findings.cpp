#include "cli/findings.hpp"

#include <regex>

#include "cli/assumptions.hpp"
#include "os/platform.hpp"

namespace ndverbs::cli {

std::string Findings::shown(std::string text) const {
  if (kind_ != Kind::kReport) return text;
  for (const std::string& name : hidden_) {
    for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos;)
      text.replace(at, name.size(), "the adapter");
  }
  static const std::regex kRule("the rule '.*'");
  // A path may have spaces, so all from its first word on is left out.
  static const std::regex kPath(R"((^|[ '"(])([^ ]*(\\|:/)|[.~]*/).*)");
  return std::regex_replace(std::regex_replace(text, kRule, "a rule"), kPath, "$1[a path]");
}

void Findings::add(const char* check, Verdict verdict, const std::string& detail,
                   const std::string& advice) {
  constexpr const char* kNames[] = {"pass", "note", "skip", "warn", "fail"};
  const char* name = kNames[static_cast<std::size_t>(verdict)];
  Json& entry = all_.emplace_back(Json{{"subject", subject_},
                                       {"check", check},
                                       {"verdict", name},
                                       {"detail", shown(detail)},
                                       {"advice", shown(advice)},
                                       {"log", Json::array()}});
  std::string line = shown(detail);
  if (kind_ == Kind::kReport) {
    const Assumption& assumption = assumption_of(check);
    entry.update({{"assumption", assumption.text}, {"setting", assumption.setting}});
    line = fmt::format("{}. Seen: {}", assumption.text, line);
    if (!assumption.setting.empty())
      line += fmt::format(". If it is wrong: {}", assumption.setting);
  }
  output_.line("  {}  {:<16} {}", name, check, line);
  for (const std::string& logged : output_.take_log()) {
    output_.line("{:<25}Log: {}", "", shown(logged));
    entry["log"].push_back(shown(logged));
  }
  if (!advice.empty()) output_.line("{:<25}To do: {}", "", shown(advice));
  failures_ += verdict == Verdict::kFail ? 1 : 0;
}

bool Findings::attempt(const char* check, Verdict if_wrong,
                       const std::function<std::string()>& step) {
  begin(check);
  try {
    add(check, Verdict::kPass, step());
    return true;
  } catch (const std::runtime_error& error) {
    add(check, if_wrong, error.what(), "send us this report");
    return false;
  }
}

ExitCode Findings::finish(const Json& more) {
  for (const std::string& logged : output_.take_log())
    output_.line("{:<25}Log: {}", "", shown(logged));
  output_.line("{}", failures_ == 0 ? "No check failed."
                                    : fmt::format("Checks that failed: {}.", failures_));
  Json document{{"ok", failures_ == 0},
                {"version", NDVERBS_VERSION},
                {"system", os::kWindows ? "windows" : "linux"}};
  document.update(more);
  document["checks"] = all_;
  output_.document(document);
  return failures_ == 0 ? kOk : kFailed;
}

}  // namespace ndverbs::cli

#include "cli/commands.hpp"

#include <cstdio>

#include "cli/output.hpp"
#include "core/error.hpp"
#include "os/terminal.hpp"

namespace ndverbs::cli {
namespace {

ExitCode report_failure(Output& output, const std::string& cause, ExitCode code) {
  output.progress("");
  output.release_log();
  output.document({{"ok", false}, {"error", cause}});
  os::write_text(stderr, fmt::format("ndverbs: {}\n", base::escaped(cause)));
  return code;
}

}  // namespace

ExitCode run(Command& command, const Options& options) {
  Output output(options.json);
  try {
    return command(options, output);
  } catch (const core::Error& error) {
    ExitCode code = kFailed;
    if (error.number() == EINVAL) code = kBadUsage;
    if (error.number() == EACCES) code = kNeedsAdministrator;
    return report_failure(output, error.what(), code);
  } catch (const std::exception& error) {
    return report_failure(output, error.what(), kFailed);
  }
}

ExitCode report_bad_usage(bool json, const std::string& cause) {
  Output output(json);
  return report_failure(output, cause + " (try --help)", kBadUsage);
}

}  // namespace ndverbs::cli

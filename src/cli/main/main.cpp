// The ndverbs command's options.
#include "cli/commands.hpp"

#include <CLI/CLI.hpp>

#include "base/text.hpp"

namespace {

using namespace ndverbs;
using namespace ndverbs::cli;

CLI::Validator size_value() {
  const auto convert = [](std::string& text) -> std::string {
    const auto size = base::parse_size(text);
    if (!size || *size > kLargestTransfer) {
      return "'" + text + "' is not a size from 0 to 64M, such as 512, 64k, 1M or 1MiB";
    }
    text = std::to_string(*size);
    return "";
  };
  return {convert, "SIZE"};
}

// Recognises words such as -FI_EAGAIN or -ETIMEDOUT. No option begins with either letter.
bool is_negated_name(std::string_view word) {
  return word.size() > 2 && word[0] == '-' &&
         std::string_view("EeFf").find(word[1]) != std::string_view::npos;
}

class CommandLine {
 public:
  CommandLine() {
    constexpr const char* kPeer = "HOST, HOST:PORT or [IPv6]:PORT; the port is 7174 if not given";
    app_.footer("Exit codes: 0 success, 1 failure, 2 bad usage, 3 needs an administrator.");
    app_.set_version_flag("--version", NDVERBS_VERSION);
    app_.add_flag("--json", options_.json, "Print JSON");
    app_.require_subcommand(0, 1);

    add("info", "List the adapters with their limits, and the providers that were skipped",
        run_info);

    CLI::App* doctor = add_client(
        "doctor", "Check this machine, and with an address the link to a peer", run_doctor);
    doctor->add_option("peer", options_.address,
                       std::string("Runs `ndverbs serve` or `rping -s`: ") + kPeer);

    CLI::App* selftest = add_client(
        "selftest", "Try each feature and assumption, for a report to send us", run_selftest);
    selftest->add_option("peer", options_.address,
                         std::string("Runs `ndverbs serve` or `rping -s -P`: ") + kPeer);

    CLI::App* serve = add("serve", "Be the peer of doctor, selftest, ping and bench", run_serve);
    add_provider(*serve);
    serve
        ->add_option("address", options_.address,
                     "Where to listen: an address of this machine, or 0.0.0.0 for all, with an "
                     "optional :PORT")
        ->required();
    serve->add_option("--clients", options_.clients, "Exit after this many connections")
        ->check(CLI::Range(1, INT32_MAX));

    CLI::App* ping =
        add_client("ping", "Time round trips to `ndverbs serve` or `rping -s`", run_ping);
    ping->add_option("peer", options_.address, kPeer)->required();
    ping->add_option("-s,--size", options_.size, "Bytes in each message")
        ->transform(size_value())
        ->capture_default_str();
    ping->add_option("-c,--count", options_.count, "Round trips")
        ->check(CLI::Range(1, 10'000'000))
        ->capture_default_str();

    CLI::App* bench =
        add_client("bench", "Measure latency and bandwidth by size, to `ndverbs serve`", run_bench);
    bench->add_option("peer", options_.address, kPeer)->required();
    bench->add_option("-s,--sizes,--size", options_.sizes, "Separated by commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->transform(size_value())
        ->capture_default_str();
    bench->add_option("--seconds", options_.seconds, "Time for each figure")
        ->check(CLI::Range(0.001, 600.0))
        ->capture_default_str();

    add("register",
        "Put the software adapter in the Winsock catalog, for MS-MPI and other ND programs",
        run_register)
        ->add_flag("--force", options_.force,
                   "Even from a folder that others than administrators can change");
    add("unregister", "Take the software adapter out of the Winsock catalog", run_unregister);

    CLI::App* explain =
        add("explain", "Say what an ND status or a libfabric error means", run_explain);
    explain
        ->add_option(
            "code", options_.code,
            "A name, or a number in hex or decimal: ND_DATA_OVERRUN, 0xC000003C, -11, FI_EAVAIL")
        ->required();
  }

  int run(std::vector<std::string> arguments) {
    const bool json = std::ranges::find(arguments, "--json") != arguments.end();
    // Error codes are often negative, and would look like options.
    for (std::string& argument : arguments) {
      if (is_negated_name(argument)) argument.erase(0, 1);
    }
    try {
      std::ranges::reverse(arguments);
      app_.parse(arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      return report_bad_usage(json, error.what());
    }
    if (command_ == nullptr)
      return report_bad_usage(json,
                              "name a command: info, doctor, selftest, serve, ping, bench, "
                              "register, unregister or explain");
    return cli::run(*command_, options_);
  }

 private:
  CLI::App* add(const char* name, const char* help, Command& command) {
    CLI::App* subcommand = app_.add_subcommand(name, help)->ignore_case();
    subcommand->add_flag("--json", options_.json, "Print JSON");
    return subcommand->callback([this, &command] { command_ = &command; });
  }

  void add_provider(CLI::App& subcommand) {
    subcommand.add_option(
        "-p,--provider", options_.provider,
        "The libfabric provider. Default: ndverbs; on Linux, verbs if it has a device");
  }

  CLI::App* add_client(const char* name, const char* help, Command& command) {
    CLI::App* subcommand = add(name, help, command);
    add_provider(*subcommand);
    subcommand->add_option("--from", options_.source,
                           "The local address. Default: the one that the route gives");
    subcommand
        ->add_option("--timeout", options_.timeout, "Seconds to wait for the peer at each step")
        ->check(CLI::Range(0.1, 3600.0))
        ->capture_default_str();
    return subcommand;
  }

  CLI::App app_{"Checks and measures RDMA between Windows and Linux.", "ndverbs"};
  Options options_;
  Command* command_ = nullptr;
};

}  // namespace

int main(int count, char** arguments) try {
  return CommandLine().run({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "ndverbs: %s\n", error.what());
  return kFailed;
}

// The subcommands. docs/command.md describes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "os/catalog.hpp"
#include "os/firewall.hpp"
#include "os/permissions.hpp"

namespace ndverbs::cli {

enum ExitCode : int { kOk = 0, kFailed = 1, kBadUsage = 2, kNeedsAdministrator = 3 };

// The largest transfer that `serve` accepts.
inline constexpr std::uint64_t kLargestTransfer = std::uint64_t{64} << 20;

struct Options {
  bool json = false;
  std::string address;   // The peer's, or where to listen.
  std::string source;    // The local address to connect from.
  std::string provider;  // Empty for the default.
  std::string code;
  std::uint64_t size = 64;
  std::vector<std::uint64_t> sizes{64, 4096, 65536, 1 << 20};
  std::uint64_t count = 10;
  std::uint64_t clients = 0;  // `serve` exits after this many, or never if it is 0.
  double seconds = 0.5;       // For each figure of `bench`.
  double timeout = 10;        // For each step with a peer.
  bool force = false;
  // Tests put stand-ins here.
  const os::EditableCatalog* catalog = &os::system_catalog();
  decltype(&os::read_firewall) read_firewall = os::read_firewall;
  decltype(&os::unprivileged_writer) unprivileged_writer = os::unprivileged_writer;
};

class Output;
using Command = ExitCode(const Options& options, Output& output);

Command run_info, run_doctor, run_selftest, run_serve, run_ping, run_bench, run_register,
    run_unregister, run_explain;

// Runs a command, and reports what it throws.
ExitCode run(Command& command, const Options& options);
ExitCode report_bad_usage(bool json, const std::string& cause);

}  // namespace ndverbs::cli

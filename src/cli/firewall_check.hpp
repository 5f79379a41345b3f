// doctor's check of Windows Firewall, which the software adapter's traffic has to pass.
#pragma once

#include "cli/findings.hpp"
#include "os/firewall.hpp"

namespace ndverbs::cli {

struct Opening {
  bool is_roce = false;
  std::string remote;   // The remote addresses to let in, as netsh takes them.
  std::string program;  // The path of this program.
};

void check_firewall(const std::optional<os::Firewall>& firewall, const Opening& opening,
                    Findings& findings);

}  // namespace ndverbs::cli

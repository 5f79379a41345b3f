#pragma once

#include <sched.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace ndverbs::test {

// Moves this process, which must have no other thread yet, to a network whose only link is
// loopback.
class PrivateNetwork {
 public:
  static constexpr const char* kOurHost = "192.0.2.1";
  static constexpr const char* kAbsentHost = "192.0.2.77";

  PrivateNetwork() {
    if (unshare(CLONE_NEWNET) != 0) throw std::runtime_error("no network namespace");
    set_up(true);
  }

  void set_up(bool up) const { ip(up ? "link set lo up" : "link set lo down"); }
  void set_mtu(int mtu) const { ip("link set lo mtu " + std::to_string(mtu)); }

  // Adds the link "ours", on which we are kOurHost and nobody else answers.
  void add_empty_link() const {
    ip("link add ours up type veth peer name theirs");
    ip("link set theirs up");
    ip(std::string("address add ") + kOurHost + "/24 dev ours");
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it needs the namespace.
  void ip(const std::string& arguments) const {
    const std::string command = "PATH=$PATH:/usr/sbin:/sbin ip " + arguments;
    // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c,concurrency-mt-unsafe)
    if (std::system(command.c_str()) != 0) throw std::runtime_error(command + " failed");
  }
};

}  // namespace ndverbs::test

// What Windows Firewall does with inbound traffic. Reading it needs no privilege.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ndverbs::os {

struct Firewall {
  // A firewall profile that applies to one of this machine's networks now.
  struct Profile {
    std::string name;
    std::uint32_t bit = 0;
    bool is_on = true;
    bool allows_by_default = false;
    bool ignores_rules = false;  // "Block all incoming connections".
  };

  // An enabled inbound rule that is not tied to a service.
  struct Rule {
    std::string name;
    bool allows = true;
    std::uint32_t profiles = 0;
    int protocol = 0;     // IP's number, or 256 for any.
    std::string ports;    // Such as "4791", "80,5000-5010" or "*".
    std::string program;  // Empty for any.
    std::string remote_addresses;
  };

  std::vector<Profile> profiles;
  std::vector<Rule> rules;
  std::string error;  // Why the firewall could not be read.
};

// Returns nothing on Linux, which has no single firewall to ask.
std::optional<Firewall> read_firewall();

}  // namespace ndverbs::os

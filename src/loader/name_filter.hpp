// Selection by name, from a setting or from a hint. Both ignore case and spaces around a name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ndverbs::loader {

inline constexpr std::string_view kOurProvider = "ndverbs";

// Returns a provider's other name, or an empty one. Programs written for Linux ask for "verbs".
std::string_view alias_of(std::string_view provider_name);

// On Linux, FI_EP_RDM comes from this utility provider, in a stack such as "verbs;ofi_rxm". Ours
// speaks its protocol, and so answers to its names.
inline constexpr std::string_view kRxm = "ofi_rxm";
std::string with_rxm(std::string_view core);

class NameFilter {
 public:
  // As in FI_PROVIDER: "a,b" allows only these, and "^a,b" all but these.
  static NameFilter from_setting(std::string_view text);
  static NameFilter from_environment(const char* variable);
  // As in fi_fabric_attr::prov_name: "core", "core;ofi_utility" or "^a;^b".
  static NameFilter from_hint(std::string_view text);

  bool asks_for(std::string_view name) const;
  bool allows(std::string_view name) const { return name_for(name, {}).has_value(); }

  // Returns the name under which a provider passes the filter: `alias` if only that was asked for.
  // Returns nothing if it does not pass.
  std::optional<std::string_view> name_for(std::string_view name, std::string_view alias) const;

  // Whether a provider is asked for, alone or under ofi_rxm.
  bool asks_for_core(std::string_view name) const;
  // Whether ofi_rxm is asked for, alone or over that provider.
  bool asks_for_rxm(std::string_view core) const;
  bool excludes_rxm(std::string_view core) const;
  // Like name_for(), for a provider's FI_EP_RDM, which the names with ofi_rxm select too.
  std::optional<std::string_view> rdm_core_for(std::string_view name, std::string_view alias) const;

 private:
  void add(std::string_view name, bool negated);

  std::vector<std::string> wanted_;
  std::vector<std::string> excluded_;
};

}  // namespace ndverbs::loader

#include "loader/name_filter.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/environment.hpp"

namespace ndverbs::loader {
namespace {

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return !name.empty() && std::ranges::any_of(names, [name](const std::string& listed) {
    return base::equal_ignoring_case(listed, name);
  });
}

}  // namespace

std::string_view alias_of(std::string_view provider_name) {
  return provider_name == kOurProvider ? "verbs" : "";
}

std::string with_rxm(std::string_view core) { return std::string(core).append(";").append(kRxm); }

NameFilter NameFilter::from_environment(const char* variable) {
  return from_setting(os::environment_variable(variable).value_or(""));
}

NameFilter NameFilter::from_setting(std::string_view text) {
  NameFilter filter;
  text = base::trimmed(text);
  const bool negated = text.starts_with('^');
  for (const std::string_view name : base::split(text, ',')) filter.add(name, negated);
  return filter;
}

NameFilter NameFilter::from_hint(std::string_view text) {
  NameFilter filter;
  for (const std::string_view name : base::split(text, ';')) filter.add(name, false);
  // A stack of providers is one name, which no single provider has.
  for (; filter.wanted_.size() > 1; filter.wanted_.pop_back()) {
    filter.wanted_.end()[-2].append(";").append(filter.wanted_.back());
  }
  return filter;
}

void NameFilter::add(std::string_view name, bool negated) {
  if (name.starts_with('^')) {
    excluded_.emplace_back(base::trimmed(name.substr(1)));
  } else {
    (negated ? excluded_ : wanted_).emplace_back(name);
  }
}

bool NameFilter::asks_for(std::string_view name) const { return lists(wanted_, name); }

std::optional<std::string_view> NameFilter::name_for(std::string_view name,
                                                     std::string_view alias) const {
  if (lists(excluded_, name)) return std::nullopt;
  if (asks_for(name)) return name;
  if (lists(excluded_, alias)) return std::nullopt;
  if (asks_for(alias)) return alias;
  return wanted_.empty() ? std::optional(name) : std::nullopt;
}

bool NameFilter::asks_for_core(std::string_view name) const {
  return !name.empty() && (asks_for(name) || asks_for(with_rxm(name)));
}

bool NameFilter::asks_for_rxm(std::string_view core) const {
  return asks_for(kRxm) || asks_for(with_rxm(core));
}

bool NameFilter::excludes_rxm(std::string_view core) const {
  return lists(excluded_, kRxm) || lists(excluded_, with_rxm(core));
}

std::optional<std::string_view> NameFilter::rdm_core_for(std::string_view name,
                                                         std::string_view alias) const {
  if (lists(excluded_, name)) return std::nullopt;
  if (asks_for_core(name)) return name;
  if (lists(excluded_, alias) || excludes_rxm(name) || excludes_rxm(alias)) return std::nullopt;
  if (asks_for_core(alias)) return alias;
  // As in stock libfabric, "tcp,ofi_rxm" allows no other core than tcp.
  const bool allows_any_core = wanted_.empty() || (wanted_.size() == 1 && asks_for(kRxm));
  return allows_any_core ? std::optional(name) : std::nullopt;
}

}  // namespace ndverbs::loader

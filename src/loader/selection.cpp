#include "loader/selection.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "loader/error_text.hpp"
#include "loader/info.hpp"
#include "loader/log.hpp"
#include "loader/name_filter.hpp"
#include "loader/next.hpp"
#include "loader/parameters.hpp"
#include "loader/plugins.hpp"
#include "loader/version.hpp"
#include "os/environment.hpp"
#include "os/module.hpp"

namespace ndverbs::loader {
namespace {

// The names that the program expects to see in a provider's entries. It does not want the entries
// whose name is empty.
struct Names {
  std::string_view core;  // The provider's name, or its alias.
  std::string rdm;
  std::string others;

  bool any() const { return !core.empty(); }
  const std::string& of(const fi_info& entry) const {
    const fi_ep_type type = entry.ep_attr != nullptr ? entry.ep_attr->type : FI_EP_UNSPEC;
    // An entry for FI_PROV_ATTR_ONLY has no type, and stands for the whole provider.
    return type == FI_EP_RDM || (type == FI_EP_UNSPEC && others.empty()) ? rdm : others;
  }
};

// What the program's hints and FI_PROVIDER ask for. A provider has to pass both.
class Choice {
 public:
  explicit Choice(const fi_info* hints)
      : hint_text_(hints != nullptr && hints->fabric_attr != nullptr &&
                           hints->fabric_attr->prov_name != nullptr
                       ? hints->fabric_attr->prov_name
                       : "") {}

  Names names_for(const Plugin& plugin) const {
    const std::string_view core = agreed_name(plugin, &NameFilter::name_for);
    if (plugin.provider->name != kOurProvider) return {core, std::string(core), std::string(core)};
    Names names{.core = agreed_name(plugin, &NameFilter::rdm_core_for)};
    if (names.any()) names.rdm = rdm_name(plugin, names.core);
    if (!core.empty() && !hint_.asks_for(kRxm) && !setting_.asks_for(kRxm)) {
      names.core = core;
      names.others = core;
    }
    return names;
  }

  bool hints_at_us() const { return hint_.asks_for_core(kOurProvider); }
  bool asks_for_us() const { return hints_at_us() || setting_.asks_for_core(kOurProvider); }

  std::ptrdiff_t candidates() const {
    return std::ranges::count_if(plugins(),
                                 [this](const Plugin& plugin) { return names_for(plugin).any(); });
  }

  void explain_no_match() const {
    if (plugins().empty()) {
      base::warn("there is no provider: put ndverbs-fi.dll in {}, or set FI_PROVIDER_PATH",
                 os::own_module_folder());
      return;
    }
    std::string names;
    for (const Plugin& plugin : plugins()) {
      names.append(names.empty() ? "" : ", ").append(plugin.provider->name);
      if (!plugin.alias.empty()) names += fmt::format(" (or {})", plugin.alias);
    }
    base::warn("no provider matches prov_name '{}' and FI_PROVIDER '{}'; the providers are {}",
               hint_text_, setting_text_, names);
  }

  void explain_wrong_type() const {
    base::warn(
        "prov_name '{}' and FI_PROVIDER '{}' rule out the endpoint type in the hints: ofi_rxm "
        "stands for FI_EP_RDM",
        hint_text_, setting_text_);
  }

 private:
  // Returns an empty name unless the provider passes both filters. If they differ, the hint wins.
  std::string_view agreed_name(const Plugin& plugin, decltype(&NameFilter::name_for) pass) const {
    const auto by_hint = (hint_.*pass)(plugin.provider->name, plugin.alias);
    const auto by_setting = (setting_.*pass)(plugin.provider->name, plugin.alias);
    if (!by_hint || !by_setting) return {};
    return hint_.asks_for_core(*by_hint) ? *by_hint : *by_setting;
  }

  std::string rdm_name(const Plugin& plugin, std::string_view core) const {
    const auto asks_for_stack = [&](const NameFilter& filter) {
      return filter.asks_for_rxm(core) || filter.asks_for_rxm(plugin.alias);
    };
    // Linux's verbs has FI_EP_RDM only under ofi_rxm.
    if (core != plugin.alias && !asks_for_stack(hint_) && !asks_for_stack(setting_)) {
      return std::string(core);
    }
    return hint_.excludes_rxm(core) || setting_.excludes_rxm(core) ? "" : with_rxm(core);
  }

  std::string hint_text_;
  std::string setting_text_ = os::environment_variable("FI_PROVIDER").value_or("");
  NameFilter hint_ = NameFilter::from_hint(hint_text_);
  NameFilter setting_ = NameFilter::from_setting(setting_text_);
};

InfoPtr ask_provider(const fi_provider& provider, const InfoQuery& query, bool is_alone) {
  if (query.flags == FI_PROV_ATTR_ONLY) return allocate_info();
  if (provider.fi_version < query.version) {
    base::warn("skipping provider {}: it knows API {}, and the program asks for {}", provider.name,
               version_text(provider.fi_version), version_text(query.version));
    return nullptr;
  }
  // The copy has the provider's real name, and the newest sizes whatever headers the program had.
  const InfoPtr hints = query.hints == nullptr ? nullptr : copy_info(*query.hints);
  // A provider that is asked by name warns of why it does not match, which matters if it is the
  // only candidate.
  if (hints && hints->fabric_attr != nullptr &&
      (is_alone || hints->fabric_attr->prov_name != nullptr)) {
    set_provider_name(*hints, provider.name);
  }
  fi_info* found = nullptr;
  const int result =
      provider.getinfo(query.version, query.node, query.service, query.flags, hints.get(), &found);
  if (result == 0) return InfoPtr(found);
  if (result == -FI_ENOMEM) throw std::bad_alloc();
  base::log(result == -FI_ENODATA ? base::LogLevel::kInfo : base::LogLevel::kWarn,
            "provider {} offers nothing: {}", provider.name, error_text(result));
  return nullptr;
}

class InfoList {
 public:
  void append(InfoPtr entries) {
    fi_info* first = entries.release();
    if (last_ == nullptr) {
      all_.reset(first);
    } else {
      last_->next = first;
    }
    for (fi_info* entry = first; entry != nullptr; entry = entry->next) last_ = entry;
  }
  bool empty() const { return !all_; }
  fi_info* release() { return all_.release(); }

 private:
  InfoPtr all_;
  fi_info* last_ = nullptr;
};

// The two functions below append results to `list`, and return the error to give if it stays empty.
int add_next_results(const NextLibrary& next, const InfoQuery& query, InfoList& list) {
  // Hints from our fi_allocinfo are in our heap, so the next library gets a copy of its own.
  const bool copied = allocated_here(query.hints);
  const InfoPtr copy(copied ? next.dupinfo(query.hints) : nullptr);
  if (copied && !copy) throw std::bad_alloc();
  fi_info* found = nullptr;
  const int result = next.getinfo(query.version, query.node, query.service, query.flags,
                                  copied ? copy.get() : query.hints, &found);
  if (result != 0) return result;
  list.append(InfoPtr(found));
  return -FI_ENODATA;
}

int add_our_results(const Choice& choice, const InfoQuery& query, InfoList& list) {
  if (query.version > kApiVersion) {
    base::warn("the program asks for API {}, and this library knows up to {}",
               version_text(query.version), version_text(kApiVersion));
    return -FI_ENOSYS;
  }
  const std::ptrdiff_t candidates = choice.candidates();
  for (const Plugin& plugin : plugins()) {
    const Names names = choice.names_for(plugin);
    if (!names.any()) continue;
    const AnsweringAs answering(names.core);
    InfoPtr rest = ask_provider(*plugin.provider, query, candidates == 1);
    const bool has_offered = rest != nullptr;
    while (rest) {
      InfoPtr entry = std::move(rest);
      rest = InfoPtr(std::exchange(entry->next, nullptr));
      const std::string& name = names.of(*entry);
      if (name.empty()) continue;
      set_provider_name(*entry, name);
      entry->fabric_attr->prov_version = plugin.provider->version;
      entry->fabric_attr->api_version = query.version;
      list.append(std::move(entry));
    }
    if (has_offered && candidates == 1 && list.empty()) choice.explain_wrong_type();
  }
  if (candidates == 0) choice.explain_no_match();
  return -FI_ENODATA;
}

bool is_named(const Plugin& plugin, const NameFilter& wanted) {
  if (plugin.provider->name != kOurProvider) return wanted.asks_for(plugin.provider->name);
  return wanted.asks_for_core(kOurProvider) || wanted.asks_for_core(plugin.alias) ||
         wanted.asks_for(kRxm);
}

}  // namespace

int get_info(const InfoQuery& query, fi_info*& list) {
  list = nullptr;
  // Going on without the next library would silently give the program a different provider.
  if (!next_library_error().empty()) {
    base::warn("{}", next_library_error());
    return -FI_EINVAL;
  }
  const Choice choice(query.hints);
  const NextLibrary* next = choice.hints_at_us() ? nullptr : next_library();
  InfoList found;
  const int their_error = next != nullptr ? add_next_results(*next, query, found) : 0;
  // A program that never asked for us should not hear why we do not suit it.
  const QuietLog quiet(next != nullptr && !choice.asks_for_us());
  const int our_error = add_our_results(choice, query, found);
  list = found.release();
  if (list != nullptr) return 0;
  return next != nullptr ? their_error : our_error;
}

const NextLibrary* other_owner_of(const fi_fabric_attr& attr) {
  const bool ours = attr.prov_name != nullptr &&
                    NameFilter::from_hint(attr.prov_name).asks_for_core(kOurProvider);
  return ours ? nullptr : next_library();
}

int open_fabric(fi_fabric_attr& attr, fid_fabric*& fabric, void* context) {
  if (const NextLibrary* next = other_owner_of(attr)) return next->fabric(&attr, &fabric, context);
  if (attr.prov_name == nullptr || attr.name == nullptr) return -FI_EINVAL;
  const NameFilter wanted = NameFilter::from_hint(attr.prov_name);
  for (const Plugin& plugin : plugins()) {
    if (!is_named(plugin, wanted)) continue;
    const int result = plugin.provider->fabric(&attr, &fabric, context);
    if (result == 0) fabric->api_version = attr.api_version;
    return result;
  }
  base::warn("fi_fabric: there is no provider named '{}'", attr.prov_name);
  return -FI_ENODEV;
}

}  // namespace ndverbs::loader

#include "loader/selection.hpp"

#include <algorithm>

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

// What the program's hints and FI_PROVIDER ask for. A provider has to pass both.
class Choice {
 public:
  explicit Choice(const fi_info* hints) {
    if (hints != nullptr && hints->fabric_attr != nullptr &&
        hints->fabric_attr->prov_name != nullptr) {
      hint_ = hints->fabric_attr->prov_name;
    }
  }

  // Returns the name that the program expects to see, or nothing if it does not want this provider.
  std::optional<std::string_view> name_for(const Plugin& plugin) const {
    const NameFilter hint = NameFilter::from_hint(hint_);
    const auto by_hint = hint.name_for(plugin.provider->name, plugin.alias);
    const auto by_setting =
        NameFilter::from_setting(setting_).name_for(plugin.provider->name, plugin.alias);
    if (!by_hint || !by_setting) return std::nullopt;
    return hint.asks_for(*by_hint) ? by_hint : by_setting;
  }

  bool hints_at_us() const { return NameFilter::from_hint(hint_).asks_for(kOurProvider); }
  bool asks_for_us() const {
    return hints_at_us() || NameFilter::from_setting(setting_).asks_for(kOurProvider);
  }

  std::ptrdiff_t candidates() const {
    return std::ranges::count_if(
        plugins(), [this](const Plugin& plugin) { return name_for(plugin).has_value(); });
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
               hint_, setting_, names);
  }

 private:
  std::string hint_;
  std::string setting_ = os::environment_variable("FI_PROVIDER").value_or("");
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
    const auto name = choice.name_for(plugin);
    if (!name) continue;
    const AnsweringAs answering(*name);
    InfoPtr found = ask_provider(*plugin.provider, query, candidates == 1);
    for (fi_info* entry = found.get(); entry != nullptr; entry = entry->next) {
      set_provider_name(*entry, *name);
      entry->fabric_attr->prov_version = plugin.provider->version;
      entry->fabric_attr->api_version = query.version;
    }
    list.append(std::move(found));
  }
  if (candidates == 0) choice.explain_no_match();
  return -FI_ENODATA;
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
  const bool ours =
      attr.prov_name != nullptr && NameFilter::from_hint(attr.prov_name).asks_for(kOurProvider);
  return ours ? nullptr : next_library();
}

int open_fabric(fi_fabric_attr& attr, fid_fabric*& fabric, void* context) {
  if (const NextLibrary* next = other_owner_of(attr)) return next->fabric(&attr, &fabric, context);
  if (attr.prov_name == nullptr || attr.name == nullptr) return -FI_EINVAL;
  const NameFilter wanted = NameFilter::from_hint(attr.prov_name);
  for (const Plugin& plugin : plugins()) {
    if (!wanted.asks_for(plugin.provider->name) && !wanted.asks_for(plugin.alias)) continue;
    const int result = plugin.provider->fabric(&attr, &fabric, context);
    if (result == 0) fabric->api_version = attr.api_version;
    return result;
  }
  base::warn("fi_fabric: there is no provider named '{}'", attr.prov_name);
  return -FI_ENODEV;
}

}  // namespace ndverbs::loader

#include "loader/next.hpp"

#include <algorithm>
#include <atomic>
#include <type_traits>

#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "loader/version.hpp"
#include "os/folder.hpp"
#include "os/module.hpp"

namespace ndverbs::loader {
namespace {

constexpr const char* kNextSetting = "NDVERBS_LIBFABRIC_NEXT";
constexpr std::string_view kNextFile = os::kWindows ? "\\libfabric-next.dll" : "/libfabric-next.so";

struct NextSlot {
  std::optional<NextLibrary> library;
  std::string error;
};

std::atomic<fi_provider* (*)()> our_provider_entry;

std::optional<std::string> file_beside_us() {
  const std::string folder = os::own_module_folder();
  const std::string wanted = folder + std::string(kNextFile);
  std::string ignored;
  for (const std::string& path : os::files_in(folder, ignored)) {
    if (base::equal_ignoring_case(path, wanted)) return path;
  }
  return std::nullopt;
}

std::optional<NextLibrary> bind_next(const std::string& path, std::string& error) {
  os::Module module = os::Module::load(path, error);
  if (!module) return std::nullopt;
  NextLibrary next{};
  const auto may = [&module](auto& function, const char* name) {
    function = module.find<std::remove_reference_t<decltype(*function)>>(name);
    return function != nullptr;
  };
  const auto must = [&](auto& function, const char* name) {
    if (!may(function, name) && error.empty()) error = fmt::format("it does not export {}", name);
  };
  must(next.getinfo, "fi_getinfo");
  must(next.version, "fi_version");
  must(next.dupinfo, "fi_dupinfo");
  must(next.freeinfo, "fi_freeinfo");
  must(next.fabric, "fi_fabric");
  must(next.tostr, "fi_tostr");
  must(next.getparams, "fi_getparams");
  must(next.freeparams, "fi_freeparams");
  may(next.tostr_r, "fi_tostr_r");
  may(next.log, "fi_log");
  may(next.log_enabled, "fi_log_enabled");
  may(next.log_ready, "fi_log_ready");
  may(next.param_define, "fi_param_define");
  may(next.param_get, "fi_param_get");
  may(next.fabric2, "fi_fabric2");
  fid* unused = nullptr;
  if (may(next.open, "fi_open") &&
      next.open(kApiVersion, kIdentityProbe, nullptr, 0, 0, &unused, nullptr) == -FI_EALREADY) {
    error = "it is ndverbs' own libfabric, not the one that ndverbs replaced";
  }
  if (!error.empty()) return std::nullopt;
  module.pin();
  return next;
}

NextSlot load_next() {
  const auto named = base::text_setting(kNextSetting);
  const auto path = named ? named : file_beside_us();
  NextSlot slot;
  if (!path) return slot;
  slot.library = bind_next(*path, slot.error);
  if (!slot.library) {
    slot.error = fmt::format(
        "cannot pass calls on to {}: {}. {}", *path, slot.error,
        named ? fmt::format("Correct or unset {}", kNextSetting) : "Replace or remove that file");
  }
  return slot;
}

const NextSlot& next_slot() noexcept {
  // The slot is never destroyed, since programs free the next library's objects from their own
  // destructors.
  static const NextSlot* const slot = []() -> const NextSlot* {
    try {
      return new NextSlot(load_next());
    } catch (const std::bad_alloc&) {
      static const NextSlot kFailed{.error = "out of memory"};
      return &kFailed;
    }
  }();
  return *slot;
}

}  // namespace

const NextLibrary* next_library() noexcept {
  const auto& library = next_slot().library;
  return library ? &*library : nullptr;
}

const std::string& next_library_error() noexcept { return next_slot().error; }

void note_our_provider(fi_provider* (*entry)()) noexcept { our_provider_entry = entry; }

Caller caller_at(const void* address) noexcept {
  const NextLibrary* next = next_library();
  const os::Module module = next != nullptr ? os::Module::containing(address) : os::Module();
  if (!module) return Caller::kProgram;
  if (auto* const entry = module.find<fi_provider*()>("fi_prov_ini")) {
    return entry == our_provider_entry ? Caller::kOurPlugin : Caller::kNextLibrary;
  }
  // When a plug-in reaches us by a tail call, the return address is in the next library itself.
  const bool library = module.find<decltype(fi_getinfo)>("fi_getinfo") == next->getinfo;
  return library ? Caller::kNextLibrary : Caller::kProgram;
}

}  // namespace ndverbs::loader

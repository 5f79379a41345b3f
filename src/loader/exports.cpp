// The functions of libfabric.dll. Each checks its pointers, stops exceptions, and passes on what
// belongs to the next library.
#include <rdma/fabric.h>
#include <rdma/providers/fi_log.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <exception>

#include "base/text.hpp"
#include "loader/describe.hpp"
#include "loader/error_text.hpp"
#include "loader/info.hpp"
#include "loader/log.hpp"
#include "loader/name_filter.hpp"
#include "loader/next.hpp"
#include "loader/parameters.hpp"
#include "loader/plugins.hpp"
#include "loader/selection.hpp"
#include "loader/version.hpp"
#include "os/module.hpp"

namespace {

using namespace ndverbs::loader;

template <class Result, class Body>
Result guarded(Result out_of_memory, Body body) noexcept {
  try {
    start_log();
    return body();
  } catch (const std::exception&) {
    return out_of_memory;
  }
}

// The longest log line or help text, and the longest result of fi_tostr.
using TextBuffer = std::array<char, 8192>;

const fi_provider& or_core(const fi_provider* provider) {
  return provider == nullptr ? core_provider() : *provider;
}

// Returns the next library's `function`, or null if it has none or the provider is ours.
template <class Function>
Function theirs(Function NextLibrary::* function, const fi_provider* provider) {
  const bool ours = provider != nullptr && provider->name == kOurProvider;
  return ours || next_library() == nullptr ? nullptr : next_library()->*function;
}

// Returns the next library if `caller` should get that library's answer, as all but our provider
// should.
const NextLibrary* answering(const void* caller) {
  return caller_at(caller) == Caller::kOurPlugin ? nullptr : next_library();
}

char* write_text(const void* caller, char* buffer, size_t size, const void* data, fi_type type) {
  if (buffer == nullptr || size == 0 || data == nullptr) return nullptr;
  const NextLibrary* next =
      allocated_here(static_cast<const fi_info*>(data)) ? nullptr : answering(caller);
  if (next != nullptr && next->tostr_r != nullptr) return next->tostr_r(buffer, size, data, type);
  return guarded<char*>(nullptr, [&] {
    const char* given = next != nullptr ? next->tostr(data, type) : nullptr;
    const std::string text = given != nullptr ? given : describe(data, type);
    buffer[text.copy(buffer, size - 1)] = '\0';
    return buffer;
  });
}

}  // namespace

// Programs pass this version to fi_getinfo, so one newer than the next library's would lose them
// that library's providers.
NDVERBS_LISTED_EXPORT uint32_t fi_version() {
  const NextLibrary* next = answering(NDVERBS_RETURN_ADDRESS());
  return next != nullptr ? next->version() : kApiVersion;
}

NDVERBS_LISTED_EXPORT int fi_getinfo(uint32_t version, const char* node, const char* service,
                                     uint64_t flags, const fi_info* hints, fi_info** info) {
  if (info == nullptr) return -FI_EINVAL;
  if (caller_at(NDVERBS_RETURN_ADDRESS()) == Caller::kNextLibrary) {
    return next_library()->getinfo(version, node, service, flags, hints, info);
  }
  return guarded(-FI_ENOMEM,
                 [&] { return get_info({version, node, service, flags, hints}, *info); });
}

NDVERBS_LISTED_EXPORT fi_info* fi_dupinfo(const fi_info* info) {
  const Caller caller = caller_at(NDVERBS_RETURN_ADDRESS());
  const bool foreign = caller == Caller::kProgram && info != nullptr && !allocated_here(info);
  if (next_library() != nullptr && (foreign || caller == Caller::kNextLibrary)) {
    return next_library()->dupinfo(info);
  }
  return guarded<fi_info*>(
      nullptr, [&] { return (info == nullptr ? allocate_info() : copy_info(*info)).release(); });
}

NDVERBS_LISTED_EXPORT void fi_freeinfo(fi_info* info) { free_info(info); }

NDVERBS_LISTED_EXPORT int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  if (attr == nullptr || fabric == nullptr) return -FI_EINVAL;
  return guarded(-FI_ENOMEM, [&] { return open_fabric(*attr, *fabric, context); });
}

NDVERBS_LISTED_EXPORT int fi_fabric2(fi_info* info, fid_fabric** fabric, uint64_t flags,
                                     void* context) {
  if (info == nullptr || info->fabric_attr == nullptr) return -FI_EINVAL;
  return guarded(-FI_ENOMEM, [&] {
    const NextLibrary* next = other_owner_of(*info->fabric_attr);
    if (next != nullptr && next->fabric2 != nullptr)
      return next->fabric2(info, fabric, flags, context);
    return flags != 0 ? -FI_EINVAL : fi_fabric(info->fabric_attr, fabric, context);
  });
}

NDVERBS_LISTED_EXPORT int fi_open(uint32_t version, const char* name, void* attr, size_t attr_len,
                                  uint64_t flags, fid** object, void* context) {
  if (name == nullptr || object == nullptr) return -FI_EINVAL;
  if (std::string_view(name) == kIdentityProbe) return -FI_EALREADY;
  if (const auto open = theirs(&NextLibrary::open, nullptr)) {
    return open(version, name, attr, attr_len, flags, object, context);
  }
  if (!ndverbs::base::equal_ignoring_case(name, "logging")) return -FI_ENOSYS;
  if (attr_len != 0) return -FI_EINVAL;
  return flags == 0 ? open_log(object, context) : -FI_EBADFLAGS;
}

NDVERBS_LISTED_EXPORT const char* fi_strerror(int error) { return error_text(error); }

NDVERBS_LISTED_EXPORT char* fi_tostr_r(char* buffer, size_t size, const void* data, fi_type type) {
  return write_text(NDVERBS_RETURN_ADDRESS(), buffer, size, data, type);
}

NDVERBS_LISTED_EXPORT char* fi_tostr(const void* data, fi_type type) {
  static thread_local TextBuffer buffer;
  return write_text(NDVERBS_RETURN_ADDRESS(), buffer.data(), buffer.size(), data, type);
}

NDVERBS_LISTED_EXPORT int fi_log_enabled(const fi_provider* provider, fi_log_level level,
                                         fi_log_subsys subsystem) {
  if (const auto enabled = theirs(&NextLibrary::log_enabled, provider))
    return enabled(provider, level, subsystem);
  return guarded(0, [&] { return log_enabled(or_core(provider), level, subsystem); });
}

NDVERBS_LISTED_EXPORT int fi_log_ready(const fi_provider* provider, fi_log_level level,
                                       fi_log_subsys subsystem, uint64_t* next_time) {
  if (next_time == nullptr) return 0;
  if (const auto ready = theirs(&NextLibrary::log_ready, provider))
    return ready(provider, level, subsystem, next_time);
  return guarded(0, [&] { return log_ready(or_core(provider), level, subsystem, *next_time); });
}

NDVERBS_LISTED_EXPORT void fi_log(const fi_provider* provider, fi_log_level level,
                                  fi_log_subsys subsystem, const char* function, int line,
                                  const char* format, ...) {
  TextBuffer message;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  if (const auto log = theirs(&NextLibrary::log, provider)) {
    log(provider, level, subsystem, function, line, "%s", message.data());
    return;
  }
  guarded(0, [&] {
    log_message(or_core(provider), level, subsystem, function, line, message.data());
    return 0;
  });
}

NDVERBS_LISTED_EXPORT int fi_param_define(const fi_provider* provider, const char* name,
                                          fi_param_type type, const char* help_format, ...) {
  if (name == nullptr || help_format == nullptr || *help_format == '\0') return -FI_EINVAL;
  TextBuffer help;
  va_list arguments;
  va_start(arguments, help_format);
  std::vsnprintf(help.data(), help.size(), help_format, arguments);
  va_end(arguments);
  if (const auto define = theirs(&NextLibrary::param_define, provider))
    return define(provider, name, type, "%s", help.data());
  return guarded(-FI_ENOMEM, [&] {
    define_parameter(or_core(provider), name, type, help.data());
    return 0;
  });
}

NDVERBS_LISTED_EXPORT int fi_param_get(fi_provider* provider, const char* name, void* value) {
  if (name == nullptr || value == nullptr) return -FI_EINVAL;
  if (const auto get = theirs(&NextLibrary::param_get, provider)) return get(provider, name, value);
  return guarded(-FI_ENOMEM, [&] { return read_parameter(or_core(provider), name, value); });
}

NDVERBS_LISTED_EXPORT int fi_getparams(fi_param** params, int* count) {
  if (params == nullptr || count == nullptr) return -FI_EINVAL;
  return guarded(-FI_ENOMEM, [&] {
    plugins();  // Providers define their parameters as they load.
    *params = list_parameters(*count);
    return 0;
  });
}

NDVERBS_LISTED_EXPORT void fi_freeparams(fi_param* params) { free_parameters(params); }

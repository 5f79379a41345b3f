// The functions of libfabric.dll. Each checks its pointers and stops exceptions.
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
#include "loader/parameters.hpp"
#include "loader/plugins.hpp"
#include "loader/selection.hpp"
#include "loader/version.hpp"
#include "os/platform.hpp"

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

}  // namespace

NDVERBS_EXPORT uint32_t fi_version() { return kApiVersion; }

NDVERBS_EXPORT int fi_getinfo(uint32_t version, const char* node, const char* service,
                              uint64_t flags, const fi_info* hints, fi_info** info) {
  if (info == nullptr) return -FI_EINVAL;
  return guarded(-FI_ENOMEM,
                 [&] { return get_info({version, node, service, flags, hints}, *info); });
}

NDVERBS_EXPORT fi_info* fi_dupinfo(const fi_info* info) {
  return guarded<fi_info*>(
      nullptr, [&] { return (info == nullptr ? allocate_info() : copy_info(*info)).release(); });
}

NDVERBS_EXPORT void fi_freeinfo(fi_info* info) { free_info(info); }

NDVERBS_EXPORT int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  if (attr == nullptr || fabric == nullptr) return -FI_EINVAL;
  return guarded(-FI_ENOMEM, [&] { return open_fabric(*attr, *fabric, context); });
}

NDVERBS_EXPORT int fi_fabric2(fi_info* info, fid_fabric** fabric, uint64_t flags, void* context) {
  if (info == nullptr || flags != 0) return -FI_EINVAL;
  return fi_fabric(info->fabric_attr, fabric, context);
}

NDVERBS_EXPORT int fi_open(uint32_t, const char* name, void*, size_t attr_len, uint64_t flags,
                           fid** object, void* context) {
  if (name == nullptr || object == nullptr) return -FI_EINVAL;
  if (!ndverbs::base::equal_ignoring_case(name, "logging")) return -FI_ENOSYS;
  if (attr_len != 0) return -FI_EINVAL;
  return flags == 0 ? open_log(object, context) : -FI_EBADFLAGS;
}

NDVERBS_EXPORT const char* fi_strerror(int error) { return error_text(error); }

NDVERBS_EXPORT char* fi_tostr_r(char* buffer, size_t size, const void* data, fi_type type) {
  if (buffer == nullptr || size == 0 || data == nullptr) return nullptr;
  return guarded<char*>(nullptr, [&] {
    buffer[describe(data, type).copy(buffer, size - 1)] = '\0';
    return buffer;
  });
}

NDVERBS_EXPORT char* fi_tostr(const void* data, fi_type type) {
  static thread_local TextBuffer buffer;
  return fi_tostr_r(buffer.data(), buffer.size(), data, type);
}

NDVERBS_EXPORT int fi_log_enabled(const fi_provider* provider, fi_log_level level,
                                  fi_log_subsys subsystem) {
  return guarded(0, [&] { return log_enabled(or_core(provider), level, subsystem); });
}

NDVERBS_EXPORT int fi_log_ready(const fi_provider* provider, fi_log_level level,
                                fi_log_subsys subsystem, uint64_t* next_time) {
  if (next_time == nullptr) return 0;
  return guarded(0, [&] { return log_ready(or_core(provider), level, subsystem, *next_time); });
}

NDVERBS_EXPORT void fi_log(const fi_provider* provider, fi_log_level level, fi_log_subsys subsystem,
                           const char* function, int line, const char* format, ...) {
  TextBuffer message;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  guarded(0, [&] {
    log_message(or_core(provider), level, subsystem, function, line, message.data());
    return 0;
  });
}

NDVERBS_EXPORT int fi_param_define(const fi_provider* provider, const char* name,
                                   fi_param_type type, const char* help_format, ...) {
  if (name == nullptr || help_format == nullptr || *help_format == '\0') return -FI_EINVAL;
  TextBuffer help;
  va_list arguments;
  va_start(arguments, help_format);
  std::vsnprintf(help.data(), help.size(), help_format, arguments);
  va_end(arguments);
  return guarded(-FI_ENOMEM, [&] {
    define_parameter(or_core(provider), name, type, help.data());
    return 0;
  });
}

NDVERBS_EXPORT int fi_param_get(fi_provider* provider, const char* name, void* value) {
  if (name == nullptr || value == nullptr) return -FI_EINVAL;
  return guarded(-FI_ENOMEM, [&] { return read_parameter(or_core(provider), name, value); });
}

NDVERBS_EXPORT int fi_getparams(fi_param** params, int* count) {
  if (params == nullptr || count == nullptr) return -FI_EINVAL;
  return guarded(-FI_ENOMEM, [&] {
    plugins();  // Providers define their parameters as they load.
    *params = list_parameters(*count);
    return 0;
  });
}

NDVERBS_EXPORT void fi_freeparams(fi_param* params) { free_parameters(params); }

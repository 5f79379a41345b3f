#include "fabric/provider.hpp"

#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/info/getinfo.hpp"
#include "os/module.hpp"

namespace ndverbs::fabric {
namespace {

fi_provider provider{
    .version = FI_VERSION(NDVERBS_VERSION_MAJOR, NDVERBS_VERSION_MINOR),
    .name = kProviderName,
    .getinfo =
        [](std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
           const fi_info* hints, fi_info** found) {
          return barrier<int>(
              [&] { return get_info({version, node, service, flags, hints}, *found); });
        },
    .fabric = [](fi_fabric_attr*, fid_fabric** opened,
                 void* context) { return barrier<int>([&] { *opened = new Fabric(context); }); },
    .cleanup = [] {},
};

struct SizeSetting {
  const char* name;
  core::SizeField field;
  const char* help;
};

constexpr SizeSetting kSizeSettings[] = {
    {"tx_size", &core::QueueSizes::tx_depth, "transmit queue depth"},
    {"rx_size", &core::QueueSizes::rx_depth, "receive queue depth"},
    {"tx_iov_limit", &core::QueueSizes::tx_sge, "buffers in a transmit"},
    {"rx_iov_limit", &core::QueueSizes::rx_sge, "buffers in a receive"},
    {"inline_size", &core::QueueSizes::inline_size, "inject size"},
};

// Names the variable that a value came from, for warnings. Our libfabric.dll falls back on
// FI_VERBS_* when FI_NDVERBS_* is unset and the program asks for "verbs".
std::string variable_of(const SizeSetting& setting) {
  const std::string name = base::in_capitals(setting.name);
  const std::string ours = "FI_NDVERBS_" + name;
  return base::text_setting(ours.c_str()) ? ours : "FI_VERBS_" + name;
}

fi_log_level fabric_level(base::LogLevel level) {
  if (level == base::LogLevel::kWarn) return FI_LOG_WARN;
  return level == base::LogLevel::kInfo ? FI_LOG_INFO : FI_LOG_DEBUG;
}

// Stock libfabric lists `ndverbs;ofi_rxm` ahead of any plug-in's own FI_EP_RDM, and a provider
// cannot tell whether that name was asked for. libfabric's private `disable_layering`, which it
// keeps in the provider's context, makes it layer only when a hint names both.
void prefer_own_rdm() {
  if (base::text_setting("FI_PROVIDER").value_or("").find("ofi_rxm") != std::string::npos) return;
  if (const auto offset = libfabric::disable_layering_offset(fi_version()))
    reinterpret_cast<std::uint8_t*>(&provider.context)[*offset] = 1;
}

void start_provider() {
  os::pin_own_module();

  // A provider that declared the version of its headers would be skipped for a newer program.
  provider.fi_version = fi_version();
  prefer_own_rdm();
  base::set_log_sink({
      [](base::LogLevel level) {
        return fi_log_enabled(&provider, fabric_level(level), FI_LOG_CORE) != 0;
      },
      [](base::LogLevel level, const char* line) {
        fi_log(&provider, fabric_level(level), FI_LOG_CORE, kProviderName, 0, "%s\n", line);
      },
      "FI_LOG_LEVEL",
  });
  // The sizes are declared as strings, since libfabric would read a malformed number as 0.
  for (const SizeSetting& setting : kSizeSettings) {
    fi_param_define(&provider, setting.name, FI_PARAM_STRING, "Default %s (default: %u)",
                    setting.help, static_cast<unsigned>(core::kDefaultSizes.*setting.field));
  }
}

}  // namespace

core::QueueSizes default_sizes() {
  core::QueueSizes sizes = core::kDefaultSizes;
  for (const SizeSetting& setting : kSizeSettings) {
    char* text = nullptr;
    if (fi_param_get_str(&provider, setting.name, &text) != 0) continue;
    const std::uint64_t min = setting.field == &core::QueueSizes::inline_size ? 0 : 1;
    if (const auto size =
            base::checked_size(variable_of(setting).c_str(), text, {min, UINT32_MAX})) {
      sizes.*setting.field = *size;
    }
  }
  return sizes;
}

}  // namespace ndverbs::fabric

NDVERBS_EXPORT fi_provider* fi_prov_ini() {
  using namespace ndverbs::fabric;
  return barrier<int>(start_provider) == 0 ? &provider : nullptr;
}

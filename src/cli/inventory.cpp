#include "cli/inventory.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "core/error.hpp"

namespace ndverbs::cli {
namespace {

AdapterReport examine(const core::AdapterAddress& device) {
  const auto adapter = core::Adapter::open(device);
  const core::QueueSizes maxima = core::largest_sizes(*adapter);
  const core::QueueSizes defaults = core::with_defaults(*adapter, {}, core::kDefaultSizes);
  return {{},
          adapter->info(),
          adapter->traits(),
          maxima,
          core::fit_sizes(*adapter, maxima),
          defaults,
          core::fit_sizes(*adapter, defaults)};
}

Json sizes_json(const std::optional<core::QueueSizes>& sizes) {
  if (!sizes) return nullptr;
  return {{"tx_size", sizes->tx_depth},
          {"rx_size", sizes->rx_depth},
          {"tx_iov_limit", sizes->tx_sge},
          {"rx_iov_limit", sizes->rx_sge},
          {"inject_size", sizes->inline_size}};
}

Json limits_json(const spi::AdapterInfo& info) {
  return {{"max_message_size", info.max_transfer_length},
          {"max_registration_size", info.max_registration_size},
          {"max_completion_queue_size", info.max_completion_queue_depth},
          {"max_shared_receive_queue_size", info.max_shared_receive_queue_depth},
          {"max_read_buffers", info.max_read_sge},
          {"max_inbound_reads", info.max_inbound_read_limit},
          {"max_outbound_reads", info.max_outbound_read_limit},
          {"max_request_data", info.max_caller_data},
          {"max_reply_data", info.max_callee_data}};
}

Json adapter_json(const AdapterReport& adapter) {
  Json addresses = Json::array();
  for (const core::AdapterAddress& device : adapter.devices) {
    addresses.push_back({{"address", device.address().host()},
                         {"domain", device.name},
                         {"mtu", device.local.mtu},
                         {"bits_per_second", device.local.bits_per_second},
                         {"link_up", device.local.has_carrier}});
  }
  return {{"driver", adapter.driver().path()},
          {"software", adapter.driver().is_software()},
          {"transport", core::transport_name(adapter.traits.transport)},
          {"vendor_id", adapter.info.vendor_id},
          {"device_id", adapter.info.device_id},
          {"flags", adapter.info.adapter_flags},
          {"addresses", addresses},
          {"immediate_data", adapter.traits.has_immediates},
          {"holds_first_send", adapter.traits.defers_first_send},
          {"token_order", adapter.traits.swaps_tokens ? "network" : "host"},
          {"limits", limits_json(adapter.info)},
          {"queue_maxima", sizes_json(adapter.maxima)},
          {"largest_queues_that_open", sizes_json(adapter.largest)},
          {"default_queues_granted", sizes_json(adapter.defaults_granted)}};
}

void print_adapter(const AdapterReport& adapter, Output& output) {
  const spi::AdapterInfo& info = adapter.info;
  output.line("{} adapter {:04x}:{:04x}, transport {}",
              adapter.driver().is_software() ? "Software" : "Hardware", info.vendor_id,
              info.device_id, core::transport_name(adapter.traits.transport));
  output.line("  driver          {}", adapter.driver().path());
  for (const core::AdapterAddress& device : adapter.devices) {
    output.line("  address         {} ({}, MTU {}{})", device.address().host(), device.name,
                device.local.mtu, device.local.has_carrier ? "" : ", no link");
  }
  output.line("  message         up to {}, {} immediate data", size_text(info.max_transfer_length),
              adapter.traits.has_immediates ? "with" : "no");
  output.line("  private data    {} bytes in a request, {} in a reply", info.max_caller_data,
              info.max_callee_data);
  output.line("  reads in flight {} in, {} out", info.max_inbound_read_limit,
              info.max_outbound_read_limit);
  output.line("  other queues    {} completions, {} shared receives",
              info.max_completion_queue_depth, info.max_shared_receive_queue_depth);
  output.line("  each at most    {}", adapter.maxima.text());
  output.line("  opens together  {}", adapter.largest ? adapter.largest->text() : "nothing");
}

}  // namespace

Inventory::Inventory(const os::Catalog& catalog) {
  const core::AdapterAddresses machine(catalog);
  skipped = machine.skipped();
  for (const core::AdapterAddress& device : machine.all()) {
    const auto known = std::ranges::find_if(adapters, [&](const AdapterReport& adapter) {
      return adapter.devices.front().same_adapter(device);
    });
    try {
      (known != adapters.end() ? *known : adapters.emplace_back(examine(device)))
          .devices.push_back(device);
    } catch (const core::Error& error) {
      skipped.push_back(
          {device.driver->path(), fmt::format("on {}: {}", device.address().host(), error.what())});
    }
  }
}

bool Inventory::has_hardware() const {
  return std::ranges::any_of(
      adapters, [](const AdapterReport& adapter) { return !adapter.driver().is_software(); });
}

Json Inventory::json() const {
  Json all{{"adapters", Json::array()}, {"skipped", Json::array()}};
  for (const AdapterReport& adapter : adapters) all["adapters"].push_back(adapter_json(adapter));
  for (const core::SkippedDriver& driver : skipped)
    all["skipped"].push_back({{"driver", driver.path}, {"reason", driver.reason}});
  return all;
}

ExitCode run_info(const Options& options, Output& output) {
  const Inventory inventory(*options.catalog);
  for (const AdapterReport& adapter : inventory.adapters) print_adapter(adapter, output);
  for (const core::SkippedDriver& driver : inventory.skipped)
    output.line("Skipped {}: {}", driver.path, driver.reason);
  if (inventory.adapters.empty())
    output.line("There is no adapter. `ndverbs doctor` says what to do.");
  Json document{{"ok", !inventory.adapters.empty()}};
  document.update(inventory.json());
  output.document(document);
  return inventory.adapters.empty() ? kFailed : kOk;
}

}  // namespace ndverbs::cli

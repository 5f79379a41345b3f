#include <gtest/gtest.h>

#include <algorithm>

#include "core/device/adapter_addresses.hpp"
#include "core/device/known_addresses.hpp"
#include "core/error.hpp"
#include "core/fake/catalog.hpp"
#include "os/module.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace ndverbs::core {
namespace {

using enum fake::Behaviour;

using Hosts = std::vector<std::string>;

Hosts hardware_hosts(const AdapterAddresses& devices) {
  Hosts hosts;
  for (const AdapterAddress& device : devices.all()) {
    if (!device.driver->is_software()) hosts.push_back(device.address().host());
  }
  return hosts;
}

os::SocketAddress address_of(const char* host) {
  std::string error;
  return os::resolve({.node = host, .numeric = true}, error).at(0);
}

struct Discovery : testing::Test {
  fake::Catalog catalog;
};

TEST_F(Discovery, LoadsProvidersByEitherWayIn) {
  catalog.add(kWorks, 5);
  catalog.add(kNeedsFactory, 6);
  catalog.add(kHasNoAddress, 7);
  const AdapterAddresses devices(catalog);
  EXPECT_EQ(hardware_hosts(devices), (Hosts{"127.0.0.5", "127.0.0.6"}));
  EXPECT_TRUE(devices.skipped().empty());
}

TEST_F(Discovery, HardwareComesFirstAndSoftwareHasTheRest) {
  catalog.add(kWorks, 1);
  const AdapterAddresses devices(catalog);
  EXPECT_TRUE(devices.all().front().name.starts_with("nd-"));
  EXPECT_EQ(std::ranges::count(devices.all(), address_of("127.0.0.1"), &AdapterAddress::address),
            1);
  EXPECT_FALSE(devices.toward(address_of("127.0.0.1")).driver->is_software());
  EXPECT_TRUE(devices.toward(address_of("::1")).name.starts_with("soft-"));
}

TEST_F(Discovery, AddressesAreMatchedWhole) {
  catalog.add(kWorks, 12);
  const AdapterAddresses devices(catalog);
  EXPECT_FALSE(devices.with_address(address_of("127.0.0.12")).driver->is_software());
  EXPECT_TRUE(devices.with_address(address_of("127.0.0.1")).driver->is_software());
  EXPECT_TRUE(devices.with_address(address_of("127.0.0.123")).driver->is_software());
}

TEST_F(Discovery, IgnoresEntriesThatAreNotNetworkDirect) {
  catalog.add(kWorks, 20).service_flags = 0x66;  // TCP's.
  catalog.add(kWorks, 21).provider_flags = 0x4;
  catalog.add(kWorks, 22).provider_flags = 0x10;
  catalog.add(kWorks, 23).socket_type = SOCK_STREAM;
  catalog.add(kWorks, 24).protocol = IPPROTO_TCP;
  catalog.add(kWorks, 25).protocol_max_offset = 1;
  catalog.add(kWorks, 26).address_family = AF_UNSPEC;
  catalog.add(kWorks, 27).service_flags |= 0x20000;  // Further flags do no harm.
  const AdapterAddresses devices(catalog);
  EXPECT_EQ(hardware_hosts(devices), Hosts{"127.0.0.27"});
  EXPECT_TRUE(devices.skipped().empty());
}

TEST_F(Discovery, ProviderWithAnEntryForEachFamilyCountsOnce) {
  catalog.add(kWorks, 5);
  catalog.add(kWorks, 5).address_family = AF_INET6;
  EXPECT_EQ(find_drivers(catalog).usable.size(), 2U);  // With the software adapter.
}

TEST_F(Discovery, EachBadProviderGetsOneLogLineAndHidesNoOther) {
  os::CatalogEntry& old = catalog.add(kWorks, 30);
  old.version = 1;
  old.provider_flags = 0x4;
  catalog.add(kWorks, 31, os::packaged_library_path("uninstalled"));
  catalog.add(kWorks, 32, "");
  catalog.add(kHasNoProvider, 33);
  catalog.add(kCannotList, 34);
  catalog.add(kCannotOpen, 35);
  catalog.add(kWorks, 35);  // The next to list an address gets it.
  const test::Log log([&] {
    for (int search = 0; search < 2; ++search) {
      const AdapterAddresses devices(catalog);
      EXPECT_EQ(hardware_hosts(devices), Hosts{"127.0.0.35"});
      EXPECT_EQ(devices.skipped().size(), 6U);
    }
  });
  EXPECT_EQ(log.lines_with({"skipping"}).size(), 5U);
  for (const char* cause : {"uninstalled", "Card 32", "version 2 interface", "ND_DEVICE_NOT_READY",
                            "ND_DEVICE_REMOVED"}) {
    EXPECT_TRUE(log.has_line({"skipping", cause})) << cause;
  }
}

TEST_F(Discovery, UnreadableCatalogLeavesTheSoftwareAdapter) {
  catalog.is_broken = true;
  const AdapterAddresses devices(catalog);
  EXPECT_EQ(devices.skipped().size(), 1U);
  EXPECT_TRUE(devices.with_address(address_of("127.0.0.1")).driver->is_software());
}

TEST_F(Discovery, SoftwareAdapterInTheCatalogIsStillSoftware) {
  catalog.add(kWorks, 40, os::packaged_library_path("softnd"));
  catalog.add(kWorks, 1);
  EXPECT_EQ(hardware_hosts(AdapterAddresses(catalog)), Hosts{"127.0.0.1"});
  const test::ScopedVariable off("NDVERBS_SOFT", "Off");
  const AdapterAddresses devices(catalog);
  EXPECT_EQ(devices.all().size(), 1U);
  EXPECT_THROW(devices.toward(address_of("::1")), Error);
}

TEST_F(Discovery, LastLookServesUntilACardComesOrGoes) {
  const test::ScopedVariable named("NDVERBS_PROVIDERS", os::packaged_library_path("ndfake"));
  const os::SocketAddress local = address_of("127.0.0.1");
  const auto first = addresses_for(local);
  EXPECT_EQ(addresses_for(local), first);
  EXPECT_NE(addresses_for(address_of("0.0.0.0")), first) << "the card may have a new address";
  EXPECT_TRUE(adapter_address_toward(local).driver->is_software());
  {
    const test::ScopedVariable host(fake::kHostVariable, "1");
    EXPECT_FALSE(adapter_address_toward(local).driver->is_software());
  }
  EXPECT_TRUE(adapter_address_of(local).driver->is_software());
}

TEST_F(Discovery, Version1EntryIsWorthAWarningOnlyWithoutANewerDriver) {
  catalog.add(kWorks, 50, "old card").version = 1;
  const test::Log alone([&] { find_drivers(catalog); });
  EXPECT_TRUE(alone.has_line({"warn", "old card", "version 1"}));

  fake::Catalog twins;
  twins.add(kWorks, 51, "old twin").version = 1;
  twins.add(kHasNoAddress, 52);  // Its link is down.
  const test::Log beside(
      [&] { EXPECT_EQ(find_drivers(twins).skipped.at(0).cause, SkipCause::kSuperseded); });
  EXPECT_TRUE(beside.lines_with({"warn"}).empty());
}

TEST_F(Discovery, NamedProvidersComeBeforeTheCatalogs) {
  catalog.add(kWorks, 5);
  const test::ScopedVariable host(fake::kHostVariable, "6");
  const test::ScopedVariable named("NDVERBS_PROVIDERS",
                                   "absent" + std::string(1, os::kPathListSeparator) + " \"" +
                                       os::packaged_library_path("ndfake") + "\"");
  const AdapterAddresses devices(catalog);
  EXPECT_EQ(hardware_hosts(devices), (Hosts{"127.0.0.6", "127.0.0.5"}));
  EXPECT_EQ(devices.skipped().at(0).path, "absent");
}

}  // namespace
}  // namespace ndverbs::core

#include <gtest/gtest.h>

#include "cli/commands.hpp"
#include "core/device/adapter_addresses.hpp"
#include "core/fake/catalog.hpp"
#include "spi/catalog.hpp"

namespace ndverbs::cli {
namespace {

struct Catalog : testing::Test {
  // Expects the exit code, and `text` on standard output.
  void expect(Command& command, ExitCode code, std::string_view text, bool json = false) const {
    testing::internal::CaptureStdout();
    const ExitCode result =
        run(command, {.json = json,
                      .force = force,
                      .catalog = &catalog,
                      .read_firewall = [] { return std::optional(os::Firewall{{{"public"}}}); },
                      .unprivileged_writer = writer});
    const std::string output = testing::internal::GetCapturedStdout();
    EXPECT_EQ(result, code) << output;
    EXPECT_NE(output.find(text), std::string::npos) << output;
  }

  fake::Catalog catalog;
  bool force = false;
  decltype(Options::unprivileged_writer) writer = [](const std::string&) {
    return std::optional<std::string>();
  };
};

TEST_F(Catalog, RegisterAndUnregisterAreSafeToRepeatAndLeaveOthersAlone) {
  catalog.add(fake::Behaviour::kWorks, 5);
  expect(run_register, kOk, "is now registered");
  expect(run_register, kOk, "was already registered");
  const auto entries = catalog.entries();
  ASSERT_EQ(entries.size(), 3U);
  EXPECT_TRUE(std::ranges::all_of(entries, spi::is_network_direct));
  EXPECT_EQ(entries.back().version, 0x20000);
  EXPECT_TRUE(core::AdapterAddresses(catalog).skipped().empty());

  expect(run_unregister, kOk, "is now out");
  expect(run_unregister, kOk, "\"changed\": false", true);
  EXPECT_EQ(catalog.entries().size(), 1U);
}

TEST_F(Catalog, RegisterReplacesTheEntryOfAPackageThatMoved) {
  expect(run_register, kOk, "registered");
  const auto entries = catalog.entries();
  catalog.remove(entries.front().provider_id);
  catalog.install("elsewhere/softnd.dll", entries);
  expect(run_register, kOk, "is now registered");
  EXPECT_EQ(catalog.entries().size(), 2U);
  EXPECT_EQ(catalog.path_of(entries.front().provider_id), os::packaged_library_path("softnd"));
}

TEST_F(Catalog, ChangeThatNeedsAnAdministratorOrDidNotStickIsAFailure) {
  for (Command* change : {run_register, run_unregister}) {
    catalog.is_administrator = false;
    expect(*change, kNeedsAdministrator, "administrator", true);
    catalog.is_administrator = catalog.forgets_changes = true;
    expect(*change, kFailed, "reported success", true);
    catalog.forgets_changes = false;
    expect(*change, kOk, "is now");
  }
}

TEST_F(Catalog, RegisterRefusesAFolderThatUsersCanChangeUnlessForced) {
  writer = [](const std::string&) { return std::optional<std::string>("Users can change bin"); };
  expect(run_register, kFailed, "Users can change bin", true);
  EXPECT_TRUE(catalog.entries().empty());
  force = true;
  expect(run_register, kOk, "is now registered");
}

TEST_F(Catalog, DoctorOnlyNotesAVersion1EntryBesideANewerDriver) {
  catalog.add(fake::Behaviour::kWorks, 5).version = 1;
  catalog.add(fake::Behaviour::kHasNoAddress, 6);
  expect(run_doctor, kOk, "note  providers");
}

TEST_F(Catalog, DoctorAsksTheFirewall) { expect(run_doctor, kOk, "remoteip=localsubnet"); }

TEST_F(Catalog, DoctorAndInfoNameAVersion1Provider) {
  catalog.add(fake::Behaviour::kWorks, 5).version = 1;
  expect(run_info, kOk, "NetworkDirect version 1");
  expect(run_doctor, kFailed, "To do: install a newer driver");
}

}  // namespace
}  // namespace ndverbs::cli

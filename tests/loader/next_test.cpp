// The next library is chosen once, so CMakeLists.txt starts a process for each of these suites.
#include <rdma/providers/fi_prov.h>

#include "loader/support.hpp"
#include "os/environment.hpp"
#include "os/module.hpp"

namespace ndverbs::loader {
namespace {

struct PassThrough : testing::Test {
  static int their_infos() {
    fid* unused = nullptr;
    return fi_open(kOldApi, "count", nullptr, 0, 0, &unused, nullptr);
  }
  void TearDown() override { EXPECT_EQ(their_infos(), 0); }
};

TEST_F(PassThrough, ItsProvidersComeFirstAndKeepTheirNames) {
  EXPECT_EQ(names_in(infos_for(nullptr)), "verbs ndverbs ndverbs");
  EXPECT_EQ(names_in(infos_for("verbs")), "verbs");
  EXPECT_EQ(names_in(infos_for("ndverbs")), "ndverbs ndverbs");
  const ScopedVariable only("FI_PROVIDER", "verbs");
  EXPECT_EQ(names_in(infos_for(nullptr)), "verbs");
}

TEST_F(PassThrough, EachStackWithRxmBelongsToTheOwnerOfItsCore) {
  EXPECT_EQ(names_in(infos_for("verbs;ofi_rxm")), "");
  const Info ours = infos_for("ndverbs;ofi_rxm");
  ASSERT_EQ(names_in(ours), "ndverbs;ofi_rxm");
  fid_fabric* fabric = nullptr;
  EXPECT_EQ(fi_fabric(ours->fabric_attr, &fabric, nullptr), 0);

  std::string name = "verbs;ofi_rxm";
  fi_fabric_attr theirs{.name = name.data(), .prov_name = name.data()};
  EXPECT_EQ(fi_fabric(&theirs, &fabric, nullptr), -FI_ENOKEY);
}

TEST_F(PassThrough, ProgramsSeeItsVersionAndStillReachOursWithANewerOne) {
  EXPECT_EQ(fi_version(), kOldApi);
  EXPECT_EQ(names_in(infos_for("ndverbs", FI_VERSION(2, 6))), "ndverbs ndverbs");
}

TEST_F(PassThrough, AProgramThatNeverAskedForUsHearsNothing) {
  EXPECT_EQ(log_of([] { EXPECT_EQ(infos_for("psm2"), nullptr); }), "");
}

TEST_F(PassThrough, EachEntryIsCopiedShownAndOpenedByItsOwner) {
  const Info list = infos_for(nullptr);
  const Info theirs = owned(fi_dupinfo(list.get()));
  const Info ours = owned(fi_dupinfo(list->next));
  EXPECT_EQ(their_infos(), 2);
  EXPECT_STREQ(fi_tostr(theirs.get(), FI_TYPE_INFO), "the stand-in's text");
  EXPECT_HAS(fi_tostr(ours.get(), FI_TYPE_INFO), "prov_name: ndverbs");
  fid_fabric* fabric = nullptr;
  EXPECT_EQ(fi_fabric(theirs->fabric_attr, &fabric, nullptr), -FI_ENOKEY);
  EXPECT_EQ(fi_fabric(ours->fabric_attr, &fabric, nullptr), 0);
}

TEST_F(PassThrough, ItsPluginsBindToUsAndReachIt) {
  std::string error;
  const std::string file = os::kWindows ? "other-fi.dll" : "libother-fi.so";
  os::Module plugin = os::Module::load(os::own_module_folder() + "/more providers/" + file, error);
  ASSERT_TRUE(plugin) << error;
  plugin.find<fi_provider*()>("fi_prov_ini")();
  plugin.pin();
  EXPECT_EQ(names_in(infos_for("other")), "other other");

  const std::string parameters = parameter_text();
  EXPECT_HAS(parameters, "depth= from the stand-in");
  EXPECT_HAS(parameters, "FI_NDVERBS_DEPTH");
}

TEST(PassThroughError, FailsEachSearchAndSaysWhy) {
  fi_info* list = nullptr;
  const std::string log = log_of(
      [&] { EXPECT_EQ(fi_getinfo(kOldApi, nullptr, nullptr, 0, nullptr, &list), -FI_EINVAL); });
  EXPECT_HAS(log, os::environment_variable("EXPECTED").value());
  EXPECT_HAS(log, "NDVERBS_LIBFABRIC_NEXT");
}

// Debian's libfabric, which also loads the plug-in "other" from FI_PROVIDER_PATH.
TEST(PassThroughToStock, KeepsItsLayeredProvidersAndPluginsWorking) {
  const std::string all = names_in(infos_for(nullptr));
  EXPECT_TRUE(all.ends_with(" ndverbs ndverbs")) << all;
  const Info info = infos_for("tcp;ofi_rxm");
  ASSERT_TRUE(info);
  fid_fabric* fabric = nullptr;
  ASSERT_EQ(fi_fabric(info->fabric_attr, &fabric, nullptr), 0);
  EXPECT_EQ(fi_close(&fabric->fid), 0);
  EXPECT_HAS(parameter_text(), "FI_OTHER_DEPTH");

  const ScopedVariable only("FI_PROVIDER", "^ndverbs");
  EXPECT_EQ(names_in(infos_for(nullptr)).find("ndverbs"), std::string::npos);
}

}  // namespace
}  // namespace ndverbs::loader

#include "loader/support.hpp"
#include "os/module.hpp"

namespace ndverbs::loader {
namespace {

// Providers load only once, so this environment loads them before any test runs.
class LoadProviders : public testing::Environment {
 public:
  static inline std::string log;

  void SetUp() override {
    const std::string folder = os::own_module_folder();
    const char separator = os::kPathListSeparator;
    set_variable("FI_PROVIDER_PATH", folder + "/more providers" + separator + folder + "/absent");
    log = log_of([] {
      fi_info* list = nullptr;
      fi_getinfo(kOldApi, nullptr, nullptr, 0, nullptr, &list);
      fi_freeinfo(list);
    });
  }
};
const auto* const kLoadProviders = testing::AddGlobalTestEnvironment(new LoadProviders);

TEST(Loading, ABadFileOrFolderIsNamedAndHidesNoProvider) {
  EXPECT_HAS(LoadProviders::log, "broken-fi");
  EXPECT_HAS(LoadProviders::log, "absent");
  EXPECT_EQ(names_in(infos_for(nullptr)), "other other ndverbs ndverbs");
}

TEST(Loading, TheFirstProviderOfANameWins) {
  EXPECT_EQ(infos_for("other")->fabric_attr->prov_version, 8U);
}

TEST(Selection, FollowsHintsAndTheSetting) {
  const struct {
    const char* hint;
    const char* setting;
    const char* expected;
  } cases[] = {
      {"ndverbs", "", "ndverbs ndverbs"},
      {"verbs", "", "verbs verbs;ofi_rxm"},
      {"VERBS", "", "verbs verbs;ofi_rxm"},
      {"", "", "other other ndverbs ndverbs"},
      {"^verbs", "", "other other"},
      {"^other;^tcp", "", "ndverbs ndverbs"},
      {"verbs;^ofi_rxm", "", "verbs"},
      {"verbs;ofi_rxm", "", "verbs;ofi_rxm"},
      {"Verbs; OFI_RXM;^tcp", "", "verbs;ofi_rxm"},
      {"ndverbs;ofi_rxm", "", "ndverbs;ofi_rxm"},
      {"ofi_rxm", "", "ndverbs;ofi_rxm"},
      {"ndverbs;^ofi_rxm", "", "ndverbs ndverbs"},
      {"other;ofi_rxm", "", ""},
      {"verbs;ofi_rxd", "", ""},
      {"verb", "", ""},
      {nullptr, "Verbs ", "verbs verbs;ofi_rxm"},
      {nullptr, "\"tcp, verbs\"", "verbs verbs;ofi_rxm"},
      {nullptr, "verbs,ndverbs,other", "other other ndverbs ndverbs"},
      {nullptr, "^verbs", "other other"},
      {nullptr, "^tcp,ndverbs", "other other"},
      {nullptr, "^other", "ndverbs ndverbs"},
      {nullptr, "verbs;ofi_rxm", "verbs;ofi_rxm"},
      {nullptr, "ndverbs;ofi_rxm", "ndverbs;ofi_rxm"},
      {nullptr, "ofi_rxm", "ndverbs;ofi_rxm"},
      {nullptr, "verbs,ofi_rxm", "verbs;ofi_rxm"},
      {nullptr, "other,ofi_rxm", "other other"},
      {nullptr, "other,verbs;ofi_rxm", "other other verbs;ofi_rxm"},
      {nullptr, "^ofi_rxm", "other other ndverbs"},
      {nullptr, "^other,verbs;ofi_rxm", "ndverbs"},
      {nullptr, "^tcp;ofi_rxm", "other other ndverbs ndverbs"},
      {"ofi_rxm", "verbs", "verbs;ofi_rxm"},
      {"verbs", "ofi_rxm", "verbs;ofi_rxm"},
      {"ndverbs", "verbs;ofi_rxm", "ndverbs;ofi_rxm"},
      {"verbs;ofi_rxm", "ndverbs", "verbs;ofi_rxm"},
      {"verbs;ofi_rxm", "^ofi_rxm", ""},
      {"ndverbs;ofi_rxm", "^verbs", ""},
      {"ndverbs;^ofi_rxm", "ofi_rxm", ""},
      {"ndverbs", "verbs", "ndverbs ndverbs"},
      {"verbs", "ndverbs", "verbs verbs;ofi_rxm"},
      {"verbs", "other", ""},
  };
  for (const auto& test : cases) {
    const ScopedVariable setting("FI_PROVIDER", test.setting);
    log_of([&] {
      EXPECT_EQ(names_in(infos_for(test.hint)), test.expected)
          << testing::PrintToString(test.hint) << " with FI_PROVIDER=" << test.setting;
    });
  }
}

TEST(Selection, AnUnknownNameIsLoggedWithTheKnownOnes) {
  const std::string log = log_of([] { infos_for("tcp\n"); });
  EXPECT_HAS(log, "'tcp\\x0a'");
  EXPECT_HAS(log, "other, ndverbs (or verbs)");
}

TEST(Selection, TheNameOfRxmSelectsRdm) {
  EXPECT_EQ(infos_for("verbs;ofi_rxm")->ep_attr->type, FI_EP_RDM);

  const ScopedVariable setting("FI_PROVIDER", "verbs;ofi_rxm");
  const Info hints = owned(fi_allocinfo());
  hints->ep_attr->type = FI_EP_MSG;
  fi_info* list = nullptr;
  EXPECT_HAS(log_of([&] {
               EXPECT_EQ(fi_getinfo(kOldApi, nullptr, nullptr, 0, hints.get(), &list), -FI_ENODATA);
             }),
             "ofi_rxm stands for FI_EP_RDM");
}

TEST(Selection, TheProviderSeesItsOwnNameAndEveryEntryGetsVersions) {
  const Info list = infos_for("verbs", FI_VERSION(2, 6));
  EXPECT_STREQ(list->fabric_attr->name, "ndverbs");
  EXPECT_EQ(list->next->fabric_attr->prov_version, 7U);
  EXPECT_EQ(list->next->fabric_attr->api_version, FI_VERSION(2U, 6U));
}

TEST(Selection, TheOnlyCandidateIsAskedByName) {
  EXPECT_STREQ(infos_for(nullptr)->fabric_attr->name, "no hint");
  const ScopedVariable setting("FI_PROVIDER", "verbs");
  EXPECT_STREQ(infos_for(nullptr)->fabric_attr->name, "ndverbs");
}

TEST(Selection, AProviderTooOldForTheProgramIsSkipped) {
  EXPECT_HAS(
      log_of([] { EXPECT_EQ(names_in(infos_for(nullptr, FI_VERSION(2, 0))), "ndverbs ndverbs"); }),
      "it knows API 1.17");
}

TEST(Selection, AProgramTooNewFails) {
  fi_info* list = nullptr;
  EXPECT_HAS(log_of([&] {
               EXPECT_EQ(fi_getinfo(FI_VERSION(2, 7), nullptr, nullptr, 0, nullptr, &list),
                         -FI_ENOSYS);
             }),
             "2.7");
}

TEST(Selection, NoResultIsNoData) {
  fi_info* list = nullptr;
  EXPECT_EQ(fi_getinfo(kOldApi, "node", nullptr, 0, nullptr, &list), -FI_ENODATA);
  EXPECT_EQ(list, nullptr);
}

TEST(Selection, ListsProvidersWithoutAskingThem) {
  EXPECT_EQ(names_in(infos_for(nullptr, kOldApi, FI_PROV_ATTR_ONLY)), "other ndverbs");
  EXPECT_EQ(names_in(infos_for("verbs;ofi_rxm", kOldApi, FI_PROV_ATTR_ONLY)), "verbs;ofi_rxm");
}

TEST(Fabric, OpensByEachName) {
  for (const char* name : {"verbs", "ndverbs", "verbs;ofi_rxm", "ndverbs;ofi_rxm", "ofi_rxm"}) {
    const Info info = infos_for(name, FI_VERSION(1, 9));
    ASSERT_TRUE(info) << name;
    fid_fabric* fabric = nullptr;
    ASSERT_EQ(fi_fabric(info->fabric_attr, &fabric, info.get()), 0);
    EXPECT_EQ(fabric->fid.context, info.get());
    EXPECT_EQ(fabric->api_version, FI_VERSION(1U, 9U));
  }
}

TEST(Fabric, FailsOnAMissingOrUnknownName) {
  std::string name = "tcp";
  fi_fabric_attr attr{.name = name.data()};
  fid_fabric* fabric = nullptr;
  EXPECT_EQ(fi_fabric(&attr, &fabric, nullptr), -FI_EINVAL);
  attr.prov_name = name.data();
  EXPECT_HAS(log_of([&] { EXPECT_EQ(fi_fabric(&attr, &fabric, nullptr), -FI_ENODEV); }), "'tcp'");
}

}  // namespace
}  // namespace ndverbs::loader

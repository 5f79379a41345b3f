#include <rdma/fi_ext.h>

#include "loader/support.hpp"

namespace ndverbs::loader {
namespace {

fi_provider sample{.name = "sample"};

TEST(Parameters, AreReadByType) {
  fi_param_define(&sample, "count", FI_PARAM_INT, "help");
  fi_param_define(&sample, "size", FI_PARAM_SIZE_T, "help");
  fi_param_define(&sample, "fast", FI_PARAM_BOOL, "help");
  fi_param_define(&sample, "text", FI_PARAM_STRING, "help");
  int number = 0;
  EXPECT_EQ(fi_param_get(&sample, "undefined", &number), -FI_ENOENT);
  EXPECT_EQ(fi_param_get(&sample, "count", &number), -FI_ENODATA);

  const ScopedVariable variables[] = {{"FI_SAMPLE_COUNT", "-0x10"},
                                      {"FI_SAMPLE_SIZE", "8G"},
                                      {"FI_SAMPLE_FAST", "Yes"},
                                      {"FI_SAMPLE_TEXT", "100%s"}};
  EXPECT_EQ(fi_param_get(&sample, "count", &number), 0);
  EXPECT_EQ(number, -16);
  EXPECT_EQ(fi_param_get(&sample, "fast", &number), 0);
  EXPECT_EQ(number, 1);
  size_t size = 0;
  EXPECT_EQ(fi_param_get(&sample, "size", &size), 0);
  EXPECT_EQ(size, size_t{8} << 30);
  char* text = nullptr;
  EXPECT_EQ(fi_param_get(&sample, "text", static_cast<void*>(&text)), 0);
  EXPECT_STREQ(text, "100%s");
}

TEST(Parameters, ABadValueIsNamedAndChangesNothing) {
  fi_param_define(&sample, "limit", FI_PARAM_INT, "help");
  for (const char* value : {"many", "12x", "4294967297"}) {
    const ScopedVariable variable("FI_SAMPLE_LIMIT", value);
    int number = 5;
    EXPECT_HAS(log_of([&] { EXPECT_EQ(fi_param_get(&sample, "limit", &number), -FI_EINVAL); }),
               std::string("FI_SAMPLE_LIMIT is '") + value);
    EXPECT_EQ(number, 5);
  }
}

TEST(Parameters, TheListHasThoseOfProviders) {
  const ScopedVariable variable("FI_NDVERBS_DEPTH", "9");
  const std::string text = parameter_text();
  EXPECT_HAS(text, "FI_NDVERBS_DEPTH=9 ndverbs: Depth (default: 384)");
  EXPECT_HAS(text, "FI_LOG_LEVEL=");
}

TEST(Log, WritesWarningsAloneByDefault) {
  const std::string log = log_of([] {
    FI_INFO(&sample, FI_LOG_CQ, "quiet\n");
    for (int i = 1; i < 3; ++i) FI_WARN_SPARSE(&sample, FI_LOG_CQ, "loud %d\n", i);
  });
  EXPECT_HAS(log, "::sample:cq:");
  EXPECT_HAS(log, "<warn> loud 1");
  EXPECT_EQ(log.find("loud 2"), std::string::npos);
  EXPECT_EQ(log.find("quiet"), std::string::npos);
}

TEST(Log, GoesToTheProgramWhileItIsImported) {
  static std::string lines;
  lines.clear();
  fi_ops_log ops{};
  ops.log = [](const fi_provider*, fi_log_level, fi_log_subsys, const char*, int,
               const char* message) { lines += message; };
  fid_logging own{.ops = &ops};
  ASSERT_EQ(fi_import_log(fi_version(), 0, &own), 0);
  EXPECT_EQ(fi_import_log(fi_version(), 0, &own), -FI_EALREADY);
  EXPECT_EQ(log_of([] { FI_WARN(&sample, FI_LOG_CQ, "first\n"); }), "");
  fi_close(&own.fid);
  EXPECT_HAS(log_of([] { FI_WARN(&sample, FI_LOG_CQ, "second\n"); }), "second");
  EXPECT_EQ(lines, "first\n");
}

// The log's settings are read once, so CMakeLists.txt starts a process with them for this test.
TEST(LogWithSettings, FiltersByLevelProviderAndSubsystem) {
  const fi_provider ours{.name = "ndverbs"};
  EXPECT_TRUE(fi_log_enabled(&ours, FI_LOG_INFO, FI_LOG_CQ));
  EXPECT_FALSE(fi_log_enabled(&ours, FI_LOG_DEBUG, FI_LOG_CQ));
  EXPECT_FALSE(fi_log_enabled(&ours, FI_LOG_WARN, FI_LOG_MR));
  EXPECT_FALSE(fi_log_enabled(&sample, FI_LOG_WARN, FI_LOG_CQ));
}

}  // namespace
}  // namespace ndverbs::loader

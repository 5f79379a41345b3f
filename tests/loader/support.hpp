#pragma once

#include <gtest/gtest.h>
#include <rdma/fabric.h>

#include <cstdlib>
#include <cstring>
#include <list>
#include <memory>
#include <string>

namespace ndverbs::loader {

using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

inline Info owned(fi_info* info) { return {info, fi_freeinfo}; }

inline constexpr uint32_t kOldApi = FI_VERSION(1, 17);

inline Info infos_for(const char* hint, uint32_t version = kOldApi, uint64_t flags = 0) {
  const Info hints = owned(fi_allocinfo());
  if (hint != nullptr) hints->fabric_attr->prov_name = strdup(hint);
  fi_info* list = nullptr;
  const int result = fi_getinfo(version, nullptr, nullptr, flags, hints.get(), &list);
  EXPECT_EQ(result, list == nullptr ? -FI_ENODATA : 0);
  return owned(list);
}

inline std::string names_in(const Info& list) {
  std::string names;
  for (const fi_info* info = list.get(); info != nullptr; info = info->next) {
    names.append(names.empty() ? "" : " ").append(info->fabric_attr->prov_name);
  }
  return names;
}

inline std::string parameter_text() {
  fi_param* list = nullptr;
  int count = 0;
  EXPECT_EQ(fi_getparams(&list, &count), 0);
  std::string text;
  for (const fi_param* item = list; item != list + count; ++item) {
    text +=
        std::string(item->name) + "=" + (item->value ? item->value : "") + " " + item->help_string;
  }
  EXPECT_EQ(list[count].name, nullptr);
  fi_freeparams(list);
  return text;
}

// An empty value counts as unset.
inline void set_variable(const std::string& name, const std::string& value) {
  static auto& kept = *new std::list<std::string>;  // putenv makes no copy.
  putenv(kept.emplace_back(name + "=" + value).data());
}

class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value) : name_(std::move(name)) {
    set_variable(name_, value);
  }
  ~ScopedVariable() { set_variable(name_, ""); }

 private:
  std::string name_;
};

template <class Body>
std::string log_of(Body body) {
  testing::internal::CaptureStderr();
  body();
  return testing::internal::GetCapturedStderr();
}

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

}  // namespace ndverbs::loader

#pragma once

#include <gtest/gtest.h>
#include <rdma/fabric.h>

#include <cstdlib>
#include <list>
#include <memory>
#include <string>

namespace ndverbs::loader {

using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

inline Info owned(fi_info* info) { return {info, fi_freeinfo}; }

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

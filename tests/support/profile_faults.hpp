#pragma once

#include <string>

#include "os/module.hpp"
#include "profiles/faults.hpp"

namespace ndverbs::test {

// Makes the imitated card fail as profiles::Fail describes, for the lifetime of this object.
class ProfileFault {
 public:
  static constexpr long kAtOnce = -1;

  ProfileFault(long nth, bool removal) { fail(nth, removal); }
  ProfileFault(const ProfileFault&) = delete;
  ProfileFault& operator=(const ProfileFault&) = delete;
  ~ProfileFault() { fail(0, false); }

  bool has_happened() const { return library_.find<profiles::HasFailed>("NdProfileHasFailed")(); }

 private:
  void fail(long nth, bool removal) {
    library_.find<profiles::Fail>("NdProfileFail")(nth, removal);
  }

  std::string error_;
  os::Module library_ = os::Module::load(os::packaged_library_path("ndprofile"), error_);
};

}  // namespace ndverbs::test

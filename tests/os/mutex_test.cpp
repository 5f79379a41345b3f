#include "os/mutex.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace ndverbs::os {
namespace {

#if NDVERBS_CHECKS_ASSERTIONS
TEST(MutexOwner, IsTheThreadThatLockedAlsoAcrossAWait) {
  Mutex mutex;
  Condition changed;
  bool done = false;
  EXPECT_FALSE(mutex.is_owned());
  Lock lock(mutex);
  std::thread([&] { EXPECT_FALSE(mutex.is_owned()); }).join();
  std::thread other([&] {
    const Guard guard(mutex);
    EXPECT_TRUE(mutex.is_owned());
    done = true;
    changed.notify_all();
  });
  changed.wait_for(lock, [&] { return done; });
  EXPECT_TRUE(mutex.is_owned());
  lock.unlock();
  EXPECT_FALSE(mutex.is_owned());
  other.join();
}
#endif

}  // namespace
}  // namespace ndverbs::os

//===- CacheTest.cpp - The bounded cache ----------------------------------===//

#include "fuser/Runtime/Cache.h"
#include "Support/Results.h"

#include <atomic>
#include <thread>

namespace fuser {
namespace {

class CacheTest : public testing::Test {
protected:
  /// Returns the number of the value, counting those made from 1.
  int get(std::string_view key) {
    return *cache.get(key, [&] { return std::make_shared<const int>(++made); })
                .value();
  }

  Cache<int> cache{2};
  std::atomic<int> made = 0;
};

TEST_F(CacheTest, DropsTheLeastRecentlyUsed) {
  EXPECT_EQ(get("a"), 1);
  EXPECT_EQ(get("b"), 2);
  EXPECT_EQ(get("a"), 1);
  EXPECT_EQ(get("c"), 3);
  EXPECT_EQ(get("a"), 1);
  EXPECT_EQ(get("b"), 4);
}

TEST_F(CacheTest, DoesNotKeepAnError) {
  auto fail = [] { return Error{ErrorKind::Device, "no"}; };
  EXPECT_ERROR(cache.get("a", fail), Device, "no");
  EXPECT_EQ(get("a"), 1);
}

TEST_F(CacheTest, ThreadsMakeAValueOnce) {
  auto makeSlowly = [&] {
    for (int i = 0; i < 100; ++i)
      std::this_thread::yield();
    return std::make_shared<const int>(++made);
  };
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread &thread : threads)
      thread = std::jthread([&] { EXPECT_OK(cache.get("a", makeSlowly)); });
  }
  EXPECT_EQ(made, 1);
}

} // namespace
} // namespace fuser

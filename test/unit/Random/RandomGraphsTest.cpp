//===- RandomGraphsTest.cpp - Random graphs against the interpreter -------===//

#include "random/RandomGraphs.h"
#include "Support/DeviceTest.h"

namespace fuser::test {
namespace {

class RandomGraphsTest : public DeviceTest {
protected:
  void checkFifty(uint64_t first) {
    for (uint64_t seed = first; seed < first + 50; ++seed)
      ASSERT_OK(checkSeed(seed, device()));
  }
};
RUN_ON_EACH_DEVICE(RandomGraphsTest);

// Separate cases, so that shards can share them.
TEST_P(RandomGraphsTest, From0) { checkFifty(0); }
TEST_P(RandomGraphsTest, From50) { checkFifty(50); }
TEST_P(RandomGraphsTest, From100) { checkFifty(100); }
TEST_P(RandomGraphsTest, From150) { checkFifty(150); }

TEST(GeneratorTest, ASeedAlwaysGivesTheSameRecipe) {
  EXPECT_TRUE(generate(7) == generate(7));
  EXPECT_FALSE(generate(7) == generate(8));
}

size_t countLines(const std::string &text) {
  return std::ranges::count(text, '\n');
}

TEST(ShrinkerTest, IsolatesAPlantedFault) {
  auto addForSub = [](std::string &ir) {
    for (size_t at; (at = ir.find("fusion.sub ")) != std::string::npos;)
      ir.replace(at, 10, "fusion.add");
  };
  auto disagrees = [&](const Recipe &recipe) {
    return run(recipe, emulatorDevice(), addForSub).verdict ==
           Outcome::Disagrees;
  };
  uint64_t seed = 0;
  while (generate(seed).steps.size() < 20 || !disagrees(generate(seed)))
    ASSERT_LT(++seed, 200U);

  Recipe large = generate(seed), small = shrink(large, disagrees);
  Outcome outcome = run(small, emulatorDevice(), addForSub);
  EXPECT_EQ(outcome.verdict, Outcome::Disagrees);
  EXPECT_THAT(outcome.ir, testing::HasSubstr("fusion.sub"));
  EXPECT_LE(countLines(outcome.ir), 12U) << outcome.ir;
  EXPECT_EQ(small.calls.size(), 1U);

  Outcome sound = run(large, emulatorDevice());
  EXPECT_EQ(sound.verdict, Outcome::Agrees);
  EXPECT_GT(countLines(sound.ir), 30U);
}

} // namespace
} // namespace fuser::test

//===- RandomGraphsTest.cpp - Random graphs against the interpreter -------===//

#include "Support/DeviceTest.h"
#include "random/Draft.h"

namespace fuser::test {
namespace {

class RandomGraphsTest : public DeviceTest {
protected:
  void checkFifty(uint64_t first) {
    for (uint64_t seed = first; seed < first + 50; ++seed)
      ASSERT_OK(checkSeed(seed, device()));
  }

  void checkBudgets(uint64_t first) {
    resetStats();
    for (uint64_t seed = first; seed < first + 25; ++seed)
      ASSERT_OK(checkSeed(seed, device(), Focus::Budgets));
    EXPECT_GT(stats().offloadedBytes, 0);
    EXPECT_GT(stats().recomputed, 0);
  }
};
RUN_ON_EACH_DEVICE(RandomGraphsTest);

// Separate cases, so that shards can share them.
TEST_P(RandomGraphsTest, From0) { checkFifty(0); }
TEST_P(RandomGraphsTest, From50) { checkFifty(50); }
TEST_P(RandomGraphsTest, From100) { checkFifty(100); }
TEST_P(RandomGraphsTest, From150) { checkFifty(150); }
TEST_P(RandomGraphsTest, From200) { checkFifty(200); }
TEST_P(RandomGraphsTest, From250) { checkFifty(250); }
TEST_P(RandomGraphsTest, BudgetsFrom0) { checkBudgets(0); }
TEST_P(RandomGraphsTest, BudgetsFrom25) { checkBudgets(25); }

TEST_P(RandomGraphsTest, Saved) {
  for (uint64_t seed = 0; seed < 8; ++seed)
    ASSERT_OK(checkSeed(seed, device(), Focus::Saving));
}

TEST_P(RandomGraphsTest, ClustersOnLengthsWithNoLowerBound) {
  for (uint64_t seed : {1274, 1637, 1640})
    EXPECT_OK(checkSeed(seed, device()));
}

TEST(GeneratorTest, ASeedAlwaysGivesTheSameRecipe) {
  EXPECT_TRUE(generate(7) == generate(7));
  EXPECT_FALSE(generate(7) == generate(8));
}

TEST(GeneratorTest, AThousandSeedsUseEveryOpAndType) {
  std::string ir;
  SymbolValues symbols;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    Recipe recipe = generate(seed);
    Draft draft(recipe);
    draft.finish();
    ir += draft.graph.compile({.externals = getExternals(symbols)})->ir();
  }

  std::vector<std::string> wanted;
  auto want = [&](const std::string &prefix, const std::string &names) {
    std::istringstream words(names);
    for (std::string name; words >> name;)
      wanted.push_back(prefix + name + " ");
  };
  want("fusion.", "broadcast call cast check_index concat constant copy cumsum "
                  "cut gather iota item matmul pad reshape scalar select size "
                  "slice splat transpose");
  want("fusion.compare ", "eq ne lt le gt ge");
  want("fusion.random ", "uniform normal");
  want("fusion.reduce ", "sum prod max min any all argmax argmin variance");
  want("fusion.scatter ", "set add");
  for (const MathOp &op : getMathOps())
    want("fusion.", std::string(op.name));
  wanted.emplace_back("fusion.suspend");
  for (DType dtype : allTypes)
    wanted.push_back("], " + std::string(nameOf(dtype)) + ">");
  std::erase_if(wanted,
                [&](const std::string &text) { return ir.contains(text); });
  EXPECT_THAT(wanted, testing::IsEmpty());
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

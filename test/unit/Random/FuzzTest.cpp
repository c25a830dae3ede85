//===- FuzzTest.cpp - Seeded damage to each parser's input ----------------===//

#include "Support/Results.h"
#include "fuzz/Targets.h"

#include <random>

namespace fuser::test {
namespace {

class FuzzTest : public testing::TestWithParam<FuzzTarget> {};
INSTANTIATE_TEST_SUITE_P(, FuzzTest, testing::ValuesIn(getFuzzTargets()),
                         [](const auto &info) {
                           return std::string(info.param.name);
                         });

TEST_P(FuzzTest, DamagedInputIsAcceptedOrRefused) {
  const FuzzTarget &target = GetParam();
  std::vector<std::string> seeds = target.makeSeeds();
  EXPECT_TRUE(std::ranges::any_of(seeds, [&](const std::string &seed) {
    return target.run(seed).value();
  }));

  std::mt19937 random;
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    std::string input = seeds[random() % seeds.size()];
    char &changed = input[random() % input.size()];
    changed = round % 2 ? input[random() % input.size()]
                        : static_cast<char>(random());
    Result<bool> isAccepted = target.run(input);
    ASSERT_OK(isAccepted) << input;
    refused += !*isAccepted;
  }
  EXPECT_GT(refused, 0);
}

} // namespace
} // namespace fuser::test

//===- IndexSpaceTest.cpp - Random indices against integer arithmetic -----===//

#include "fuser/Schedule/IndexSpace.h"
#include "Samples.h"

namespace fuser::fusion {
namespace {

class IndexSpaceTest : public SampleTest {
protected:
  IndexSpaceTest() {
    Sample b = symbols["b"], c = symbols["c"];
    extents = {b, c, b * c, constant(2), constant(4), constant(6)};
    for (const Sample &extent : extents) {
      Sample variable{space.addVariable("i", extent.size), extent.values};
      // The ends of the range are where a bound would be off by one.
      for (int64_t &value : variable.values)
        value = pick(0, 1) ? pick(0, value - 1) : pick(0, 1) * (value - 1);
      variables.push_back(symbols[variable.size.getAtom().getName()] =
                              variable);
    }
  }

  /// Joins and splits digits, as reshapes do, and shifts and reverses them.
  Sample index(int depth) {
    size_t digit = pick(0, std::ssize(extents) - 1);
    const Sample &extent = extents[digit], &variable = variables[digit];
    if (depth == 0)
      return variable;
    Sample x = index(depth - 1);
    switch (pick(0, 7)) {
    case 0:
    case 1:
      return x * extent + variable;
    case 2:
    case 3:
      return floorDiv(x, extent);
    case 4:
      return mod(x, extent);
    case 5:
      return extent - constant(1) - x;
    case 6:
      return x * sample(0) + sample(0);
    default:
      return x + index(depth - 1);
    }
  }

  void expectValues(Size size, const Sample &expected) {
    for (size_t point = 0; point < numPoints; ++point)
      ASSERT_EQ(evaluate(size, point), expected.values[point])
          << expected.size.str() << " became " << size.str();
  }

  IndexSpace space{*function};
  std::vector<Sample> extents, variables;
};

TEST_F(IndexSpaceTest, SimplifyingKeepsValues) {
  int changes = 0;
  for (int trial = 0; trial < numTrials; ++trial) {
    Sample x = index(4);
    Size simplified = space.simplify(x.size);
    changes += simplified != x.size;
    ASSERT_NO_FATAL_FAILURE(expectValues(simplified, x));
  }
  EXPECT_GT(changes, numTrials / 5);
}

TEST_F(IndexSpaceTest, ExpandingRemaindersKeepsValuesAndLeavesNone) {
  for (int trial = 0; trial < numTrials; ++trial) {
    Sample x = index(4);
    Size expanded = space.expandRemainders(x.size);
    ASSERT_NO_FATAL_FAILURE(expectValues(expanded, x));
    for (auto [atom, scale] : space.decompose(expanded).scales)
      ASSERT_NE(atom.getKind(), AtomKind::Mod) << expanded.str();
  }
}

TEST_F(IndexSpaceTest, BoundsHoldAtEveryPoint) {
  for (int trial = 0; trial < numTrials; ++trial) {
    auto [size, values] = index(4);
    auto [low, high] = space.getBounds(size);
    SCOPED_TRACE(low.str() + " <= " + size.str() + " <= " + high.str());
    ASSERT_TRUE(space.decompose(low).scales.empty());
    ASSERT_TRUE(space.decompose(high).scales.empty());
    for (size_t point = 0; point < numPoints; ++point) {
      ASSERT_LE(evaluate(low, point).value(), values[point]);
      ASSERT_GE(evaluate(high, point).value(), values[point]);
    }
  }
}

TEST_F(IndexSpaceTest, SignsHoldAtEveryPoint) {
  int answers = 0;
  for (int trial = 0; trial < numTrials; ++trial) {
    Sample x = index(3);
    auto [size, values] = trial % 2 ? x : constant(-1) - x;
    std::optional<bool> answer = space.isNonNegative(size);
    answers += answer.has_value();
    for (int64_t value : values)
      ASSERT_NE(answer, value < 0) << size.str();
  }
  EXPECT_GT(answers, numTrials / 5);
}

TEST_F(IndexSpaceTest, DigitsComeApartAgain) {
  Size high = variables[0].size, low = variables[1].size, c = extents[1].size;
  EXPECT_TRUE(space.simplify(floorDiv(high * c + low, c)) == high);
  EXPECT_TRUE(space.simplify(mod(high * c + low, c)) == low);
}

} // namespace
} // namespace fuser::fusion

//===- SizeTest.cpp - Random sizes against integer arithmetic -------------===//

#include "Samples.h"
#include "fuser/Dialect/Fusion/IR/SizeFacts.h"

#include "mlir/AsmParser/AsmParser.h"

namespace fuser::fusion {
namespace {

using namespace mlir;

class SizeTest : public SampleTest {
protected:
  Size parse(const std::string &text) {
    return cast<Size>(parseAttribute("#fusion.size<" + text + ">", &context));
  }
};

TEST_F(SizeTest, NormalFormsKeepTheirValues) {
  for (int trial = 0; trial < numTrials; ++trial) {
    auto [size, values] = sample(3);
    for (size_t point = 0; point < numPoints; ++point)
      ASSERT_EQ(evaluate(size, point), values[point]) << size.str();
  }
}

TEST_F(SizeTest, TextParsesBackToTheSameSize) {
  for (int trial = 0; trial < numTrials; ++trial) {
    Size size = sample(3).size;
    ASSERT_EQ(parse(size.str()).str(), size.str());
  }
}

TEST_F(SizeTest, EqualPolynomialsAreOneAttribute) {
  for (int trial = 0; trial < numTrials; ++trial) {
    Size x = sample(2).size, y = sample(2).size, z = sample(1).size;
    SCOPED_TRACE(x.str() + "; " + y.str() + "; " + z.str());
    ASSERT_TRUE((x + y) * z == z * y + x * z);
    ASSERT_TRUE((x * y) * z == x * (z * y));
    ASSERT_TRUE(x + y - x == y);
    ASSERT_TRUE(min(x, y) == min(y, x));
    ASSERT_TRUE(y.is(0) || divideExactly(x * y, y) == x);
    auto [quotient, remainder] = divide(x, z);
    ASSERT_TRUE(quotient * z + remainder == x);
  }
}

TEST_F(SizeTest, RangesAndDivisorsHoldAtEveryPoint) {
  SizeFacts facts(*function);
  for (int trial = 0; trial < numTrials; ++trial) {
    auto [size, values] = sample(3);
    SCOPED_TRACE(size.str());
    Interval range = facts.getRange(size);
    ASSERT_LE(range.min, values.min());
    ASSERT_GE(range.max, values.max());
    int64_t divisor = facts.getDivisor(size);
    for (int64_t value : values)
      ASSERT_EQ(divisor == 0 ? value : value % divisor, 0);
  }
}

TEST_F(SizeTest, AnswersHoldAtEveryPoint) {
  SizeFacts facts(*function);
  int answers = 0;
  for (int trial = 0; trial < numTrials; ++trial) {
    Sample x = sample(2), y = sample(1);
    SCOPED_TRACE(x.size.str() + "; " + y.size.str());
    std::optional<bool> isBelow = facts.isLessEqual(x.size, y.size);
    std::optional<bool> isEqual = facts.isEqual(x.size, y.size);
    answers += isBelow.has_value();
    for (size_t point = 0; point < numPoints; ++point) {
      ASSERT_NE(isBelow, x.values[point] > y.values[point]);
      ASSERT_NE(isEqual, x.values[point] != y.values[point]);
    }
  }
  EXPECT_GT(answers, numTrials / 5);
}

TEST_F(SizeTest, FactsSettleTheUsualQuestions) {
  SizeFacts facts(*function);
  EXPECT_EQ(facts.isLessEqual(parse("a"), parse("a*b")), true);
  EXPECT_EQ(facts.isLessEqual(parse("a + b"), parse("a")), false);
  EXPECT_EQ(facts.isLessEqual(parse("a"), parse("b")), std::nullopt);
  EXPECT_EQ(facts.isLessEqual(parse("a mod c"), parse("15")), true);
  EXPECT_EQ(facts.isEqual(parse("2*a"), parse("2*b + 1")), false);
  EXPECT_EQ(facts.getDivisor(parse("c*d + 16*a")), 8);
}

TEST_F(SizeTest, AnOverflowSpreads) {
  Size huge = parse("4611686018427387904*a"), overflow = huge * 2;
  EXPECT_TRUE(overflow.isOverflow());
  for (Size size : {overflow - overflow, overflow * 0, min(overflow, huge),
                    floorDiv(overflow, 2), mod(huge, overflow)})
    EXPECT_TRUE(size.isOverflow()) << size.str();
  EXPECT_EQ(huge.evaluate([](StringAttr) { return 2; }), std::nullopt);
  EXPECT_EQ(SizeFacts(*function).isEqual(overflow, overflow), std::nullopt);
}

} // namespace
} // namespace fuser::fusion

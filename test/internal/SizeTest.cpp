//===- SizeTest.cpp - Random sizes against integer arithmetic -------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/SizeFacts.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Builders.h"

#include <gtest/gtest.h>

#include <random>
#include <valarray>

namespace fuser::fusion {
namespace {

using namespace mlir;

constexpr size_t numPoints = 12;
constexpr int numTrials = 300;

/// A size, and its value at each point by plain arithmetic.
struct Sample {
  Size size;
  std::valarray<int64_t> values;
};

struct Declaration {
  StringRef name;
  int64_t min, max, divisor;
};
constexpr Declaration declarations[] = {{"a", 0, INT64_MAX, 1},
                                        {"b", 1, INT64_MAX, 1},
                                        {"c", 4, 16, 4},
                                        {"d", -6, 6, 2},
                                        {"e", INT64_MIN, INT64_MAX, 1}};

class SizeTest : public testing::Test {
protected:
  SizeTest() {
    context.loadDialect<FusionDialect, func::FuncDialect>();
    Builder builder(&context);
    NamedAttrList table;
    for (auto [name, min, max, divisor] : declarations) {
      table.set(name, SymbolAttr::get(&context, min, max, divisor));
      Sample &symbol = symbols[name] = {Size::getSymbol(&context, name),
                                        std::valarray<int64_t>(numPoints)};
      for (int64_t &value : symbol.values)
        value = divisor * pick(std::max<int64_t>(min, -8) / divisor,
                               std::min<int64_t>(max, 16) / divisor);
    }
    function = func::FuncOp::create(builder.getUnknownLoc(), "f",
                                    builder.getFunctionType({}, {}));
    (*function)->setAttr(symbolsName, table.getDictionary(&context));
  }

  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  Sample constant(int64_t value) {
    return {Size::get(&context, value), std::valarray(value, numPoints)};
  }

  static Sample combine(Size size, const Sample &lhs, const Sample &rhs,
                        int64_t (*apply)(int64_t, int64_t)) {
    Sample result{size, lhs.values};
    for (size_t point = 0; point < numPoints; ++point)
      result.values[point] = apply(lhs.values[point], rhs.values[point]);
    return result;
  }

  Sample sample(int depth) {
    if (depth == 0)
      return pick(0, 2) ? symbols[declarations[pick(0, 4)].name]
                        : constant(pick(-4, 8));
    Sample x = sample(depth - 1),
           y = sample(static_cast<int>(pick(0, depth - 1)));
    int64_t operation = pick(0, 8);
    if (operation >= 5 && y.values.min() <= 0)
      y = constant(pick(1, 8));
    switch (operation) {
    case 0:
      return {x.size + y.size, x.values + y.values};
    case 1:
      return {x.size - y.size, x.values - y.values};
    case 2:
      return {x.size * y.size, x.values * y.values};
    case 3:
      return combine(min(x.size, y.size), x, y,
                     [](int64_t a, int64_t b) { return std::min(a, b); });
    case 4:
      return combine(max(x.size, y.size), x, y,
                     [](int64_t a, int64_t b) { return std::max(a, b); });
    case 5:
    case 6:
      return combine(floorDiv(x.size, y.size), x, y, [](int64_t a, int64_t b) {
        return llvm::divideFloorSigned(a, b);
      });
    default:
      return combine(mod(x.size, y.size), x, y,
                     [](int64_t a, int64_t b) { return llvm::mod(a, b); });
    }
  }

  std::optional<int64_t> evaluate(Size size, size_t point) {
    return size.evaluate(
        [&](StringAttr name) { return symbols[name].values[point]; });
  }

  Size parse(const std::string &text) {
    return cast<Size>(parseAttribute("#fusion.size<" + text + ">", &context));
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  std::mt19937_64 random{1};
  llvm::StringMap<Sample> symbols;
  OwningOpRef<func::FuncOp> function;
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

//===- SizeTableTest.cpp - Size expressions and fast division -------------===//

#include "Support/Results.h"
#include "fuser/Runtime/Variant.h"

#include <random>

namespace fuser {
namespace {

using Op = SizeTable::Op;
constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
constexpr int64_t highest = std::numeric_limits<int64_t>::max();

Result<int64_t> compute(Op op, int64_t lhs, int64_t rhs) {
  SizeTable table;
  SizeId symbol = table.add(Op::Symbol, 0);
  table.add(op, symbol, table.add(Op::Constant, rhs));
  Dims values;
  FUSER_CHECK(table.evaluate(Dims{lhs}, values));
  return values.back();
}

TEST(SizeTableTest, DivisionRoundsDown) {
  EXPECT_EQ(compute(Op::FloorDiv, 7, 2).value(), 3);
  EXPECT_EQ(compute(Op::FloorDiv, -7, 2).value(), -4);
  EXPECT_EQ(compute(Op::FloorDiv, lowest, 3).value(), (lowest / 3) - 1);
  EXPECT_EQ(compute(Op::Mod, -7, 2).value(), 1);
  EXPECT_EQ(compute(Op::Mod, lowest, -1).value(), 0);
}

TEST(SizeTableTest, DivisionByZeroGivesZero) {
  EXPECT_EQ(compute(Op::FloorDiv, 7, 0).value(), 0);
  EXPECT_EQ(compute(Op::Mod, 7, 0).value(), 0);
}

TEST(SizeTableTest, RefusesOverflow) {
  EXPECT_ERROR(compute(Op::Add, highest, 1), InvalidArgument, "overflows");
  EXPECT_ERROR(compute(Op::Mul, 1LL << 32, 1LL << 31), InvalidArgument,
               "4294967296 and 2147483648 overflows");
  EXPECT_ERROR(compute(Op::FloorDiv, lowest, -1), InvalidArgument, "overflows");
}

TEST(SizeTableTest, StopsAtAnUnboundSymbolAndResumes) {
  SizeTable table;
  SizeId a = table.add(Op::Symbol, 0), square = table.add(Op::Mul, a, a);
  SizeId b = table.add(Op::Symbol, 1), least = table.add(Op::Min, square, b);
  Dims values;
  ASSERT_OK(table.evaluate(Dims{3}, values));
  EXPECT_EQ(values, Dims({3, 9}));
  ASSERT_OK(table.evaluate(Dims{3, 5}, values));
  EXPECT_EQ(values, Dims({3, 9, 5, 5}));
  EXPECT_EQ(table.symbolsOf(square), Dims({0}));
  EXPECT_EQ(table.symbolsOf(least), Dims({0, 1}));
}

TEST(FastDivisorTest, AgreesWithDivision) {
  std::mt19937_64 random(1);
  for (unsigned bits : {32U, 64U}) {
    uint64_t top = (uint64_t{1} << (bits - 1)) - 1;
    auto draw = [&] { return (random() & top) >> (random() % (bits - 1)); };
    for (int i = 0; i < 10000; ++i) {
      uint64_t divisor = i == 0 ? top : std::max<uint64_t>(draw(), 1);
      auto [multiplier, shift] =
          FastDivisor::of(static_cast<int64_t>(divisor), bits);
      for (uint64_t n : {draw(), top, divisor, divisor - 1}) {
        uint64_t high = static_cast<unsigned __int128>(n) * multiplier >> bits;
        ASSERT_EQ((high + n) >> shift, n / divisor) << n << " / " << divisor;
      }
    }
  }
}

} // namespace
} // namespace fuser

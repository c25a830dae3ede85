//===- LimitsTest.cpp - Input at and past the stated limits ---------------===//

#include "Support/JitTest.h"

namespace fuser::test {
namespace {

class LimitsTest : public JitTest {
protected:
  Result<Function> build() { return graph.compile({.device = &device()}); }

  Graph graph;
  Extent n = graph.symbol("n"), m = graph.symbol("m");
};
RUN_ON_EACH_DEVICE(LimitsTest);

std::string defineAliases(int count, const std::string &before, int uses,
                          const std::string &after) {
  std::string text = "#a0 = loc(\"x\")\n";
  for (int i = 0; i < count; ++i) {
    text += "#a" + std::to_string(i + 1) + " = " + before;
    for (int use = 0; use < uses; ++use)
      text += (use ? ", #a" : "#a") + std::to_string(i);
    text += after + "\n";
  }
  return text + "func.func @f() attributes {x = #a" + std::to_string(count) +
         "} { return }";
}

TEST_P(LimitsTest, ASizeMayNotNestWithoutEnd) {
  graph.input({n, m}, DType::F32);
  Extent size = n;
  for (int i = 0; i < 100'000; ++i)
    size = (size + m) / (m + 1);
  graph.output(graph.scalar(size));
  EXPECT_ERROR(build(), InvalidProgram, "too many terms");
}

TEST_P(LimitsTest, ASizeMayNotDoubleWithoutEnd) {
  graph.input({n, m}, DType::F32);
  Extent size = n;
  for (int i = 0; i < 50; ++i)
    size = max(size + m, size * m);
  graph.output(graph.scalar(size));
  EXPECT_ERROR(build(), InvalidProgram, "too many terms");
}

TEST(AliasLimitsTest, TheyCountAsWhatTheyStandFor) {
  EXPECT_OK(Function::fromText(defineAliases(20, "[", 1, "]")));
  EXPECT_ERROR(
      Function::fromText(defineAliases(100'000, "loc(\"n\"(", 1, "))")),
      InvalidProgram, "levels deep, with those of aliases");
  EXPECT_ERROR(Function::fromText(defineAliases(40, "[", 2, "]")),
               InvalidProgram, "too long if written out");
}

TEST_P(LimitsTest, AFunctionMayNotHaveEndlessResults) {
  Expr x = graph.input({n}, DType::F32);
  for (int i = 0; i < 100'000; ++i)
    graph.output(x);
  EXPECT_ERROR(build(), InvalidProgram, "at most 100000 arguments and results");
}

TEST_P(LimitsTest, ATensorMayNotHaveEndlessParts) {
  graph.output(chunk(graph.input({n}, DType::F32), INT64_MAX, 0).front());
  EXPECT_ERROR(build(), InvalidProgram, "at most 100000 parts");
}

TEST(TextLimitsTest, AProgramMayNotBeEndless) {
  EXPECT_ERROR(Function::fromText(std::string((256 << 20) + 1, ' ')),
               InvalidProgram, "at most 268435456 bytes");
  std::string text = "func.func @f() {\n";
  for (int i = 0; i < 1'000'000; ++i)
    text += "fusion.size 1\n";
  EXPECT_ERROR(Function::fromText(text + "return }"), InvalidProgram,
               "at most 1000000 ops");
}

TEST_P(LimitsTest, ThousandsOfArguments) {
  constexpr int count = 5000;
  Expr total = graph.input({n}, DType::F32);
  for (int i = 1; i < count; ++i)
    total = total + graph.input({n}, DType::F32);
  graph.output(total);
  EXPECT_EQ(read(first(build()->call(Values(count, ramp({3}))))),
            (Numbers{0, count, 2 * count}));
}

TEST_P(LimitsTest, MoreAccessesThanSharedMemoryHasRoomFor) {
  Expr total = graph.input({n, m}, DType::F32);
  for (int i = 1; i < 40; ++i)
    total = max(total, graph.input({n, m}, DType::F32));
  graph.output(total / sum(abs(total), {1}, /*keep=*/true));
  Function function = build().value();
  for (int64_t width : {49, 255, 3300})
    EXPECT_OK(
        check(function,
              randomArguments(function, {{{"n", 20}, {"m", width}}}).value()));
}

TEST_P(LimitsTest, TheHighestRank) {
  Shape shape(32, 1);
  shape[0] = shape[17] = n;
  shape[31] = m;
  Dims order(32);
  std::iota(order.rbegin(), order.rend(), 0);
  graph.output(sum(transpose(graph.input(shape, DType::F32), order), {14}));
  Function function = build().value();
  EXPECT_OK(check(function,
                  randomArguments(function, {{{"n", 3}, {"m", 5}}}).value()));

  shape.emplace_back(1);
  graph.input(shape, DType::F32);
  EXPECT_ERROR(build(), InvalidProgram, "rank of at most 32");
}

TEST_P(LimitsTest, MoreElementsThan32BitsCanCount) {
  if (onEmulator())
    GTEST_SKIP() << "it would take many minutes";
  constexpr int64_t rows = 70'001, columns = 65'537;
  Expr x = graph.input({n}, DType::I64), y = graph.input({m}, DType::I64);
  Expr table = cut(cast(reshape(x, {n, 1}) % 3 + y % 5, DType::I8));
  graph.output(sum(cut(transpose(table, {1, 0}) + 1), {0}));
  Numbers sums = read(first(
      build()->call({ramp({rows}, DType::I64), ramp({columns}, DType::I64)})));
  // The residues of the columns add up to 10 for each five, and then 0 and 1.
  constexpr int64_t residues = columns / 5 * 10 + 1;
  for (int64_t row = 0; row < rows; ++row)
    ASSERT_EQ(sums[row], (row % 3 + 1) * columns + residues) << row;
}

} // namespace
} // namespace fuser::test

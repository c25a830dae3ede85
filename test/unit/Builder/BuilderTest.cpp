//===- BuilderTest.cpp - The graphs that C++ expressions make -------------===//

#include "Support/Interpreted.h"

namespace fuser::test {
namespace {

using enum DType;
using testing::HasSubstr;

class BuilderTest : public InterpretedTest {
protected:
  Expr vector(DType dtype) { return graph.input({4}, dtype); }
  std::string ir() { return graph.compile().value().ir(); }
};

TEST_F(BuilderTest, SizesHaveANormalForm) {
  Extent a = graph.symbol("a"), b = graph.symbol("b");
  EXPECT_EQ((a + b) * 2 - b, b + 2 * a);
  EXPECT_EQ((4 * a + 3) / 2, 2 * a + 1);
  EXPECT_EQ((4 * a % 2).constant(), 0);
  EXPECT_EQ((min(a, b) + max(a, 7)).evaluate({{"a", 5}, {"b", 3}}).value(), 10);
  EXPECT_ERROR((a + b).evaluate({{"a", 5}}), InvalidArgument, "got b + 5");
}

TEST_F(BuilderTest, TensorsPromoteAsInPyTorch) {
  const std::array<DType, 3> cases[] = {
      {Bool, U8, U8},   {U8, I8, I16},    {U8, I32, I32},    {I64, F16, F16},
      {F16, BF16, F32}, {BF16, F64, F64}, {Bool, Bool, Bool}};
  for (auto [a, b, common] : cases) {
    EXPECT_EQ((vector(a) + vector(b)).dtype(), common);
    EXPECT_EQ((vector(b) * vector(a)).dtype(), common);
  }
  EXPECT_EQ((vector(I32) / vector(I64)).dtype(), F32);
  EXPECT_EQ(exp(vector(I8)).dtype(), F32);
  EXPECT_EQ(floor(vector(I8)).dtype(), I8);
  EXPECT_EQ(sum(vector(Bool), {0}).dtype(), I64);
  EXPECT_OK(graph.compile());
}

TEST_F(BuilderTest, ScalarsOnlyRaiseTheKind) {
  Expr real = graph.scalarInput(F64), wide = graph.input({}, F64);
  EXPECT_EQ((vector(BF16) * 0.1).dtype(), BF16);
  EXPECT_EQ((vector(F16) * (1 - real)).dtype(), F16);
  EXPECT_EQ((vector(F16) * wide).dtype(), F16);
  EXPECT_EQ((vector(I8) + 1).dtype(), I8);
  EXPECT_EQ((vector(Bool) + 1).dtype(), I64);
  EXPECT_EQ((vector(I64) + real).dtype(), F32);
  EXPECT_EQ((vector(I64) + wide).dtype(), F64);
  EXPECT_EQ(select(vector(Bool), 1, 0.5).dtype(), F32);
  EXPECT_EQ(select(vector(Bool), vector(F8E4M3), 0).dtype(), F8E4M3);
  EXPECT_OK(graph.compile());
}

TEST_F(BuilderTest, AScalarKeepsItsBitsBesideANarrowFloat) {
  // In bf16, 257 would be 256.
  EXPECT_THAT(valuesOf(given(BF16, {256}) - 257), are({-1}));
  EXPECT_EQ(run(1 - graph.scalar(0.1)).value().get<double>(), 1 - 0.1);
}

TEST_F(BuilderTest, ShapesBroadcastAsInNumPy) {
  Extent n = graph.symbol("n");
  EXPECT_EQ(
      (graph.full({n, 1, 3}, 0, F32) + graph.full({5, 1}, 0, F32)).shape(),
      (Shape{n, 5, 3}));
  graph = Graph();
  Expr column = given(I32, {10, 20}, {2, 1});
  EXPECT_THAT(valuesOf(column + given(I32, {1, 2})), are({11, 12, 21, 22}));
  EXPECT_EQ(sum(column, {-2}, /*keep=*/true).shape(), (Shape{1, 1}));
}

TEST_F(BuilderTest, TheSignatureReachesTheIR) {
  Extent n = graph.symbol("n", {.min = 8, .divisor = 8});
  Expr x = graph.input({n, 2}, F32, "x", {1, 0});
  graph.update(x, graph.sizeInput(graph.symbol("k")));
  graph.output(x, {0, 1});
  for (const char *text :
       {"n = #fusion.symbol<min = 8, divisor = 8>", "fusion.updates = 0",
        "fusion.order = array<i64: 1, 0>", "fusion.order = array<i64: 0, 1>",
        "fusion.size = #fusion.size<k>"})
    EXPECT_THAT(ir(), HasSubstr(text));
  EXPECT_EQ(describeArguments(graph.compile().value())[0].name,
            "argument 0 (x)");
}

TEST(BuilderErrorTest, TheFirstErrorIsReturned) {
  using Mistake = void (*)(Graph &, const Expr &);
  using X = const Expr &;
  const std::pair<Mistake, const char *> cases[] = {
      {[](Graph &g, X x) { x + g.input({g.symbol("m")}, F32); },
       "add: cannot broadcast [n, 4] with [m]"},
      {[](Graph &, X x) { x & -x; }, "and: 'fusion.and' op operand #0 must be"},
      {[](Graph &, X x) { x + cast(x, F8E5M2); }, "no type is common"},
      {[](Graph &, X x) { select(x, x, x); }, "expected a condition of bools"},
      {[](Graph &, X x) { sum(x, {2}); },
       "sum: expected a dimension of a tensor of rank 2, got 2"},
      {[](Graph &, X x) { sum(x, {1, -1}); }, "expected distinct dimensions"},
      {[](Graph &, X x) { slice(x, 1, 3, 2); }, "to lie inside dimension 1"},
      {[](Graph &, X x) { transpose(x, {0, 0}); }, "expected a permutation"},
      {[](Graph &, X x) { matmul(x, x); }, "got [n, 4] times [n, 4]"},
      {[](Graph &, X x) { gather(x, x, 0); }, "tensor of i32 or i64"},
      {[](Graph &, X x) { index(x, {x}); }, "expected integer indices"},
      {[](Graph &, X x) { index(x, {{}, {}}); }, "at least one index"},
      {[](Graph &, X x) { index(x, {0, 0, 0}); }, "of rank 2, got 2"},
      {[](Graph &, X x) { indexPut(x, {0}, x); }, "[n, 4]"},
      {[](Graph &, X x) { chunk(x, 0, 1); }, "expected at least one part"},
      {[](Graph &, X x) { cut(x, {1}); }, "expected 2 strides"},
      {[](Graph &, X x) { reshape(x, {-1}); }, "expected no negative size"},
      {[](Graph &, X x) { reshape(x, {x.size(0) / 0}); }, "a divisor below 1"},
      {[](Graph &, X x) { elementwise("add", {x}); }, "expected 2 operands"},
      {[](Graph &, X x) { elementwise("cube", {x}); }, "cube: is not"},
      {[](Graph &, X x) { elementwise("erf", {x}, Accuracy::Approx); },
       "no approximate form"},
      {[](Graph &, X x) { x + Expr(); }, "got an empty Expr"},
      {[](Graph &, X x) { x + exp(Expr(1.0)); },
       "exp: expected an operand that belongs to a graph"},
      {[](Graph &, X x) { x + Graph().scalar(1); }, "operands of one graph"},
      {[](Graph &, X x) { dropout(x, 1.5, 0); }, "expected a probability"},
      {[](Graph &g, X x) { g.update(-x, x); }, "expected an input tensor"},
      {[](Graph &g, X) { g.scalarInput(F32); }, "expected a scalar of f64"},
      {[](Graph &g, X) { g.symbol("two words"); }, "expected an identifier"},
      {[](Graph &g, X) { g.symbol("n", {.min = 1}); }, "declared already"},
  };
  for (auto [mistake, message] : cases) {
    Graph graph;
    Expr x = graph.input({graph.symbol("n"), 4}, F32);
    mistake(graph, x);
    graph.output(crossEntropy(layerNorm(item(x), x, x), x));
    EXPECT_ERROR(graph.compile(), InvalidProgram, message);
  }
}

TEST_F(BuilderTest, AGraphGoesOnOnceItsErrorIsTaken) {
  Expr x = given(F32, {1, 2});
  EXPECT_OK(graph.takeError());
  slice(x, 0, 1, 2);
  EXPECT_ERROR(graph.takeError(), InvalidProgram, "to lie inside dimension 0");
  EXPECT_THAT(valuesOf(-x), are({-1, -2}));
}

TEST_F(BuilderTest, MessagesNameTheLocation) {
  Expr x = given(F32, {1, 2}), at = given(I64, {2});
  graph.locate("model.py:12");
  EXPECT_ERROR(run(gather(x, at, 0)), IndexOutOfRange, "model.py:12");
}

TEST_F(BuilderTest, IndexingFollowsNumPy) {
  Expr x = reshape(graph.iota({12}, 0), {2, 3, 2});
  Expr i = given(I64, {0, -1}), j = given(I8, {1, 0}, {2, 1});
  EXPECT_THAT(valuesOf(index(x, {{}, i})), are({0, 1, 4, 5, 6, 7, 10, 11}));
  EXPECT_THAT(valuesOf(index(x, {{}, i, j})), are({1, 5, 0, 4, 7, 11, 6, 10}));
  // The indexed axes are not neighbours, so theirs comes first.
  EXPECT_THAT(valuesOf(index(x, {i, {}, i})), are({0, 2, 4, 7, 9, 11}));
  // Merged with the other index, this one would lie inside.
  EXPECT_ERROR(run(index(x, {0, 3})), IndexOutOfRange, "BuilderTest.cpp");
}

TEST_F(BuilderTest, IndexPutWritesWhatIndexReads) {
  Expr x = graph.full({2, 2, 2}, 1, I32), i = given(I64, {0, -1});
  EXPECT_THAT(valuesOf(indexPut(x, {i, {}, i}, given(I32, {5, 6}))),
              are({5, 1, 6, 1, 1, 5, 1, 6}));
  EXPECT_THAT(valuesOf(indexPut(x, {{}, i * 0}, 2, {.add = true})),
              are({5, 5, 1, 1, 5, 5, 1, 1}));
}

TEST_F(BuilderTest, ChunksAreViews) {
  Expr x = given(I32, {1, 2, 3, 4, 5, 6, 7, 8}, {2, 4});
  std::vector<Expr> parts = chunk(x, 2, -1);
  ASSERT_EQ(parts.size(), 2U);
  EXPECT_THAT(valuesOf(parts[1]), are({3, 4, 7, 8}));
  EXPECT_TRUE(shareMemory(parts[0], transpose(parts[1], {1, 0})));
  EXPECT_TRUE(shareMemory(x, cut(x)));
  EXPECT_FALSE(shareMemory(x, copy(x)));
  EXPECT_FALSE(shareMemory(x, -x));
  EXPECT_FALSE(shareMemory(1, 1));
}

TEST_F(BuilderTest, AnUnboundSymbolIsAnError) {
  graph.output(graph.iota({graph.symbol("n")}, 0));
  EXPECT_ERROR(graph.compile(), InvalidProgram,
               "no argument or earlier call binds");
}

TEST_F(BuilderTest, NormalizationsHaveTheirKnownValues) {
  Expr x = given(F32, {1, 2, 3, 1001, 1002, 1003}, {2, 3});
  Expr row = slice(x, 0, 0, 1), weight = given(F32, {1, 1, 2});
  EXPECT_THAT(valuesOf(mean(x, {1})), are({2, 1002}, 1e-4));
  EXPECT_THAT(
      valuesOf(softmax(x)),
      are({0.090031, 0.244728, 0.665241, 0.090031, 0.244728, 0.665241}, 1e-6));
  EXPECT_THAT(valuesOf(logSoftmax(row)),
              are({-2.407606, -1.407606, -0.407606}, 1e-6));
  EXPECT_THAT(valuesOf(layerNorm(x, weight, 1, 0)),
              are({-0.224745, 1, 3.449490, -0.224745, 1, 3.449490}, 2e-4));
  EXPECT_THAT(valuesOf(rmsNorm(row, weight)),
              are({0.462910, 0.925820, 2.777460}, 1e-6));
  EXPECT_THAT(valuesOf(crossEntropy(x, given(I64, {2, 0}))),
              are({0.407606, 2.407606}, 1e-6));
}

TEST_F(BuilderTest, NormalizeReturnsItsStatistics) {
  Expr x = given(BF16, {1, 10, 5, 12}, {2, 2});
  auto [result, mean, variance, scale] = normalize(x, {0}, 2, 1, 0);
  EXPECT_EQ(result.dtype(), BF16);
  EXPECT_EQ(scale.dtype(), F32);
  EXPECT_EQ(mean.shape(), (Shape{1, 2}));
  EXPECT_THAT(valuesOf(result), are({-1, -1, 3, 3}));
  EXPECT_THAT(valuesOf(mean), are({3, 11}));
  EXPECT_THAT(valuesOf(variance), are({4, 1}));
  EXPECT_THAT(valuesOf(scale), are({0.5, 1}, 1e-6));
  EXPECT_THAT(valuesOf(normalize(x, {0}, {}, {}, 0, /*center=*/false).variance),
              are({13, 122}));
}

TEST_F(BuilderTest, ActivationsHaveTheirKnownValues) {
  Expr x = given(F32, {-2, 0, 1});
  EXPECT_THAT(valuesOf(gelu(x)), are({-0.045500, 0, 0.841345}, 1e-6));
  EXPECT_THAT(valuesOf(geluTanh(x)), are({-0.045402, 0, 0.841192}, 1e-6));
  EXPECT_THAT(valuesOf(silu(x)), are({-0.238406, 0, 0.731059}, 1e-6));
}

TEST_F(BuilderTest, DropoutKeepsTheMean) {
  Expr kept = dropout(graph.full({10000}, 3, F32), 0.25, 1);
  EXPECT_THAT(valuesOf(amax(kept, {0})), are({4}));
  EXPECT_THAT(valuesOf(mean(kept, {0})), are({3}, 0.07));
  EXPECT_THAT(valuesOf(amax(dropout(kept, 1, 1), {0})), are({0}));
}

TEST_F(BuilderTest, OnlyNarrowResultsAreApproximate) {
  graph.output(softmax(vector(F32)));
  EXPECT_THAT(ir(), testing::Not(HasSubstr("approx")));
  graph.output(softmax(vector(BF16)));
  EXPECT_THAT(ir(), HasSubstr("fusion.exp approx"));
}

TEST_F(BuilderTest, LongChainsNeedNoStack) {
  Expr x = given(I32, {0}), one = given(I32, {1});
  for (int i = 0; i < 20000; ++i)
    x = x + one;
  EXPECT_THAT(valuesOf(x), are({20000}));
}

} // namespace
} // namespace fuser::test

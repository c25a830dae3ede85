//===- BudgetCasesTest.cpp - Exact bytes under budgets --------------------===//

#include "Support/BudgetTest.h"

namespace fuser::test {
namespace {

class BudgetCasesTest : public BudgetTest {};
RUN_ON_EACH_DEVICE(BudgetCasesTest);

TEST_P(BudgetCasesTest, AChainIsAtItsFloor) {
  graph.output(step({step({step({step({x})})})}));
  Function chain = build(graph);
  EXPECT_EQ(measure(chain, input()), Usage{2 * u});
  EXPECT_EQ(stats().launches, 4);
  EXPECT_EQ(measure(chain, input(), Budget{2 * u}), Usage{2 * u});
  expectFloor(chain, input(), 8 * rows * columns);
  EXPECT_EQ(measure(chain, {ramp({0, columns})}, Budget{0}), Usage{0});

  MemoryFormulas formulas = chain.memoryFormulas().value();
  EXPECT_EQ(formulas.peak, "8*d*n");
  EXPECT_EQ(formulas.floor, "8*d*n");
}

TEST_P(BudgetCasesTest, SizesFollowAlgebraAndViews) {
  Extent m = graph.symbol("m"), pairs = (n + m) * d / 2;
  Expr flat = reshape(cut(concat({x, graph.input({m, d}, DType::F32)}, 0)),
                      {(n + m) * d});
  graph.output(slice(flat, 0, 0, pairs, 2) + slice(flat, 0, 1, pairs, 2));
  Function function = build(graph);
  EXPECT_EQ(measure(function, {ramp({3, 4}), ramp({1, 4})}), Usage{96});
  EXPECT_EQ(measure(function, {ramp({2, 3}), ramp({1, 3})}),
            Usage{4 * 9 + 4 * 4});
  EXPECT_EQ(function.memoryFormulas()->peak,
            "4*d*m + 4*d*n + 4*((d*m + d*n) floordiv 2)");
}

TEST_P(BudgetCasesTest, ThePeakMoves) {
  Expr square = cut(slice(x, 1, 0, 1) + graph.iota({n, n}, 1));
  Expr wide = cut(cut(sum(square, {1}, /*keep=*/true)) + x);
  graph.output(sum(wide, {1}));
  Function function = build(graph);
  EXPECT_EQ(measure(function, {ramp({8, 2})}), Usage{288});
  EXPECT_EQ(measure(function, {ramp({2, 8})}), Usage{72});

  CountingAllocator exact(device().allocator());
  EXPECT_EQ(function.memoryNeedsAt({{"n", 8}, {"d", 2}}, {&exact})->peak, 288);
  EXPECT_EQ(function.memoryNeedsAt({{"n", 2}, {"d", 8}}, {&exact})->peak, 72);
}

TEST_P(BudgetCasesTest, TheOrderDependsOnTheShape) {
  auto total = [&](Extent size) {
    return cut(sum(cut(graph.iota({size}, 0, DType::F32)), {0}));
  };
  Expr first = total(n), second = total(d);
  graph.output(first + second);
  Function function = build(graph);
  size_t worse = 0;
  for (const Dims &sizes : {Dims{10, 4}, Dims{4, 10}}) {
    worse = std::max(worse, measure(function, {ramp(sizes)}).peak);
    EXPECT_EQ(measure(function, {ramp(sizes)}, Budget{44}), Usage{44});
  }
  EXPECT_EQ(worse, 48);
}

TEST_P(BudgetCasesTest, TheLinkSpeedDecidesASkipConnection) {
  Expr a = step({x});
  graph.output(step({a, step({step({step({a}, 2)}, 2)})}));
  Function skip = build(graph);
  EXPECT_EQ(measure(skip, input()), Usage{5 * u});
  expectFloor(skip, input(), 4 * u);

  Budget budget{4 * u};
  budget.costs.linkBytesPerSecond = 1e15;
  EXPECT_EQ(measure(skip, input(), budget), (Usage{4 * u, u, u, 0}));
  budget.costs.linkBytesPerSecond = 1e6;
  EXPECT_EQ(measure(skip, input(), budget), (Usage{4 * u, 0, 0, 1}));
}

TEST_P(BudgetCasesTest, SizeMatters) {
  // The edges from p to q and from q to b fix the order.
  Expr p = step({x}), q = step({p}, 2);
  Expr e = step({step({step({q}, 4)}, 4)});
  graph.output(step({p, step({q, e})}));
  Function function = build(graph);
  EXPECT_EQ(measure(function, input()), Usage{11 * u});
  EXPECT_EQ(measure(function, input(), offloadOnly(10 * u)),
            (Usage{10 * u, u, u}));
  EXPECT_EQ(measure(function, input(), offloadOnly(9 * u)),
            (Usage{9 * u, 2 * u, 2 * u}));
  EXPECT_EQ(measure(function, input(), offloadOnly(8 * u)),
            (Usage{8 * u, 3 * u, 3 * u}));
  expectFloor(function, input(), 8 * u);
}

class TrainingChainTest : public BudgetTest {
protected:
  void expectTotals(const Function &chain) const {
    EXPECT_EQ(measure(chain, input()), Usage{7 * u});
    expectFloor(chain, input(), 3 * u);
    for (auto [k, extra] :
         {std::pair<size_t, size_t>{6, 1}, {5, 2}, {4, 3}, {3, 10}}) {
      EXPECT_EQ(measure(chain, input(), offloadOnly(k * u)),
                (Usage{k * u, (7 - k) * u, (7 - k) * u}));
      EXPECT_EQ(measure(chain, input(), recomputeOnly(k * u)),
                (Usage{k * u, 0, 0, extra}));
    }
  }

  Function buildSplit() {
    graph.output(trainingChain(6, [&] { graph.suspend({}, {}); }));
    return build(graph);
  }
};
RUN_ON_EACH_DEVICE(TrainingChainTest);

TEST_P(TrainingChainTest, MovesOrRecomputesTheLeast) {
  graph.output(trainingChain(6));
  expectTotals(build(graph));
}

TEST_P(TrainingChainTest, ALongOneMovesOnlyTheExcess) {
  constexpr size_t length = 40;
  graph.output(trainingChain(length));
  Function chain = build(graph);
  for (size_t k : {3, 4, 17, 40}) {
    size_t moved = (length + 1 - k) * u;
    EXPECT_EQ(measure(chain, input(), offloadOnly(k * u)),
              (Usage{k * u, moved, moved}));
  }
}

TEST_P(TrainingChainTest, ForwardAndBackwardHaveTheSameTotals) {
  expectTotals(buildSplit());
}

TEST_P(TrainingChainTest, DroppingTheTicketFreesEverything) {
  Function pair = buildSplit();
  CountingAllocator allocator(device().allocator());
  Values forward = pair.call(input(), {.allocator = &allocator,
                                       .budget = offloadOnly(4 * u)})
                       .value();
  EXPECT_EQ(stats().launches, 6);
  EXPECT_GE(allocator.counts().liveBytes, 3 * u);
  EXPECT_GE(device().hostPool().usedBytes(), 3 * u);

  forward.clear();
  EXPECT_EQ(allocator.counts().liveBytes, 0);
  EXPECT_EQ(device().hostPool().usedBytes(), 0);
}

} // namespace
} // namespace fuser::test

//===- TicketTest.cpp - Calls that suspend and resume ---------------------===//

#include "Support/BudgetTest.h"

namespace fuser::test {
namespace {

class TicketTest : public BudgetTest {
protected:
  /// Hands out y = x*x, and returns the gradient 2*x*dy.
  Function buildSquare() {
    Expr dy = graph.suspend({x * x}, {{DType::F32, x.shape()}}).front();
    graph.output(2 * x * dy);
    return graph.compile({.device = &device(), .verifyPasses = true}).value();
  }

  static const Ticket &ticketOf(const Values &results) {
    return results.back().get<Ticket>();
  }
};
RUN_ON_EACH_DEVICE(TicketTest);

TEST_P(TicketTest, SeveralMayBeOutstandingAndOutliveTheirFunction) {
  std::optional<Function> square = buildSquare();
  Values small = (*square)(ramp({1, 2})).value(),
         large = (*square)(ramp({1, 3})).value();
  square.reset();
  EXPECT_EQ(stats().launches, 2);
  EXPECT_EQ(read(large[0]), (Numbers{0, 1, 4}));
  EXPECT_EQ(read(first(ticketOf(large).resume({ramp({1, 3})}))),
            (Numbers{0, 2, 8}));
  EXPECT_EQ(read(first(ticketOf(small).resume({ramp({1, 2})}))),
            (Numbers{0, 2}));
}

TEST_P(TicketTest, WrongValuesDoNotSpendIt) {
  Values forward = buildSquare()(ramp({2, 2})).value();
  const Ticket &ticket = ticketOf(forward);
  EXPECT_ERROR(ticket.resume({}), InvalidArgument, "values to resume @main");
  EXPECT_ERROR(ticket.resume({ramp({2, 3})}), InvalidArgument,
               "resumed value 0: expected sizes [n, d] = [2, 2], got [2, 3]");
  EXPECT_ERROR(ticket.resume({ticket}), InvalidArgument, "got a ticket");

  Tensor transposed = ramp({2, 2}).view({2, 2}, {1, 2}).value();
  EXPECT_EQ(read(first(ticket.resume({transposed}))), (Numbers{0, 4, 4, 18}));
  EXPECT_ERROR(ticket.resume({transposed}), InvalidArgument, "resumed already");
}

TEST_P(TicketTest, NothingThatTheCallerCanReachIsOverwritten) {
  Expr y = x + 1;
  Expr dy = graph.suspend({y, x}, {{DType::F32, x.shape()}}).front();
  graph.output(cut(y * 2) + cut(dy * 2));
  graph.update(x, x * 0);
  Function function = graph.compile({.device = &device()}).value();
  Tensor argument = ramp({1, 2}), tangent = ramp({1, 2});
  Values forward = function(argument).value();
  EXPECT_EQ(read(first(ticketOf(forward).resume({tangent}))), (Numbers{2, 6}));
  EXPECT_EQ(read(forward[0]), (Numbers{1, 2}));
  EXPECT_EQ(read(forward[1]), (Numbers{0, 1}));
  EXPECT_EQ(read(tangent), (Numbers{0, 1}));
  EXPECT_EQ(read(argument), (Numbers{0, 0}));
}

TEST_P(TicketTest, AResumedValueMayBeAnArgumentThatIsUpdated) {
  Expr dy = graph.suspend({}, {{DType::F32, x.shape()}}).front();
  Expr updated = cut(x + dy + 1);
  graph.update(x, updated);
  graph.output(updated * dy);
  Tensor both = ramp({1, 3});
  Values results = callThrough(build(graph), {both, both}).value();
  EXPECT_EQ(read(results[1]), (Numbers{0, 3, 10}));
}

TEST_P(TicketTest, WhatIsHandedOutStaysInTheBudget) {
  Expr y = step({x});
  graph.suspend({y}, {});
  graph.output(step({y, step({step({step({y}, 2)}, 2)})}));
  Function function = build(graph);
  expectFloor(function, input(), 5 * u);
  EXPECT_EQ(function.memoryFormulas()->floor, "20*d*n");
}

TEST_P(TicketTest, ItKnowsWhatItHolds) {
  graph.output(trainingChain(4, [&] { graph.suspend({}, {}); }));
  Function pair = build(graph);
  for (size_t held : {4 * u, 3 * u}) {
    CountingAllocator allocator(device().allocator());
    Budget budget{held == 4 * u ? 5 * u : held};
    Values forward =
        pair.call(input(), {.allocator = &allocator, .budget = budget}).value();
    EXPECT_LE(ticketOf(forward).heldBytes(), held);
    EXPECT_EQ(ticketOf(forward).heldBytes(), allocator.counts().liveBytes);
    EXPECT_OK(ticketOf(forward).resume({}));
    EXPECT_EQ(ticketOf(forward).heldBytes(), 0);
  }
}

TEST_P(TicketTest, WhatResumesItIsNotEvictedAndIsFreedIfMovedIn) {
  Expr dy = graph.suspend({}, {{DType::F32, x.shape()}}).front();
  Expr a = step({dy, step({step({dy}, 2)})});
  graph.output(step({step({a}, 2)}, 2));
  Function function = build(graph);
  EXPECT_EQ(function.memoryFormulas()->floor, "16*d*n");

  CountingAllocator allocator(device().allocator());
  Values forward =
      function.call(input(), {.allocator = &allocator, .budget = Budget{4 * u}})
          .value();
  EXPECT_OK(ticketOf(forward).resume(
      makeValues(ramp({rows, columns}, DType::F32, &allocator))));
  EXPECT_EQ(allocator.counts().peakBytes, 4 * u);
}

TEST_P(TicketTest, ACallMaySuspendAgainAndBindSymbols) {
  Extent k = graph.symbol("k");
  Expr total =
      sum(graph.suspend({x + 1}, {{DType::F32, Shape{k}}}).front(), {0});
  Expr gain = graph.suspend({item(total)}, {{DType::F64}}).front();
  graph.output(x * gain + total);
  Values results = callThrough(build(graph), {ramp({1, 2}), ramp({4}), 0.5},
                               {.budget = Budget{1 << 20}})
                       .value();
  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[1].get<double>(), 6);
  EXPECT_EQ(read(results[2]), (Numbers{6, 6.5}));
}

TEST_P(TicketTest, ASecondForwardMakesDoWithWhatThePoolHasLeft) {
  graph.output(trainingChain(6, [&] { graph.suspend({}, {}); }));
  Function pair = build(graph);
  Numbers expected = read(first(callThrough(pair, input())));
  HostPool pool(device().link(), 4 * u);
  CountingAllocator exact(device().allocator());
  CallOptions options{.allocator = &exact,
                      .budget = Budget{.bytes = 4 * u, .hostPool = &pool}};
  options.budget->costs.linkBytesPerSecond = 1e15;

  Values earlier = pair.call(input(), options).value();
  uint64_t offloaded = stats().offloadedBytes;
  Values later = pair.call(input(), options).value();
  EXPECT_GT(offloaded, 0);
  EXPECT_EQ(stats().offloadedBytes, offloaded);
  EXPECT_EQ(read(first(ticketOf(later).resume({}))), expected);
  EXPECT_EQ(read(first(ticketOf(earlier).resume({}))), expected);
}

} // namespace
} // namespace fuser::test

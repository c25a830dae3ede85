//===- BudgetLimitsTest.cpp - What a budget covers, and how it fails ------===//

#include "Support/BudgetTest.h"
#include "Support/Faults.h"

#include <thread>

namespace fuser::test {
namespace {

class BudgetLimitsTest : public BudgetTest {
protected:
  Function buildChain(size_t length = 6) {
    graph.output(trainingChain(length));
    return build(graph);
  }

  static Budget with(Budget budget, HostPool &pool) {
    budget.hostPool = &pool;
    return budget;
  }
};
RUN_ON_EACH_DEVICE(BudgetLimitsTest);

TEST_P(BudgetLimitsTest, TheErrorNamesTheOpAndTheSizes) {
  Function function =
      compile(R"(!t = !fusion.tensor<[n, d], f32>
    func.func @f(%x: !t) -> (!t {fusion.updates = 0}) {
      %e = fusion.exp %x : !t
      %same = fusion.call "same"(%e) : (!t) -> !t
      return %same : !t
    })",
              {.externals = {{"same", [](std::span<const Value> given, auto) {
                                return Values{given[0]};
                              }}}});
  EXPECT_ERROR(
      function.call({ramp({2, 256})}, {.budget = Budget{100}}), OutOfMemory,
      "a memory budget of 100 bytes is below the minimum of 4096 bytes for "
      "the call to \"same\" at <text>:4:15, with n = 2, d = 256");
  EXPECT_EQ(stats().launches, 0);
}

TEST_P(BudgetLimitsTest, TheResultsAndTheDonatedArgumentsAreInTheFloor) {
  Expr y = x;
  for (int i = 0; i < 4; ++i)
    graph.output(y = step({y}));
  EXPECT_ERROR(build(graph).call(input(), {.budget = Budget{2 * u}}),
               OutOfMemory, "for the results");

  Graph other;
  Extent size = other.symbol("n");
  Expr total = 0;
  for (int i = 0; i < 3; ++i)
    total = cut(total + sum(other.input({size}, DType::F32), {0}));
  other.output(total);
  Values arguments = makeValues(ramp({512}), ramp({512}), ramp({512}));
  Function sums = build(other);
  CallOptions options{.donate = {0, 1, 2}, .budget = Budget{6143}};
  EXPECT_EQ(sums.memoryNeeds(arguments, {.donate = {0, 1, 2}})->floor, 6144);
  EXPECT_ERROR(sums.call(std::move(arguments), options), OutOfMemory,
               "6144 bytes for the donated arguments");

  // The refused call has left them with the caller.
  options.budget->bytes = 6144;
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_EQ(read(first(sums.call(std::move(arguments), options))),
            Numbers{3 * 511 * 256});
}

TEST_P(BudgetLimitsTest, AMisalignedDonationComesBackMisaligned) {
  graph.output(step({x, step({step({step({x}, 2)}, 2)})}));
  graph.output(x);
  Function skip = build(graph);
  auto makeInput = [&](Allocator &allocator) {
    return makeValues(ramp({rows * columns + 1}, DType::F32, &allocator)
                          .view({rows, columns}, {columns, 1}, 1)
                          .value());
  };
  CountingAllocator allocator(device().allocator());
  Numbers expected =
      read(first(interpret(skip, makeInput(device().allocator()))));
  Values results = skip.call(makeInput(allocator), {.allocator = &allocator,
                                                    .donate = {0},
                                                    .budget = Budget{4 * u}})
                       .value();
  EXPECT_EQ(read(results[0]), expected);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(results[1].tensor().data()) % 16, 4);
  EXPECT_EQ(allocator.counts().peakBytes, 4 * u);
  EXPECT_EQ(stats().offloadedBytes, u);
}

TEST_P(BudgetLimitsTest, EachBufferIsRoundedToTheGranularity) {
  Function chain = buildChain();
  constexpr size_t unit = 4096;
  CountingAllocator coarse(device().allocator(), unit);
  MemoryNeeds needs = chain.memoryNeeds(input(), {&coarse}).value();
  EXPECT_EQ(needs.peak, 7 * unit);
  EXPECT_EQ(needs.floor, 3 * unit);
  EXPECT_OK(chain.call(input(),
                       {.allocator = &coarse, .budget = Budget{5 * unit - 1}}));
  EXPECT_EQ(coarse.counts().peakBytes, 4 * unit);
}

TEST_P(BudgetLimitsTest, AnUnchangedBufferGoesOutOnce) {
  Expr kept = step({x}), y = kept;
  for (int i = 0; i < 3; ++i)
    y = step({kept, step({step({step({y}, 2)}, 2)})});
  graph.output(y);
  EXPECT_EQ(measure(build(graph), input(), offloadOnly(4 * u)),
            (Usage{4 * u, u, 3 * u}));
}

TEST_P(BudgetLimitsTest, RecipesNestThroughBuffersThatAreGone) {
  Expr a = step({step({step({x})})});
  graph.output(step({a, step({step({step({a}, 2)}, 2)})}));
  EXPECT_EQ(measure(build(graph), input(), recomputeOnly(4 * u)),
            (Usage{4 * u, 0, 0, 3}));
}

TEST_P(BudgetLimitsTest, ASpareKernelRecomputesOneResultFromAnother) {
  // One kernel stores both, from something that cannot be computed again.
  Expr made = graph.call("make", {}, {{DType::F32, x.shape()}}).front();
  Expr total = x + made;
  Expr kept = cut(total), derived = cut(rem(total, 7));
  graph.output(
      step({kept, derived, step({step({step({kept, derived}, 2)}, 2)})}));
  Function function =
      build(graph, {{"make", [&](auto, const CallContext &context) {
                       return makeValues(ramp({rows, columns}, DType::F32,
                                              &context.allocator));
                     }}});
  EXPECT_EQ(measure(function, input(), Budget{6 * u}), Usage{6 * u});
  size_t kernels = function.kernels().size();
  EXPECT_EQ(measure(function, input(), recomputeOnly(5 * u)),
            (Usage{5 * u, 0, 0, 1}));
  EXPECT_EQ(function.kernels().size(), kernels + 1);
}

TEST_P(BudgetLimitsTest, ARecipeCannotReadAnArgumentThatWasUpdated) {
  Expr a = step({x}), updated = step({a});
  graph.update(x, updated);
  graph.output(step({a, step({step({step({updated}, 2)}, 2)})}));
  Function function = build(graph);
  Budget slowLink{4 * u};
  slowLink.costs.linkBytesPerSecond = 1;
  EXPECT_EQ(measure(function, input(), slowLink), (Usage{4 * u, u, u}));
}

TEST_P(BudgetLimitsTest, APoolThatIsTooSmallMeansRecomputing) {
  Function chain = buildChain();
  HostPool pool(device().link(), 2 * u);
  Budget fastLink = with({3 * u}, pool);
  fastLink.costs.linkBytesPerSecond = 1e15;
  Usage usage = measure(chain, input(), fastLink);
  EXPECT_EQ(usage.peak, 3 * u);
  EXPECT_LE(usage.offloaded, 2 * u);
  EXPECT_GT(usage.recomputed, 0);

  resetStats();
  CountingAllocator exact(device().allocator());
  CallOptions options{.allocator = &exact,
                      .budget = with(offloadOnly(3 * u), pool)};
  EXPECT_ERROR(
      chain.call(input(), options), OutOfMemory,
      "needs 3840 bytes of pinned host memory, but 1920 are available");
  EXPECT_EQ(stats().launches, 0);
  options.budget->hostPool = nullptr;
  EXPECT_EQ(chain.memoryNeeds(input(), options)->hostBytes, 4 * u);
}

TEST_P(BudgetLimitsTest, ThePoolPinsOnceAndSpansPages) {
  Function chain = buildChain();
  constexpr int64_t length = 1'500'000;
  constexpr size_t bytes = 4 * length, page = 8 << 20;
  HostPool pool(device().link(), 1 << 30);
  Values large = randomArguments(chain, {{{"n", 1}, {"d", length}}}).value();
  CallOptions options{.budget = with(offloadOnly(5 * bytes + 4096), pool)};
  auto expected = first(chain.call(large)).toBytes().value();
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(first(chain.call(large, options)).toBytes().value() ==
                expected);
    EXPECT_EQ(pool.pinnedBytes(), 2 * page);
  }
  pool.trim();
  EXPECT_EQ(pool.pinnedBytes(), 0);
}

TEST_P(BudgetLimitsTest, EachFaultFreesEverythingAndLeavesTheProgramUsable) {
  Function chain = buildChain();
  Numbers expected = read(first(chain.call(input())));
  int allowed = 0;
  for (;; ++allowed) {
    Faults faults(device(), allowed);
    HostPool pool(faults, 4 * u);
    CallOptions options{.allocator = &faults,
                        .budget = with(offloadOnly(4 * u), pool)};
    Result<Values> results = chain.call(input(), options);
    if (results)
      break;
    EXPECT_ERROR(results, OutOfMemory, "injected");
    EXPECT_EQ(faults.memory.counts().liveBytes, 0);
    EXPECT_EQ(pool.usedBytes(), 0);
    // On the emulator, a copy that was left behind would now meet freed memory.
    EXPECT_OK(device().link().drain());
    EXPECT_EQ(read(first(chain.call(input(), options))), expected);
  }
  EXPECT_GT(allowed, 40);
}

TEST_P(BudgetLimitsTest, ABudgetThatIsNotHitLeavesTheLinkAlone) {
  Function chain = buildChain();
  Faults faults(device(), /*allowed=*/0);
  HostPool pool(faults, 1 << 20);
  EXPECT_EQ(measure(chain, input(), with({7 * u}, pool)), Usage{7 * u});
  EXPECT_EQ(faults.allowed, 0);
}

/// Skips one wait.
class ForgetfulLink final : public ForwardingLink {
public:
  ForgetfulLink(Link &base, int kept) : ForwardingLink(base), kept(kept) {}
  Status wait(Stream stream, const Event &event) override {
    return kept-- == 0 ? Status() : ForwardingLink::wait(stream, event);
  }
  int kept;
};

TEST_P(BudgetLimitsTest, TheEmulatorShowsEachMissingWait) {
  if (!onEmulator())
    GTEST_SKIP() << "a GPU may hide a race";
  Function chain = buildChain();
  Numbers expected = read(first(chain.call(input())));
  // Each of eight copies waits, and is waited for. The wait before those is for
  // the copies of earlier calls, of which there are none.
  for (int kept = 1; kept <= 17; ++kept) {
    ForgetfulLink link(device().link(), kept);
    HostPool pool(link, 4 * u);
    CountingAllocator exact(device().allocator());
    Result<Values> results =
        chain.call(input(), {.allocator = &exact,
                             .budget = with(offloadOnly(3 * u), pool)});
    EXPECT_EQ(results && read(results->front()) == expected, kept == 17)
        << kept;
    (void)link.drain();
  }
}

TEST_P(BudgetLimitsTest, ThreadsShareAProgramAndAPool) {
  Function chain = buildChain();
  Numbers expected = read(first(chain.call(input())));
  std::vector<std::jthread> threads;
  for (size_t k = 3; k < 7; ++k)
    threads.emplace_back([&, k] {
      for (int round = 0; round < 20; ++round) {
        CountingAllocator allocator(device().allocator());
        EXPECT_EQ(
            read(first(chain.call(input(), {.allocator = &allocator,
                                            .budget = offloadOnly(k * u)}))),
            expected);
        EXPECT_EQ(allocator.counts().peakBytes, k * u);
      }
    });
}

TEST_P(BudgetLimitsTest, EachPhaseIsCheckedWhenItsSizesAreKnown) {
  Extent k = graph.symbol("k");
  Expr more =
      graph.call("grow", {step({x})}, {{DType::F32, Shape{k, d}}}).front();
  Expr a = step({more});
  graph.output(step({a, step({step({step({a}, 2)}, 2)})}));
  auto grow = [&](std::span<const Value>, const CallContext &context) {
    return makeValues(
        ramp({2 * rows, columns}, DType::F32, &context.allocator));
  };
  Function function = build(graph, {{"grow", grow}});
  EXPECT_EQ(measure(function, input()), Usage{10 * u});
  EXPECT_EQ(measure(function, input(), offloadOnly(8 * u)),
            (Usage{8 * u, 2 * u, 2 * u}));

  CountingAllocator allocator(device().allocator());
  EXPECT_ERROR(function.call(
                   input(), {.allocator = &allocator, .budget = Budget{7 * u}}),
               OutOfMemory, "minimum of 7680 bytes");
  EXPECT_EQ(allocator.counts().liveBytes, 0);
}

TEST_P(BudgetLimitsTest, PhasesTakeTurnsWithThePool) {
  auto skip = [&](const Expr &from) {
    Expr a = step({from});
    return step({a, step({step({step({a}, 2)}, 2)})});
  };
  Extent k = graph.symbol("k");
  graph.output(
      skip(graph.call("same", {skip(x)}, {{DType::F32, Shape{k, d}}}).front()));
  Function function =
      build(graph, {{"same", [&](auto, auto) { return input(); }}});
  HostPool pool(device().link(), u);
  EXPECT_EQ(measure(function, input(), with(offloadOnly(4 * u), pool)),
            (Usage{4 * u, 2 * u, 2 * u}));
  EXPECT_FALSE(function.memoryNeeds(input())->isComplete);
}

TEST_P(BudgetLimitsTest, APoolHoldsAllOfItsCap) {
  constexpr size_t bytes = (12 << 20) + 1;
  EXPECT_OK(HostPool(device().link(), bytes).lease(bytes));
}

TEST_P(BudgetLimitsTest, AskingRunsAndAllocatesNothing) {
  Function chain = buildChain();
  CountingAllocator allocator(device().allocator());
  MemoryNeeds needs =
      chain.memoryNeedsAt({{"n", 1 << 20}, {"d", 1 << 16}}, {&allocator})
          .value();
  EXPECT_EQ(needs.peak, size_t{7} << 38);
  EXPECT_EQ(needs.floor, size_t{3} << 38);
  EXPECT_EQ(stats().launches + allocator.counts().allocations, 0);
  EXPECT_ERROR(chain.memoryNeedsAt({{"n", 1}}), InvalidArgument, "d");
}

TEST_P(BudgetLimitsTest, RefusesBytesThatOverflow) {
  Extent size = graph.symbol("size");
  graph.sizeInput(size);
  // No kernel has a grid this large, so functions make the buffers.
  for (int i = 0; i < 4; ++i)
    graph.output(graph.call("make", {}, {{DType::F32, Shape{size}}}).front());
  Function function =
      build(graph, {{"make", [](auto, auto) { return Values(); }}});
  for (int64_t count : {int64_t{1} << 60, int64_t{1} << 62})
    EXPECT_ERROR(function.call({ramp({1, 1}), count}, {.budget = Budget{100}}),
                 InvalidArgument, "64 bits");
  EXPECT_EQ(stats().externalCalls, 0);
}

TEST_P(BudgetLimitsTest, RefusesABadCostModel) {
  Budget budget{100 * u};
  budget.costs.linkBytesPerSecond = 0;
  EXPECT_ERROR(buildChain().call(input(), {.budget = budget}), InvalidArgument,
               "positive rates");
}

TEST(ParseBytesTest, ReadsUnits) {
  for (auto [text, bytes] : {std::pair<const char *, size_t>{"0", 0},
                             {"4096", 4096},
                             {"7B", 7},
                             {"2GiB", size_t{2} << 30},
                             {"2.5 GiB", size_t{5} << 29},
                             {"1.001kB", 1001},
                             {"500MB", 500'000'000},
                             {"1e3", 1000},
                             {"1.9", 1}})
    EXPECT_EQ(parseBytes(text).value(), bytes) << text;
  for (const char *text :
       {"", "GiB", "-1", "2G", "2gib", "nan", "1 2", "2GiB "})
    EXPECT_ERROR(parseBytes(text), InvalidArgument, "such as 4096") << text;
  EXPECT_ERROR(parseBytes("1e30"), InvalidArgument, "below 4096 TiB");
}

} // namespace
} // namespace fuser::test

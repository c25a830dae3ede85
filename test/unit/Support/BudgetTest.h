//===- BudgetTest.h - Small programs under budgets --------------*- C++ -*-===//

#ifndef FUSER_TEST_SUPPORT_BUDGETTEST_H
#define FUSER_TEST_SUPPORT_BUDGETTEST_H

#include "Support/JitTest.h"

namespace fuser::test {

/// What one call was seen to do.
struct Usage {
  size_t peak = 0;
  uint64_t offloaded = 0, reloaded = 0, recomputed = 0;

  bool operator==(const Usage &) const = default;
  friend std::ostream &operator<<(std::ostream &stream, const Usage &usage) {
    return stream << "peak " << usage.peak << ", out " << usage.offloaded
                  << ", in " << usage.reloaded << ", recomputed "
                  << usage.recomputed;
  }
};

/// Builds a graph over `x`, which is `[n, d]` in f32 and so takes `u` bytes.
/// Each step is a kernel of its own, and none writes over another's buffer.
class BudgetTest : public JitTest {
protected:
  static constexpr int64_t rows = 24, columns = 10;
  static constexpr size_t u = 4 * rows * columns;

  static Budget offloadOnly(size_t bytes) {
    return {.bytes = bytes, .reorder = false, .recompute = false};
  }
  static Budget recomputeOnly(size_t bytes) {
    return {.bytes = bytes, .reorder = false, .offload = false};
  }

  /// A tensor of `units` times the size of `x`, in which every element of the
  /// inputs counts.
  Expr step(const std::vector<Expr> &inputs, int64_t units = 1) {
    Expr total = ++numSteps;
    for (const Expr &input : inputs)
      for (int64_t i = 0; d * i != input.size(1); ++i)
        total = total + slice(input, 1, d * i, d) * (i + 2);
    std::vector<Expr> parts(units);
    for (int64_t i = 0; i < units; ++i)
      parts[i] = rem(total, 61 + i);
    return cut(concat(parts, 1));
  }

  /// h1 to hL, then g(L) = f(hL) and g(i) = f(g(i+1), h(i)). `between` runs
  /// after hL.
  Expr trainingChain(size_t length, const std::function<void()> &between = {}) {
    std::vector<Expr> h{step({x})};
    while (h.size() < length)
      h.push_back(step({h.back()}));
    if (between)
      between();
    Expr g = step({h.back()});
    for (h.pop_back(); !h.empty(); h.pop_back())
      g = step({g, h.back()});
    return g;
  }

  Function build(const Graph &built, ExternalFunctions externals = {}) const {
    return built
        .compile({.device = &device(),
                  .externals = std::move(externals),
                  .reuseInPlace = false,
                  .verifyPasses = true})
        .value();
  }

  Values input() const { return {ramp({rows, columns})}; }

  /// Measures a call at the allocator, and compares it with the interpreter.
  Usage measure(const Function &function, const Values &arguments,
                const Budget &budget = ample) const {
    Value expected = Value::list(interpret(function, arguments).value());
    CountingAllocator allocator(device().allocator());
    resetStats();
    EXPECT_OK(compare(
        Value::list(callThrough(function, arguments,
                                {.allocator = &allocator, .budget = budget})
                        .value()),
        expected, Tolerance{}));
    EXPECT_EQ(allocator.counts().liveBytes, 0);
    EXPECT_EQ(device().hostPool().usedBytes(), 0);
    return {allocator.counts().peakBytes, stats().offloadedBytes,
            stats().reloadedBytes, stats().recomputed};
  }

  /// Expects the floor to be `floor`, and one byte less to fail before anything
  /// is allocated or launched.
  void expectFloor(const Function &function, const Values &arguments,
                   size_t floor) const {
    CountingAllocator allocator(device().allocator());
    resetStats();
    EXPECT_ERROR(
        callThrough(function, arguments,
                    {.allocator = &allocator, .budget = Budget{floor - 1}}),
        OutOfMemory,
        "below the minimum of " + std::to_string(floor) + " bytes");
    EXPECT_EQ(allocator.counts().allocations, 0);
    EXPECT_EQ(stats().launches, 0);
    EXPECT_EQ(measure(function, arguments, Budget{floor}).peak, floor);
  }

  Graph graph;
  Extent n = graph.symbol("n"), d = graph.symbol("d");
  Expr x = graph.input({n, d}, DType::F32);

private:
  int64_t numSteps = 0;
};

} // namespace fuser::test

#endif // FUSER_TEST_SUPPORT_BUDGETTEST_H

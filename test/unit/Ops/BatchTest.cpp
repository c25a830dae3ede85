//===- BatchTest.cpp - Updates of many tensors in one launch --------------===//

#include "Support/DeviceTest.h"
#include "fuser/Fuser.h"

namespace fuser::test {
namespace {

class BatchTest : public DeviceTest {
protected:
  /// An argument whose elements are all `value`.
  Expr given(const Dims &sizes, double value) {
    size_t count = Layout::dense(DType::F32, sizes).elements();
    arguments.emplace_back(
        tensor(DType::F32, sizes, std::vector<double>(count, value)));
    return graph.input(Shape(sizes.begin(), sizes.end()), DType::F32);
  }

  /// Checks the results against the interpreter, and returns the launches.
  uint64_t run(const CompileOptions &options = {}) {
    CompileOptions here = options;
    here.device = &device();
    Function function = graph.compile(here).value();
    Values expected = interpret(function, arguments).value();
    resetStats();
    Values actual = function.call(arguments).value();
    uint64_t launches = stats().launches;
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_OK(compare(actual[i], expected[i], Tolerance::exact())) << i;
    return launches;
  }

  /// Gives each of that many tensors a step with momentum, scaled by its own
  /// count.
  void addSteps(int64_t tensors) {
    for (int64_t i = 0; i < tensors; ++i) {
      Dims sizes = i % 3 ? Dims{i * 37 % 1500 + 2} : Dims{i % 50 + 2, 33};
      auto value = static_cast<double>(i);
      Expr weight = given(sizes, value), momentum = given(sizes, 1);
      Expr count = given({}, value), next = count + 1;
      Expr speed = momentum * 0.5 + given(sizes, -value);
      graph.update(count, next);
      graph.update(momentum, speed);
      graph.update(weight, weight - speed * next);
    }
  }

  Graph graph;
  Values arguments;
};
RUN_ON_EACH_DEVICE(BatchTest);

TEST_P(BatchTest, OneLaunchForTheCountsAndOneForTheWeights) {
  addSteps(40);
  EXPECT_EQ(run(), 2U);
}

TEST_P(BatchTest, AFullTableStartsAnother) {
  addSteps(600);
  EXPECT_EQ(run(), 3U);
}

TEST_P(BatchTest, AnySchedule) {
  addSteps(9);
  for (uint64_t seed = 1; seed <= 16; ++seed)
    EXPECT_EQ(run({.scheduleSeed = seed}), 2U) << seed;
}

TEST_P(BatchTest, EachReadsTheOldValueOfTheNext) {
  std::vector<Expr> chain;
  chain.reserve(9);
  for (int i = 0; i < 9; ++i)
    chain.push_back(given({700}, i));
  for (size_t i = 0; i + 1 < chain.size(); ++i)
    graph.update(chain[i], chain[i] * cut(chain[i + 1]));
  EXPECT_GT(run(), 0U);
}

} // namespace
} // namespace fuser::test

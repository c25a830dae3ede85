//===- BudgetCallsTest.cpp - Registered functions under budgets -----------===//

#include "Support/BudgetTest.h"
#include "fuser/Runtime/SavedFunction.h"

#include <unistd.h>

namespace fuser::test {
namespace {

class BudgetCallsTest : public BudgetTest {
protected:
  /// A skip connection that starts at a call: its peak is 5u, and its floor 4u.
  Function buildSkip(const CallTraits &traits) {
    std::vector<Expr> made = graph.call(
        "copy", {x}, {{DType::F32, x.shape()}, {DType::I64}}, traits);
    Expr far = step({step({step({made[0]}, 2)}, 2)});
    graph.output(step({made[0], far}) + made[1]);
    return build(graph, externals);
  }

  static Budget withLink(double bytesPerSecond) {
    return {.bytes = 4 * u, .costs = {.linkBytesPerSecond = bytesPerSecond}};
  }

  ExternalFunctions externals{
      {"copy",
       [](std::span<const Value> values,
          const CallContext &context) -> Result<Values> {
         const Tensor &source = values[0].tensor();
         Result<Tensor> copy =
             Tensor::fromBytes(context.device, source.layout(),
                               source.toBytes(context.stream).value(),
                               {&context.allocator, context.stream});
         FUSER_CHECK(copy);
         return makeValues(std::move(*copy), 7);
       }}};
};
RUN_ON_EACH_DEVICE(BudgetCallsTest);

TEST_P(BudgetCallsTest, AFunctionRunsOnce) {
  EXPECT_EQ(measure(buildSkip({}), input(), withLink(1)),
            (Usage{4 * u, u, u, 0}));
  EXPECT_EQ(stats().externalCalls, 1);
}

TEST_P(BudgetCallsTest, ARepeatableOneRunsAgainWhereItsFlopsCostLess) {
  Function skip = buildSkip({.isRepeatable = true, .flops = n * d * 1000'000});
  EXPECT_EQ(measure(skip, input(), withLink(1e6)), (Usage{4 * u, 0, 0, 1}));
  EXPECT_EQ(stats().externalCalls, 2);
  EXPECT_EQ(measure(skip, input(), withLink(1e12)), (Usage{4 * u, u, u, 0}));
}

TEST_P(BudgetCallsTest, TheExpectedTimeCountsWhatIsRepeated) {
  Function skip = buildSkip({.isRepeatable = true, .flops = 50'000'000'000});
  EXPECT_NEAR(skip.memoryNeeds(input())->seconds, 1e-3, 5e-5);
  CountingAllocator exact(device().allocator());
  EXPECT_NEAR(
      skip.memoryNeeds(input(), {.allocator = &exact, .budget = withLink(1)})
          ->seconds,
      2e-3, 5e-5);
}

TEST_P(BudgetCallsTest, ItsWorkspaceIsInTheFloorOfASavedFunctionToo) {
  Function skip = buildSkip({.workspace = 20 * n * d});
  std::string path =
      testing::TempDir() + "fuser-calls-" + std::to_string(getpid());
  ASSERT_OK(skip.save(path));
  SavedFunction saved = SavedFunction::load(path, device(), externals).value();
  std::filesystem::remove(path);

  CountingAllocator exact(device().allocator());
  CallOptions options{.allocator = &exact, .budget = Budget{6 * u - 1}};
  std::string message = "minimum of 5760 bytes for the call to \"copy\"";
  EXPECT_ERROR(skip.call(input(), options), OutOfMemory, message);
  EXPECT_ERROR(saved.call(input(), options), OutOfMemory, message);
}

} // namespace
} // namespace fuser::test

//===- PassTimesTest.cpp - The host passes on large graphs ----------------===//

#include "fuser/Jit/PassTimes.h"
#include "fuser/Fuser.h"

#include <gmock/gmock.h>

namespace fuser {
namespace {

using ::testing::Contains;
using ::testing::Key;

/// Runs the passes on `count` layers over a square matrix.
PassTimes runLayers(int count, const std::function<Expr(const Expr &)> &layer) {
  Graph graph;
  Extent n = graph.symbol("n");
  Expr x = graph.input({n, n}, DType::F32);
  for (int i = 0; i < count; ++i)
    x = layer(x);
  graph.output(x);
  return timeHostPasses(graph.compile().value()).value();
}

TEST(PassTimes, NamesEachPass) {
  PassTimes times = runLayers(1, [](const Expr &x) { return softmax(x); });
  EXPECT_THAT(times.passes, Contains(Key("fusion-segment")));
  EXPECT_EQ(times.numSegments, 1U);
}

TEST(PassTimes, EqualLayersShareTheirSegments) {
  auto layer = [](const Expr &x) { return x + softmax(matmul(x, x)); };
  EXPECT_EQ(runLayers(50, layer).numSegments, runLayers(3, layer).numSegments);
}

TEST(PassTimes, ALongChainIsCut) {
  auto layer = [](const Expr &x) { return sin(x) * cos(x); };
  EXPECT_EQ(runLayers(20, layer).numSegments, 1U);
  EXPECT_GT(runLayers(1001, layer).numSegments, 1U);
}

} // namespace
} // namespace fuser

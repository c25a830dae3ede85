//===- OneKernelTest.cpp - Parts of a transformer that are one launch -----===//

#include "Support/DeviceTest.h"
#include "fuser/Fuser.h"

#include <cmath>
#include <sys/mman.h>

namespace fuser::test {
namespace {

using enum DType;
using Sizes = std::map<std::string, int64_t>;

class OneKernelTest : public DeviceTest {
protected:
  /// With sizes that suit vectors, and with odd ones.
  void expectOneLaunch(const Sizes &even, const Sizes &odd) {
    Function function = graph.compile({.device = &device()}).value();
    for (const Sizes &sizes : {even, odd}) {
      Values arguments = randomArguments(function, {sizes}).value();
      resetStats();
      EXPECT_OK(check(function, arguments));
      EXPECT_EQ(stats().launches, 1U);
    }
  }
  void expectOneLaunch() {
    expectOneLaunch({{"n", 16}, {"d", 256}}, {{"n", 5}, {"d", 577}});
  }

  static Expr half(const Expr &x, int which) {
    Extent size = x.size(-1) / 2;
    return slice(x, -1, which * size, size);
  }

  Graph graph;
  Extent n = graph.symbol("n"), d = graph.symbol("d");
};
RUN_ON_EACH_DEVICE(OneKernelTest);

TEST_P(OneKernelTest, RopeOnTransposedHeads) {
  Extent b = graph.symbol("b"), h = graph.symbol("h");
  Expr q = transpose(graph.input({b, n, h, 2 * d}, BF16), {0, 2, 1, 3});
  Expr cosines = graph.input({n, 2 * d}, BF16),
       sines = graph.input({n, 2 * d}, BF16);
  graph.output(q * cosines + concat({-half(q, 1), half(q, 0)}, -1) * sines);
  expectOneLaunch({{"b", 2}, {"n", 8}, {"h", 4}, {"d", 32}},
                  {{"b", 3}, {"n", 7}, {"h", 3}, {"d", 5}});
}

TEST_P(OneKernelTest, SwiGlu) {
  Expr x = graph.input({n, 2 * d}, BF16);
  graph.output(silu(half(x, 0)) * half(x, 1));
  expectOneLaunch();
}

TEST_P(OneKernelTest, SwiGluBackward) {
  Expr dy = graph.input({n, d}, BF16),
       x = cast(graph.input({n, 2 * d}, BF16), F32);
  Expr gate = half(x, 0), share = sigmoid(gate);
  Expr dGate = dy * half(x, 1) * share * (1 + gate * (1 - share));
  graph.output(cast(concat({dGate, dy * gate * share}, -1), BF16));
  expectOneLaunch();
}

TEST_P(OneKernelTest, EmbeddingAddAndLayerNorm) {
  Expr ids = graph.input({3, n}, I64), table = graph.input({50, d}, BF16);
  Expr positions = graph.input({n, d}, BF16), weight = graph.input({d}, BF16);
  Expr rows = reshape(gather(table, reshape(ids, {3 * n}), 0), {3, n, d});
  graph.output(layerNorm(rows + positions, weight, graph.input({d}, BF16)));
  expectOneLaunch();
}

TEST_P(OneKernelTest, ResidualRmsNormAndQuantization) {
  Expr x = graph.input({n, d}, BF16), residual = graph.input({n, d}, BF16);
  Expr total = x + residual;
  Expr y = rmsNorm(cast(total, F32), graph.input({d}, BF16));
  Expr scale = max(amax(abs(y), {1}, /*keep=*/true), 1e-6) / 448;
  graph.output(cast(y / scale, F8E4M3));
  graph.output(scale);
  graph.update(residual, total);
  expectOneLaunch();
}

TEST_P(OneKernelTest, MaskedSoftmaxWithDropout) {
  Expr scores = graph.input({2, 3, n, d}, BF16),
       mask = graph.input({2, 1, 1, d}, Bool);
  Expr weights = softmax(select(mask, -INFINITY, scores * 0.125));
  graph.output(dropout(weights, 0.1, graph.scalarInput(I64)));
  expectOneLaunch();
}

TEST_P(OneKernelTest, CrossEntropyWithItsGradient) {
  Expr logits = graph.input({n, d}, BF16), labels = graph.input({n}, I64);
  Expr wide = cast(logits, F32), zeros = graph.full({n, d}, 0, F32);
  Expr hits = scatter(zeros, reshape(labels, {n, 1}), 1, 1);
  graph.output(crossEntropy(wide, labels));
  graph.output(cast(softmax(wide) - hits, BF16));
  expectOneLaunch();
}

TEST_P(OneKernelTest, AdamWInPlace) {
  Expr weights = graph.input({n, d}, F32), gradient = graph.input({n, d}, F32);
  Expr first = graph.input({n, d}, F32), second = graph.input({n, d}, F32);
  Expr rate = graph.scalarInput(F64), step = graph.scalarInput(I64) + 1;
  Expr newFirst = lerp(first, gradient, 0.1);
  Expr newSecond = lerp(abs(second), gradient * gradient, 0.001);
  Expr spread = sqrt(newSecond / (1 - pow(0.999, step))) + 1e-8;
  Expr change = rate / (1 - pow(0.9, step)) * newFirst / spread;
  graph.update(weights, weights * (1 - rate * 0.01) - change);
  graph.update(first, newFirst);
  graph.update(second, newSecond);
  expectOneLaunch();
  EXPECT_EQ(stats().peakBytes, 0U);
}

TEST_P(OneKernelTest, KvCacheUpdateMovesOnlyTheNewRows) {
  Expr cache = graph.input({graph.symbol("capacity"), 4, d}, BF16);
  Expr positions = graph.input({n}, I64), keys = graph.input({n, 4, d}, BF16);
  graph.update(cache, scatter(cache, positions, keys * 2, 0, {.unique = true}));
  expectOneLaunch({{"capacity", 64}, {"n", 1}, {"d", 128}},
                  {{"capacity", 37}, {"n", 3}, {"d", 5}});
  EXPECT_EQ(stats().peakBytes, 0U);

  if (!onEmulator())
    return;

  // Only the first page of this cache can be touched without a crash.
  Layout layout = Layout::dense(BF16, {1 << 24, 4, 1});
  size_t bytes = layout.elements() * sizeOf(BF16);
  void *pages =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(mprotect(pages, 1, PROT_READ | PROT_WRITE), 0);
  Tensor vast(device(), pages, layout);
  Function update = graph.compile({.device = &device()}).value();
  ASSERT_OK(update(vast, tensor(I64, {1}, {1}),
                   tensor(BF16, {1, 4, 1}, {9, 8, 7, 6})));
  EXPECT_THAT(vast.view({8}, {1}).value().toValues().value(),
              testing::ElementsAre(0, 0, 0, 0, 18, 16, 14, 12));
  munmap(pages, bytes);
}

} // namespace
} // namespace fuser::test

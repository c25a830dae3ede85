//===- SchedulesTest.cpp - Each family of schedules, on its workloads -----===//

#include "Support/DeviceTest.h"
#include "fuser/Fuser.h"

namespace fuser::test {
namespace {

using Shapes = std::vector<std::pair<int64_t, int64_t>>;

class SchedulesTest : public DeviceTest {
protected:
  Expr input(const Shape &shape, DType dtype = DType::F32) {
    return graph.input(shape, dtype);
  }

  /// The rules' choices for these sizes must include each of `fields`, and so
  /// must random schedules of small tensors.
  void expectRight(const Shapes &sizes,
                   const std::vector<std::string> &fields) {
    std::string chosen = run(0, sizes), drawn;
    for (uint64_t seed = 1; seed <= 64; ++seed)
      drawn += run(seed, {{37, seed % 2 ? 72 : 45}});
    for (const std::string &field : fields) {
      EXPECT_THAT(chosen, testing::HasSubstr(field));
      EXPECT_THAT(drawn, testing::HasSubstr(field));
    }
  }

  Graph graph;
  size_t kernelsInLastRun = 0;
  Extent n = graph.symbol("n"), d = graph.symbol("d");

private:
  /// Returns the schedules that ran.
  std::string run(uint64_t seed, const Shapes &sizes) {
    Function function =
        graph.compile({.device = &device(), .scheduleSeed = seed}).value();
    for (auto [rows, columns] : sizes) {
      RandomArguments arguments{.sizes = {{"n", rows}, {"d", columns}}};
      EXPECT_OK(check(function, randomArguments(function, arguments).value()))
          << rows << " x " << columns << " with seed " << seed;
    }
    kernelsInLastRun = function.kernels().size();
    std::string schedules;
    for (const auto &kernel : function.kernels())
      schedules += kernel.schedule;
    return schedules;
  }
};
RUN_ON_EACH_DEVICE(SchedulesTest);

TEST_P(SchedulesTest, Softmax) {
  graph.output(softmax(input({n, d}), 1));
  expectRight({{700, 9}, {300, 577}, {3, 50257}, {2, 65536}},
              {"exchange", "peel", "stages", "cluster", "online"});
}

TEST_P(SchedulesTest, LayerNormBackward) {
  Expr gradient = input({n, d}), x = input({n, d}), weight = input({d});
  Expr mean = input({n, 1}), scale = input({n, 1});
  auto [dx, dw, db] =
      normalizeBackward(gradient, x, {1}, weight, mean, scale, {0});
  for (const Expr &result : {dx, dw, db})
    graph.output(result);
  expectRight(
      {{1000, 9}, {600, 100}, {40, 577}, {9, 5120}, {3, 40001}, {9, 70001}},
      {"row_blocks", "stages", "cluster", "split"});
}

TEST_P(SchedulesTest, NarrowWeightsBesideOddRows) {
  Expr x = input({n, d}, DType::BF16), weight = input({d}, DType::F16);
  Expr scaled = cast(x, DType::F32) * cast(weight, DType::F32);
  graph.output(select(input({d}, DType::Bool),
                      scaled == amax(scaled, {1}, true), x > 0));
  graph.output(x - amax(x, {1}, /*keep=*/true));
  expectRight({{300, 257}, {40, 1001}, {3, 9001}}, {"peel", "row_blocks"});
}

TEST_P(SchedulesTest, ScalingInBlocks) {
  Expr x = input({n, d, 32}, DType::BF16);
  x = x - amax(x, {1, 2}, /*keep=*/true);
  Expr scales = amin(x, {2}, /*keep=*/true);
  graph.output(scales);
  graph.output(x - scales);
  expectRight({{300, 1}, {40, 24}, {3, 3000}}, {"held", "cluster"});
  EXPECT_EQ(kernelsInLastRun, 1U);
}

TEST_P(SchedulesTest, Stencil) {
  Expr x = input({n, d}, DType::BF16), padded = pad(x, {0, 3}, {0, 1}, 0);
  graph.output(x * slice(padded, 1, 0, d) + slice(padded, 1, 4, d));
  expectRight({{1, 5}, {9, 64}, {100, 1000}}, {"vector = 8"});
}

TEST_P(SchedulesTest, PartsOfAConcat) {
  Expr x = input({n, d}), square = x * x;
  graph.output(concat({square + x, square - x, square}, 1));
  expectRight({{9, 64}, {100, 333}}, {"tile"});
}

TEST_P(SchedulesTest, NarrowTranspose) {
  graph.output(cut(transpose(input({n, d}, DType::BF16), {1, 0}), {n, 1}));
  expectRight({{1001, 3}, {1001, 53}, {5, 1001}, {333, 151}}, {"peel", "tile"});
}

TEST_P(SchedulesTest, NormalizingColumns) {
  Expr x = reshape(input({n, d}), {n, 1, d});
  graph.output(normalize(x, {0, 1}, {}, {}, 1e-5).result);
  expectRight({{9000, 9}, {3000, 64}, {1200, 333}}, {"split", "exchange"});
}

TEST_P(SchedulesTest, NormalizingAWholeTensor) {
  Expr x = input({n, d});
  graph.output(x / amax(abs(x), {0, 1}, /*keep=*/true));
  expectRight({{1000, 1000}}, {"split"});
}

TEST_P(SchedulesTest, TransposeAndAdd) {
  Expr x = input({n, d});
  graph.output(x + transpose(input({d, n}), {1, 0}));
  expectRight({{3, 1000}, {1000, 3}, {128, 192}, {129, 67}},
              {"tile", "exchange"});
}

TEST_P(SchedulesTest, EmbeddingBackward) {
  Expr table = input({50, d});
  Expr ids = graph.iota({n}, 0) * 7 & 31;
  graph.output(scatter(table, ids, input({n, d}), 0, {.add = true}));
  expectRight({{500, 40}}, {"owners"});
}

} // namespace
} // namespace fuser::test

//===- LayerNormTest.cpp - One function on every kind of input ------------===//

#include "Support/DeviceTest.h"
#include "fuser/Fuser.h"

#include <cmath>

namespace fuser::test {
namespace {

class LayerNormTest : public DeviceTest {
protected:
  /// In f32, since bf16's tolerance would hide an element lost from a long row.
  Function compile(DType dtype = DType::F32) const {
    Graph graph;
    Extent n = graph.symbol("n"), d = graph.symbol("d");
    Expr x = graph.input({n, d}, dtype), weight = graph.input({d}, dtype);
    graph.output(layerNorm(x, weight, graph.input({d}, dtype)));
    return graph.compile({.device = &device()}).value();
  }

  static void expectRight(const Function &norm, int64_t n, int64_t d) {
    RandomArguments sizes{.sizes = {{"n", n}, {"d", d}}, .seed = uint64_t(d)};
    uint64_t launches = stats().launches;
    EXPECT_OK(check(norm, randomArguments(norm, sizes).value()))
        << n << " x " << d;
    EXPECT_EQ(stats().launches - launches, n * d == 0 ? 0U : 1U)
        << n << " x " << d;
  }
};
RUN_ON_EACH_DEVICE(LayerNormTest);

TEST_P(LayerNormTest, EveryShortRow) {
  for (DType dtype : {DType::F32, DType::BF16}) {
    Function norm = compile(dtype);
    for (int64_t d = 1; d <= 300; ++d)
      expectRight(norm, 5, d);
    EXPECT_LT(norm.kernels().size(), 60U);
  }
}

TEST_P(LayerNormTest, FiftyLongRows) {
  Function norm = compile();
  for (int i = 1; i <= 50; ++i) {
    int64_t d = std::lround(300 * std::pow(200000 / 300.0, i / 50.0));
    // Every other length allows vectors.
    expectRight(norm, 2, i % 2 ? d | 1 : d / 8 * 8);
  }
}

TEST_P(LayerNormTest, EmptyTensors) {
  Function norm = compile();
  expectRight(norm, 0, 64);
  expectRight(norm, 7, 0);
  expectRight(norm, 0, 0);
}

TEST_P(LayerNormTest, MisalignedAndStridedInputs) {
  constexpr int64_t n = 9, d = 128;
  const Dims strides[] = {{d, 1}, {d + 1, 1}, {d + 8, 1}, {2 * d, 2},
                          {1, n}, {0, 1},     {-d, 1},    {d, -1}};
  for (DType dtype : {DType::F32, DType::BF16}) {
    Function norm = compile(dtype);
    Tensor pool =
        randomTensor(device(), Layout::dense(dtype, {4 * n * d}), 1).value();
    for (const Dims &stride : strides)
      for (int64_t offset : {0, 1, 4})
        EXPECT_OK(
            check(norm, {pool.view({n, d}, stride, n * d + offset).value(),
                         pool.view({d}, {1}, offset).value(),
                         pool.view({d}, {stride[1]}, d).value()}))
            << dtype << " with strides " << toString(stride) << " at "
            << offset;
  }
}

} // namespace
} // namespace fuser::test

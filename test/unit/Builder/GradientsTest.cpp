//===- GradientsTest.cpp - Backward passes against differences ------------===//

#include "Support/Interpreted.h"

namespace fuser::test {
namespace {

using enum DType;

class GradientsTest : public InterpretedTest {
protected:
  /// Compares `actual` with the central differences of `sum(g * forward(at))`.
  void expectGradient(const Expr &actual, const Expr &at,
                      const std::function<Expr(const Expr &)> &forward) {
    constexpr double step = 1e-5;
    std::vector<double> values = valuesOf(actual);
    int64_t count = std::ssize(values);
    Expr position = reshape(graph.iota({count}, 0), at.shape());
    std::vector<Expr> slopes;
    for (int64_t i = 0; i < count; ++i) {
      Expr nudge = cast(position == i, F64) * step;
      Expr change = forward(at + nudge) - forward(at - nudge);
      slopes.push_back(sum(g * change, {0, 1}, /*keep=*/true) / (2 * step));
    }
    EXPECT_THAT(values, are(valuesOf(concat(slopes, 0)), 1e-8));
  }

  Expr x = given(F64, {-2, 0.5, 1, 3, -0.25, 0}, {2, 3});
  Expr g = given(F64, {1, -2, 0.5, 0.75, 3, -1}, {2, 3});
};

TEST_F(GradientsTest, Activations) {
  expectGradient(geluBackward(g, x), x, gelu);
  expectGradient(geluTanhBackward(g, x), x, geluTanh);
  expectGradient(siluBackward(g, x), x, silu);
}

TEST_F(GradientsTest, Softmax) {
  for (int64_t dim : {0, -1}) {
    expectGradient(softmaxBackward(g, softmax(x, dim), dim), x,
                   [&](const Expr &at) { return softmax(at, dim); });
    expectGradient(logSoftmaxBackward(g, logSoftmax(x, dim), dim), x,
                   [&](const Expr &at) { return logSoftmax(at, dim); });
  }
}

TEST_F(GradientsTest, Normalize) {
  Expr weight = given(F64, {2, -1, 0.5}), bias = given(F64, {0, 1, 2});
  for (bool center : {true, false}) {
    auto forward = [&](const Expr &input, const Expr &w, const Expr &b) {
      return normalize(input, {1}, w, b, 0.1, center);
    };
    Normalized y = forward(x, weight, bias);
    NormalizeGradients of = normalizeBackward(
        g, x, {1}, weight, center ? y.mean : Expr(), y.scale, {0});
    expectGradient(of.input, x, [&](const Expr &at) {
      return forward(at, weight, bias).result;
    });
    expectGradient(of.weight, weight,
                   [&](const Expr &at) { return forward(x, at, bias).result; });
    expectGradient(of.bias, bias, [&](const Expr &at) {
      return forward(x, weight, at).result;
    });
  }
}

TEST_F(GradientsTest, OnlyTheInputsGradientIsNarrow) {
  Expr narrow = cast(x, BF16);
  Normalized y = normalize(narrow, {1}, {}, {}, 0.1);
  NormalizeGradients of =
      normalizeBackward(cast(g, BF16), narrow, {1}, {}, y.mean, y.scale, {0});
  EXPECT_EQ(of.input.dtype(), BF16);
  EXPECT_EQ(of.weight.dtype(), F32);
  EXPECT_EQ(of.bias.dtype(), F32);
}

} // namespace
} // namespace fuser::test

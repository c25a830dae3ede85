//===- LlamaBlock.h - A Llama block, forward and backward -------*- C++ -*-===//
//
// Grouped-query attention with rotary embeddings and a causal mask, then a
// SwiGLU feed-forward layer, each behind an RMSNorm and beside a residual. The
// batch `b` and the sequence `s` are symbolic.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_EXAMPLES_LLAMABLOCK_H
#define FUSER_EXAMPLES_LLAMABLOCK_H

#include <fuser/Fuser.h>

#include <cmath>

namespace llama {

using namespace fuser;

struct Config {
  DType dtype;
  /// Each of the `groups` has a key and a value head, and `queries` query
  /// heads.
  int64_t groups, queries, headSize;
  int64_t feedForward;

  int64_t width() const { return groups * queries * headSize; }
};

/// The function takes the input, the eight weights, the rotary cosines and
/// sines, and the gradient of the output. It returns the output, and the
/// gradients of the input and the weights.
class Block {
public:
  static constexpr size_t differentiated = 9, outputGradient = 11;

  static Result<Function> compile(const Config &config,
                                  CompileOptions options = {}) {
    return Block(config).graph.compile(std::move(options));
  }

private:
  explicit Block(const Config &config)
      : config(config), wideType(std::max(config.dtype, DType::F32)) {
    int64_t width = config.width(), shared = config.groups * config.headSize;
    auto input = [&](const char *name, const Shape &shape) {
      return graph.input(shape, config.dtype, name);
    };
    Expr x = input("x", {b, s, width});
    Norm attentionNorm{input("attention_norm", {width})};
    Linear toQuery{input("wq", {width, width})};
    Linear toKey{input("wk", {width, shared})};
    Linear toValue{input("wv", {width, shared})};
    Linear toOutput{input("wo", {width, width})};
    Norm feedNorm{input("feed_norm", {width})};
    Linear toGated{input("w_gate_up", {width, 2 * config.feedForward})};
    Linear toDown{input("w_down", {config.feedForward, width})};
    cosines = graph.input({s, config.headSize}, wideType, "cos");
    sines = graph.input({s, config.headSize}, wideType, "sin");
    Expr dy = reshape(input("dy", x.shape()), {b * s, width});

    // Forward.
    Expr tokens = reshape(x, dy.shape());
    Expr normed = forward(attentionNorm, tokens);
    Expr q = stack(rotate(toHeads(forward(toQuery, normed))));
    Expr k = stack(rotate(toHeads(forward(toKey, normed))));
    Expr v = stack(toHeads(forward(toValue, normed)));
    Expr weights = attend(matmul(q, flip(k)));
    Expr middle =
        tokens + forward(toOutput, fromHeads(unstack(matmul(weights, v))));
    Expr gated = forward(toGated, forward(feedNorm, middle));
    Expr y = middle + forward(toDown, silu(half(gated, 0)) * half(gated, 1));

    // Backward.
    Expr dGated = swigluBackward(gated, backward(toDown, dy));
    Expr dMiddle = dy + backward(feedNorm, backward(toGated, dGated));
    Expr dMixed = stack(toHeads(backward(toOutput, dMiddle)));
    Expr dScores = attendBackward(weights, matmul(dMixed, flip(v)));
    Expr dq = rotateBackward(unstack(matmul(dScores, k)));
    Expr dk = rotateBackward(unstack(matmul(flip(dScores), q)));
    Expr dv = unstack(matmul(flip(weights), dMixed));
    Expr dNormed = backward(toQuery, fromHeads(dq)) +
                   backward(toKey, fromHeads(dk)) +
                   backward(toValue, fromHeads(dv));
    Expr dx = dMiddle + backward(attentionNorm, dNormed);

    for (const Expr &result :
         {reshape(y, x.shape()), reshape(dx, x.shape()), attentionNorm.gradient,
          toQuery.gradient, toKey.gradient, toValue.gradient, toOutput.gradient,
          feedNorm.gradient, toGated.gradient, toDown.gradient})
      graph.output(result);
  }

  // A layer keeps what its backward pass needs, and its weight's gradient.

  struct Linear {
    Expr weight, input, gradient;
  };
  static Expr forward(Linear &layer, const Expr &x) {
    layer.input = x;
    return matmul(x, layer.weight);
  }
  static Expr backward(Linear &layer, const Expr &dy) {
    layer.gradient = matmul(flip(layer.input), dy);
    return matmul(dy, flip(layer.weight));
  }

  struct Norm {
    Expr weight, scale, unit, gradient;
  };
  Expr forward(Norm &layer, const Expr &x) const {
    Expr wide = widen(x);
    layer.scale = rsqrt(mean(wide * wide, {-1}, /*keep=*/true) + 1e-5);
    layer.unit = wide * layer.scale;
    return narrow(layer.unit * layer.weight);
  }
  Expr backward(Norm &layer, const Expr &dy) const {
    layer.gradient = narrow(sum(dy * layer.unit, {0}));
    Expr dUnit = widen(dy) * layer.weight;
    Expr along = mean(dUnit * layer.unit, {-1}, /*keep=*/true);
    return narrow((dUnit - layer.unit * along) * layer.scale);
  }

  Expr swigluBackward(const Expr &gated, const Expr &dy) const {
    Expr gate = widen(half(gated, 0)), share = sigmoid(gate);
    Expr dGate = dy * share * half(gated, 1) * (1 + gate * (1 - share));
    return concat({narrow(dGate), narrow(dy * share * gate)}, -1);
  }

  /// Turns each pair of elements that lie half a head apart by a right angle.
  static Expr quarterTurn(const Expr &x) {
    return concat({-half(x, 1), half(x, 0)}, -1);
  }
  Expr rotate(const Expr &x) const {
    return narrow(x * cosines + quarterTurn(x) * sines);
  }
  Expr rotateBackward(const Expr &dy) const {
    return narrow(dy * cosines - quarterTurn(dy * sines));
  }

  Expr attend(const Expr &scores) {
    Expr isPast = graph.iota({s, s}, 1) <= graph.iota({s, s}, 0);
    Expr scaled = widen(unstack(scores)) * temperature();
    return stack(narrow(softmax(select(isPast, scaled, -INFINITY))));
  }
  Expr attendBackward(const Expr &weights, const Expr &dWeights) const {
    Expr wide = widen(weights);
    Expr expected = sum(wide * dWeights, {-1}, /*keep=*/true);
    return narrow(wide * (dWeights - expected) * temperature());
  }
  double temperature() const { return 1 / std::sqrt(config.headSize); }

  /// From `[b*s, heads*headSize]` to `[b, groups, heads/groups, s, headSize]`.
  Expr toHeads(const Expr &x) const {
    Extent each = x.size(1) / (config.groups * config.headSize);
    return transpose(reshape(x, {b, s, config.groups, each, config.headSize}),
                     {0, 2, 3, 1, 4});
  }
  Expr fromHeads(const Expr &x) const {
    return reshape(transpose(x, {0, 3, 1, 2, 4}),
                   {b * s, x.size(1) * x.size(2) * x.size(4)});
  }
  /// Makes one matrix of the heads of a group, since they share their keys.
  Expr stack(const Expr &x) const {
    return reshape(x, {b, config.groups, x.size(2) * s, x.size(4)});
  }
  Expr unstack(const Expr &x) const {
    return reshape(x, {b, config.groups, x.size(2) / s, s, x.size(3)});
  }

  /// Transposes each matrix.
  static Expr flip(const Expr &x) {
    return transpose(x, x.rank() == 2 ? Dims{1, 0} : Dims{0, 1, 3, 2});
  }
  static Expr half(const Expr &x, int which) {
    Extent size = x.size(-1) / 2;
    return slice(x, -1, which * size, size);
  }
  Expr widen(const Expr &x) const { return cast(x, wideType); }
  Expr narrow(const Expr &x) const { return cast(x, config.dtype); }

  Config config;
  DType wideType;
  Graph graph{"llama_block"};
  Extent b = graph.symbol("b"), s = graph.symbol("s");
  Expr cosines, sines;
};

/// Random arguments of the usual magnitudes, with the true rotary tables.
inline Values makeArguments(const Function &block, int64_t batch,
                            int64_t length) {
  Values arguments =
      randomArguments(block, {{{"b", batch}, {"s", length}}}).value();
  for (size_t i = 1; i < Block::outputGradient; ++i) {
    Tensor old = arguments[i].tensor();
    std::vector<double> values = old.toValues().value();
    int64_t rows = old.sizes().front(), columns = old.sizes().back();
    for (int64_t at = 0; at < std::ssize(values); ++at) {
      if (i < Block::differentiated) {
        values[at] /= old.sizes().size() == 2 ? std::sqrt(rows) : 1;
        continue;
      }
      int64_t position = at / columns, pair = at % (columns / 2);
      double angle = position * std::pow(1e4, -2.0 * pair / columns);
      values[at] =
          i == Block::differentiated ? std::cos(angle) : std::sin(angle);
    }
    arguments[i] =
        Tensor::fromValues(block.device(), old.dtype(), old.sizes(), values)
            .value();
  }
  return arguments;
}

} // namespace llama

#endif // FUSER_EXAMPLES_LLAMABLOCK_H

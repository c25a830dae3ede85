//===- Mlp.h - A training step of a residual MLP ----------------*- C++ -*-===//

#ifndef FUSER_BENCHMARKS_MLP_H
#define FUSER_BENCHMARKS_MLP_H

#include "Model.h"

#include <cmath>

namespace fuser::bench {

/// SwiGLU blocks behind RMSNorms, in bf16. The forward pass hands out the mean
/// square of the output as the loss, and the backward pass returns the gradient
/// of each weight.
class Mlp : public Model {
public:
  Mlp(size_t depth, int64_t numTokens, int64_t width, int64_t hidden) {
    Dimension n{graph.symbol("tokens"), numTokens},
        d{graph.symbol("width"), width}, f{graph.symbol("hidden"), hidden};
    Expr x = input({n, d});
    std::vector<Layer> layers;
    while (layers.size() < depth)
      layers.push_back({input({d}), weight(d, f), weight(d, f), weight(f, d)});

    for (Layer &layer : layers)
      x = forward(layer, x);
    Expr loss = mean(mean(wide(x) * wide(x), {1}), {0});
    graph.suspend({loss}, {});

    Expr dx = narrow(wide(x) * 2 / (n.extent * d.extent));
    for (; !layers.empty(); layers.pop_back())
      dx = backward(layers.back(), dx);
  }

private:
  struct Layer {
    Expr gain, toGate, toUp, toDown;
    Expr scale, unit, normed, gate, up, gated;
  };

  Expr weight(Dimension rows, Dimension columns) {
    Expr matrix = input({rows, columns});
    inputs.back().deviation = 1 / std::sqrt(rows.value);
    return matrix;
  }

  static Expr flip(const Expr &x) { return transpose(x, {1, 0}); }

  static Expr forward(Layer &l, const Expr &x) {
    l.scale = rsqrt(mean(wide(x) * wide(x), {1}, /*keep=*/true) + 1e-6);
    l.unit = wide(x) * l.scale;
    l.normed = narrow(l.unit * l.gain);
    l.gate = matmul(l.normed, l.toGate);
    l.up = matmul(l.normed, l.toUp);
    l.gated = silu(l.gate) * l.up;
    return x + matmul(l.gated, l.toDown);
  }

  Expr backward(const Layer &l, const Expr &dy) {
    graph.output(matmul(flip(l.gated), dy));
    Expr dGated = wide(matmul(dy, flip(l.toDown))), gate = wide(l.gate);
    Expr share = sigmoid(gate, Accuracy::Approx);
    Expr dGate = narrow(dGated * l.up * share * (1 + gate * (1 - share)));
    Expr dUp = narrow(dGated * share * gate);
    graph.output(matmul(flip(l.normed), dGate));
    graph.output(matmul(flip(l.normed), dUp));

    Expr dNormed =
        wide(matmul(dGate, flip(l.toGate))) + matmul(dUp, flip(l.toUp));
    graph.output(narrow(sum(dNormed * l.unit, {0})));
    Expr dUnit = dNormed * l.gain;
    Expr along = mean(dUnit * l.unit, {1}, /*keep=*/true);
    return dy + narrow((dUnit - l.unit * along) * l.scale);
  }
};

} // namespace fuser::bench

#endif // FUSER_BENCHMARKS_MLP_H

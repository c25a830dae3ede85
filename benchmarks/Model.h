//===- Model.h - A graph and its arguments ----------------------*- C++ -*-===//

#ifndef FUSER_BENCHMARKS_MODEL_H
#define FUSER_BENCHMARKS_MODEL_H

#include <fuser/Fuser.h>

namespace fuser::bench {

/// A symbolic size, and the value at which it is timed.
struct Dimension {
  Extent extent;
  int64_t value;

  Dimension operator*(int64_t factor) const {
    return {extent * factor, value * factor};
  }
};

/// A graph, and the arguments to call it with.
struct Model {
  struct Input {
    Layout layout;
    /// For indices, the size that they index into.
    int64_t bound = 0;
    double deviation = 1;
  };

  Expr input(const std::vector<Dimension> &dimensions,
             DType dtype = DType::BF16, int64_t bound = 0) {
    Shape shape;
    Dims sizes;
    for (const auto &[extent, value] : dimensions) {
      shape.push_back(extent);
      sizes.push_back(value);
    }
    inputs.push_back({Layout::dense(dtype, sizes), bound});
    return graph.input(shape, dtype);
  }

  Graph graph;
  std::vector<Input> inputs;
};

inline Expr wide(const Expr &x) { return cast(x, DType::F32); }
inline Expr narrow(const Expr &x) { return cast(x, DType::BF16); }

/// Draws the elements on the device, which is far quicker than copying them.
inline Tensor draw(const Model::Input &input, int64_t seed) {
  Graph graph;
  Shape shape;
  Values arguments{seed};
  Expr key = graph.scalarInput(DType::I64);
  for (int64_t size : input.layout.sizes) {
    shape.push_back(graph.symbol("d" + std::to_string(shape.size())));
    graph.sizeInput(shape.back());
    arguments.emplace_back(size);
  }
  graph.output(
      cast(input.bound ? graph.uniform(shape, DType::F64, key) * input.bound
                       : graph.normal(shape, DType::F32, key) * input.deviation,
           input.layout.dtype));
  return graph.compile().value().call(arguments).value()[0].tensor();
}

} // namespace fuser::bench

#endif // FUSER_BENCHMARKS_MODEL_H

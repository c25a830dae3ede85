//===- Workloads.h - Memory-bound programs from real models -----*- C++ -*-===//

#ifndef FUSER_BENCHMARKS_WORKLOADS_H
#define FUSER_BENCHMARKS_WORKLOADS_H

#include "Model.h"

namespace fuser::bench {

// Each of these builds a model over `n` rows of `d` elements.

inline void biasGelu(Model &m, Dimension n, Dimension d) {
  Expr x = m.input({n, d});
  m.graph.output(geluTanh(x + m.input({d})));
}

inline void swiglu(Model &m, Dimension n, Dimension d) {
  Expr x = m.input({n, d * 2});
  m.graph.output(silu(slice(x, 1, 0, d.extent)) *
                 slice(x, 1, d.extent, d.extent));
}

inline void adamw(Model &m, Dimension n, Dimension d) {
  auto state = [&] { return m.input({n, d}, DType::F32); };
  Expr weight = state(), gradient = state(), first = state(), second = state();
  first = lerp(first, gradient, 0.1);
  second = abs(second) * 0.999 + gradient * gradient * 0.001;
  m.graph.output(weight * 0.9999 - 1e-3 * first / (sqrt(second) + 1e-8));
  m.graph.output(first);
  m.graph.output(second);
}

inline void rmsNormRows(Model &m, Dimension n, Dimension d) {
  Expr x = m.input({n, d});
  m.graph.output(rmsNorm(x, m.input({d})));
}

inline void addRmsNormFp8(Model &m, Dimension n, Dimension d) {
  Expr x = m.input({n, d});
  Expr total = x + m.input({n, d});
  Expr y = wide(rmsNorm(total, m.input({d})));
  Expr scale = max(amax(abs(y), {1}, /*keep=*/true), 1e-6) / 448;
  m.graph.output(cast(divide(y, scale, Accuracy::Approx), DType::F8E4M3));
  m.graph.output(scale);
  m.graph.output(total);
}

inline void layerNormRows(Model &m, Dimension n, Dimension d) {
  Expr x = m.input({n, d}), weight = m.input({d});
  m.graph.output(layerNorm(x, weight, m.input({d})));
}

inline void softmaxRows(Model &m, Dimension n, Dimension d) {
  m.graph.output(softmax(m.input({n, d})));
}

inline void softmaxF32(Model &m, Dimension n, Dimension d) {
  m.graph.output(softmax(m.input({n, d}, DType::F32)));
}

inline void softmaxBackward(Model &m, Dimension n, Dimension d) {
  Expr gradient = wide(m.input({n, d})), y = wide(m.input({n, d}));
  m.graph.output(
      narrow(y * (gradient - sum(gradient * y, {1}, /*keep=*/true))));
}

inline void rowSum(Model &m, Dimension n, Dimension d) {
  m.graph.output(sum(m.input({n, d}), {1}));
}

inline void columnSum(Model &m, Dimension n, Dimension d) {
  m.graph.output(sum(m.input({n, d}), {0}));
}

inline void transposeAdd(Model &m, Dimension n, Dimension d) {
  Expr x = m.input({n, d});
  m.graph.output(x + transpose(m.input({d, n}), {1, 0}));
}

struct Workload {
  std::string name;
  void (*build)(Model &, Dimension, Dimension);
  /// The rows and columns that are timed by default.
  std::vector<std::pair<int64_t, int64_t>> shapes;
};

inline const std::vector<Workload> workloads{
    {"bias_gelu", biasGelu, {{16384, 8192}}},
    {"swiglu", swiglu, {{8192, 14336}}},
    {"adamw_f32", adamw, {{4096, 8192}}},
    {"rms_norm", rmsNormRows, {{1 << 20, 128}, {32768, 4096}, {4096, 65536}}},
    {"add_rms_norm_fp8", addRmsNormFp8, {{16384, 7168}}},
    {"layer_norm", layerNormRows, {{65536, 768}, {8192, 12288}}},
    {"softmax", softmaxRows, {{32768, 4096}, {2048, 131072}, {221568, 577}}},
    {"softmax_f32", softmaxF32, {{32768, 2048}}},
    {"softmax_bwd", softmaxBackward, {{4096, 32768}}},
    {"row_sum", rowSum, {{131072, 1024}}},
    {"column_sum", columnSum, {{131072, 1024}}},
    {"transpose_add", transposeAdd, {{8192, 8192}}},
};

} // namespace fuser::bench

#endif // FUSER_BENCHMARKS_WORKLOADS_H

//===- Composites.h - Common functions of several ops -----------*- C++ -*-===//
//
// Each computes in f32, or in f64 for an f64 input, and rounds once to its
// input's type; integers give f32. For a result of 16 bits or fewer it uses the
// GPU's approximate instructions.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_BUILDER_COMPOSITES_H
#define FUSER_BUILDER_COMPOSITES_H

#include "fuser/Builder/Ops.h"

namespace fuser {

Expr mean(const Expr &x, const Dims &dims, bool keep = false);
Expr softmax(const Expr &x, int64_t dim = -1);
Expr logSoftmax(const Expr &x, int64_t dim = -1);
Expr logSumExp(const Expr &x, const Dims &dims, bool keep = false);

/// The statistics keep the input's rank, and the type that they were computed
/// in.
struct Normalized {
  Expr result, mean, variance;
  /// One over the standard deviation.
  Expr scale;
};
/// Gives the elements along `dims` a mean of 0 and a variance of 1, or without
/// `center` only a mean square of 1. `weight` and `bias` broadcast to the
/// result.
Normalized normalize(const Expr &x, const Dims &dims, const Expr &weight,
                     const Expr &bias, const Expr &epsilon, bool center = true);

/// These normalize the last dimension. `weight` and `bias` may be `{}`.
Expr layerNorm(const Expr &x, const Expr &weight, const Expr &bias,
               const Expr &epsilon = 1e-5);
Expr rmsNorm(const Expr &x, const Expr &weight, const Expr &epsilon = 1e-6);

Expr gelu(const Expr &x);
/// GELU's approximation by tanh.
Expr geluTanh(const Expr &x);
Expr silu(const Expr &x);

/// Zeroes each element with that probability, and scales the others to keep the
/// expected value. `seed` and `stream` are as for `Graph::uniform`.
Expr dropout(const Expr &x, double probability, const Expr &seed,
             int64_t stream = 0);

/// The loss of each row: `logits` is `[rows..., classes]`, and `labels` is
/// `[rows...]`.
Expr crossEntropy(const Expr &logits, const Expr &labels,
                  Caller caller = Caller::current());

} // namespace fuser

#endif // FUSER_BUILDER_COMPOSITES_H

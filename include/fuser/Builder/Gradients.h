//===- Gradients.h - Backward passes of the composites ----------*- C++ -*-===//
//
// Each takes the gradient of a composite's result, and returns that of its
// input. They compute as the composites do.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_BUILDER_GRADIENTS_H
#define FUSER_BUILDER_GRADIENTS_H

#include "fuser/Builder/Composites.h"

namespace fuser {

/// These two take the forward pass's result.
Expr softmaxBackward(const Expr &gradient, const Expr &result,
                     int64_t dim = -1);
Expr logSoftmaxBackward(const Expr &gradient, const Expr &result,
                        int64_t dim = -1);

Expr geluBackward(const Expr &gradient, const Expr &x);
Expr geluTanhBackward(const Expr &gradient, const Expr &x);
Expr siluBackward(const Expr &gradient, const Expr &x);

/// Those of the parameters have the type that they were summed in.
struct NormalizeGradients {
  Expr input, weight, bias;
};
/// `mean` and `scale` are the forward pass's. The parameters' gradients are
/// summed over `sharedDims`, along which the parameters were broadcast.
NormalizeGradients normalizeBackward(const Expr &gradient, const Expr &x,
                                     const Dims &dims, const Expr &weight,
                                     const Expr &mean, const Expr &scale,
                                     const Dims &sharedDims);

} // namespace fuser

#endif // FUSER_BUILDER_GRADIENTS_H

//===- Ops.h - The Fusion ops, for the graph builder ------------*- C++ -*-===//
//
// Operands broadcast as in NumPy, where only a literal 1 stretches, and are
// promoted as in PyTorch. The Fusion dialect defines what each op computes.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_BUILDER_OPS_H
#define FUSER_BUILDER_OPS_H

#include "fuser/Builder/Graph.h"

#include <source_location>

namespace fuser {

/// `Approx` allows the GPU's fast instructions, as the ops' `approx` does.
enum class Accuracy : uint8_t { Full, Approx };

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

/// The op `fusion.<function>`. Integers become f32 if it takes only floats.
Expr elementwise(std::string_view function, const std::vector<Expr> &operands,
                 Accuracy accuracy = Accuracy::Full);

// clang-format off
#define FUSER_UNARY(name)                                                      \
  inline Expr name(const Expr &x) { return elementwise(#name, {x}); }
FUSER_UNARY(abs)   FUSER_UNARY(sign)  FUSER_UNARY(ceil)   FUSER_UNARY(floor)
FUSER_UNARY(trunc) FUSER_UNARY(round) FUSER_UNARY(expm1)  FUSER_UNARY(log10)
FUSER_UNARY(log1p) FUSER_UNARY(tan)   FUSER_UNARY(asin)   FUSER_UNARY(acos)
FUSER_UNARY(atan)  FUSER_UNARY(sinh)  FUSER_UNARY(cosh)   FUSER_UNARY(asinh)
FUSER_UNARY(acosh) FUSER_UNARY(atanh) FUSER_UNARY(erf)    FUSER_UNARY(erfc)
FUSER_UNARY(erfinv) FUSER_UNARY(lgamma)
#undef FUSER_UNARY

#define FUSER_APPROX(name)                                                     \
  inline Expr name(const Expr &x, Accuracy accuracy = Accuracy::Full) {        \
    return elementwise(#name, {x}, accuracy);                                  \
  }
FUSER_APPROX(sqrt) FUSER_APPROX(rsqrt) FUSER_APPROX(exp) FUSER_APPROX(exp2)
FUSER_APPROX(log)  FUSER_APPROX(log2)  FUSER_APPROX(sin) FUSER_APPROX(cos)
FUSER_APPROX(tanh) FUSER_APPROX(sigmoid)
#undef FUSER_APPROX

#define FUSER_BINARY(name)                                                     \
  inline Expr name(const Expr &lhs, const Expr &rhs) {                         \
    return elementwise(#name, {lhs, rhs});                                     \
  }
FUSER_BINARY(floordiv) FUSER_BINARY(rem)   FUSER_BINARY(pow)  FUSER_BINARY(min)
FUSER_BINARY(max)      FUSER_BINARY(fmin)  FUSER_BINARY(fmax) FUSER_BINARY(atan2)
FUSER_BINARY(copysign) FUSER_BINARY(hypot) FUSER_BINARY(shl)  FUSER_BINARY(shr)
#undef FUSER_BINARY

inline Expr fma(const Expr &lhs, const Expr &rhs, const Expr &addend) {
  return elementwise("fma", {lhs, rhs, addend});
}
// clang-format on
inline Expr clamp(const Expr &x, const Expr &low, const Expr &high) {
  return elementwise("clamp", {x, low, high});
}
inline Expr lerp(const Expr &start, const Expr &end, const Expr &weight) {
  return elementwise("lerp", {start, end, weight});
}
/// As `lhs / rhs`.
Expr divide(const Expr &lhs, const Expr &rhs, Accuracy accuracy);
Expr select(const Expr &condition, const Expr &onTrue, const Expr &onFalse);
/// A scalar becomes a tensor of rank 0.
Expr cast(const Expr &x, DType dtype);

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// Aligns the last dimensions.
Expr broadcast(const Expr &x, const Shape &shape);
/// Dimension `i` becomes dimension `dims[i]`.
Expr broadcast(const Expr &x, const Shape &shape, const Dims &dims);
Expr reshape(const Expr &x, const Shape &shape);
Expr transpose(const Expr &x, const Dims &permutation);
/// Whether both are one tensor, or views of one.
bool shareMemory(const Expr &lhs, const Expr &rhs);
/// The `count` elements at `start`, `start + step` and so on.
Expr slice(const Expr &x, int64_t dim, Extent start, Extent count,
           int64_t step = 1);
/// Equal parts, so `count` must divide the dimension.
std::vector<Expr> chunk(const Expr &x, int64_t count, int64_t dim);
/// `value` is a number.
Expr pad(const Expr &x, const Shape &low, const Shape &high,
         const Expr &value = 0);
Expr concat(const std::vector<Expr> &parts, int64_t dim);

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

/// `fusion.reduce <kind>`, in the input's own type. `keep` leaves a dimension
/// of size 1 in the place of each one reduced.
Expr reduce(std::string_view kind, const Expr &x, const Dims &dims,
            bool keep = false);

/// These three accumulate integers and bools in i64.
Expr sum(const Expr &x, const Dims &dims, bool keep = false);
Expr prod(const Expr &x, const Dims &dims, bool keep = false);
/// With a `dtype`, the input is converted to that instead.
Expr cumsum(const Expr &x, int64_t dim, std::optional<DType> dtype = {});

Expr amax(const Expr &x, const Dims &dims, bool keep = false);
Expr amin(const Expr &x, const Dims &dims, bool keep = false);
Expr any(const Expr &x, const Dims &dims, bool keep = false);
Expr all(const Expr &x, const Dims &dims, bool keep = false);
Expr argmax(const Expr &x, const Dims &dims, bool keep = false);
Expr argmin(const Expr &x, const Dims &dims, bool keep = false);
/// Divides by the number of elements.
Expr variance(const Expr &x, const Dims &dims, bool keep = false);

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

/// The error for an index out of range names the line that made the op.
using Caller = std::source_location;

/// Indices of rank 1 pick slices; those of the input's rank pick elements.
Expr gather(const Expr &x, const Expr &indices, int64_t dim,
            Caller caller = Caller::current());

struct ScatterOptions {
  /// Adds to the elements instead of setting them.
  bool add = false;
  /// Promises that no element is updated twice.
  bool unique = false;
};
/// The updates are converted and broadcast to what `gather` would return.
Expr scatter(const Expr &x, const Expr &indices, const Expr &updates,
             int64_t dim, ScatterOptions options = {},
             Caller caller = Caller::current());

/// NumPy's `x[i, :, j]` is `index(x, {i, {}, j})`. The indices are integers
/// that broadcast with each other, and negative ones count from the end.
Expr index(const Expr &x, const std::vector<Expr> &indices,
           Caller caller = Caller::current());
/// `x` with `updates` in the place of what `index` would return.
Expr indexPut(const Expr &x, const std::vector<Expr> &indices,
              const Expr &updates, ScatterOptions options = {},
              Caller caller = Caller::current());

/// Reports the indices outside [0, `bound`), and turns them into -1.
Expr checkIndex(const Expr &indices, Extent bound,
                Caller caller = Caller::current());

//===----------------------------------------------------------------------===//
// The edges of kernels
//===----------------------------------------------------------------------===//

/// `[batch..., m, k]` times `[batch..., k, n]` or `[k, n]`, plus a bias `[n]`.
Expr matmul(const Expr &lhs, const Expr &rhs, const Expr &bias = {},
            Accuracy accuracy = Accuracy::Full);
/// Forces the tensor into memory, and there gives it `strides` if any.
Expr cut(const Expr &x, const Shape &strides = {});
/// A result that is a copy has memory of its own.
Expr copy(const Expr &x);
/// The element of a tensor of rank 0, for which the host waits.
Expr item(const Expr &x);

} // namespace fuser

#endif // FUSER_BUILDER_OPS_H

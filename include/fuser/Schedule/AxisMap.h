//===- AxisMap.h - How digits of an index move between tensors --*- C++ -*-===//
//
// The factor `extent:stride` is the digit `(i floordiv stride) mod extent` of a
// row-major linear index `i`. A reshape keeps that index, so factors can name
// parts of dimensions, or several at once, and pass through reshapes unchanged.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_SCHEDULE_AXISMAP_H
#define FUSER_SCHEDULE_AXISMAP_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

namespace fuser::fusion {

/// The digits of one number, outermost first. The functions here return them
/// coalesced and without extents of 1, so that equal numberings compare equal.
using Factors = llvm::SmallVector<FactorAttr, 4>;

/// The factors of some axes of a shape.
Factors getFactors(llvm::ArrayRef<Size> shape, llvm::ArrayRef<int64_t> axes);

Factors coalesce(llvm::ArrayRef<FactorAttr> factors);

/// The digits of an index below `total` that `factors` leave out, in row-major
/// order. Nothing, if the factors overlap or do not divide the index evenly.
std::optional<Factors> complement(llvm::ArrayRef<FactorAttr> factors,
                                  Size total);

/// The digits of one linear index that reappear in another. It says nothing of
/// the other digits, such as those of the axis that a slice shortens.
class AxisMap {
public:
  /// The identity.
  AxisMap() = default;

  /// From an op's domain to one of its tensor operands. A digit that the
  /// operand ignores, as under a broadcast, gets the stride 0.
  static AxisMap ofOperand(mlir::OpOperand &operand);
  /// From the result of a reduction to its input.
  static AxisMap ofReduction(ReduceOp op);
  /// From the number that `factors` spell to the index that they are digits of.
  static AxisMap ofFactors(llvm::ArrayRef<FactorAttr> factors);

  /// Whether `ofOperand` is the identity. This costs no arithmetic.
  static bool keepsIndex(mlir::OpOperand &operand);

  AxisMap invert() const;

  /// Nothing, if the map loses a digit or would cut one unevenly.
  std::optional<Factors> apply(llvm::ArrayRef<FactorAttr> factors) const;
  /// Null, in the same cases.
  PlaceAttr apply(PlaceAttr place) const;

private:
  struct Digit {
    Size extent, from, to;
  };

  /// Axis `i` of `shape` moves to `strides[i]`, or is lost if that is null.
  AxisMap(llvm::ArrayRef<Size> shape, llvm::ArrayRef<Size> strides);

  bool applyTo(FactorAttr factor, Factors &mapped) const;

  bool isIdentity = true;
  llvm::SmallVector<Digit, 4> digits;
};

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_AXISMAP_H

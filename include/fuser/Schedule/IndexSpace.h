//===- IndexSpace.h - Indices as functions of variables ---------*- C++ -*-===//
//
// An index is a size in which some symbols are variables, such as a kernel's
// row. Variables are only ever multiplied and divided by sizes without any.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_SCHEDULE_INDEXSPACE_H
#define FUSER_SCHEDULE_INDEXSPACE_H

#include "fuser/Dialect/Fusion/IR/SizeFacts.h"

namespace fuser::fusion {

/// An index as `base + sum(scale * atom)`. Just the atoms hold variables.
struct LinearForm {
  Size base;
  llvm::SmallVector<std::pair<Atom, Size>, 4> scales;
};

/// Both ends are included, and hold no variable.
struct Bounds {
  Size low, high;
};

/// The variables of a kernel, and what follows from their extents.
class IndexSpace {
public:
  explicit IndexSpace(mlir::Operation *kernel) : facts(kernel) {}

  /// Makes a variable that runs from 0 up to, but not including, `extent`.
  Size addVariable(llvm::StringRef role, Size extent);

  LinearForm decompose(Size index);
  Bounds getBounds(Size index);

  /// Whether the index is at least 0 always, never, or nothing if it depends.
  std::optional<bool> isNonNegative(Size index);

  /// Resolves the divisions that the extents decide: `(r*d + c) floordiv d` is
  /// `r` if `c` stays below `d`.
  Size simplify(Size index);

  /// Writes each `a mod b` of a variable as `a - b*(a floordiv b)`. The digits
  /// of an index then cancel wherever the strides put them together again.
  Size expandRemainders(Size index);

private:
  bool varies(Atom atom);
  Bounds getBounds(Atom atom);
  Size simplify(Atom atom);
  Division divideWithin(Size dividend, Size divisor);
  std::optional<Division> divideEvenly(Size dividend, Size divisor);

  SizeFacts facts;
  llvm::DenseMap<mlir::StringAttr, Size> extents;
  llvm::DenseMap<Atom, bool> varying;
  llvm::DenseMap<Atom, Bounds> bounds;
  llvm::DenseMap<Atom, Size> simplified, expanded;
};

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_INDEXSPACE_H

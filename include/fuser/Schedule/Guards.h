//===- Guards.h - What a kernel may assume of its sizes ---------*- C++ -*-===//

#ifndef FUSER_SCHEDULE_GUARDS_H
#define FUSER_SCHEDULE_GUARDS_H

#include "fuser/Dialect/Fusion/IR/SizeFacts.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace fuser::fusion {

/// Values for the symbols of a kernel, as some call has them.
using Example = llvm::StringMap<int64_t>;

/// Answers questions about sizes with yes only where that is certain.
///
/// A question that the declared symbols and the guards leave open is answered
/// from the example, and the answer becomes a guard. So whatever is decided
/// through this class would be decided alike for all sizes within the guards.
class Guards {
public:
  /// Starts from the kernel's `fusion.symbols` and `fusion.guards`.
  explicit Guards(mlir::Operation *kernel, Example example = {});

  bool isAtMost(Size size, int64_t limit);
  bool isMultiple(Size size, int64_t factor);

  /// What is known without asking the example.
  Interval getRange(Size size);
  /// Adds a guard, unless it is known to hold.
  void assume(Size size, Interval range);

  /// The value of `fusion.guards`.
  mlir::ArrayAttr getAttr(mlir::MLIRContext *context) const;

private:
  std::optional<int64_t> evaluate(Size size) const;

  SizeFacts declared;
  Example example;
  llvm::MapVector<Size, Interval> ranges;
  /// The divisors that guards give to single symbols.
  llvm::DenseMap<mlir::StringAttr, int64_t> divisors;
};

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_GUARDS_H

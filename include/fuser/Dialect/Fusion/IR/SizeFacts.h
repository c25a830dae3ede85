//===- SizeFacts.h - What is known of sizes ---------------------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_SIZEFACTS_H
#define FUSER_DIALECT_FUSION_IR_SIZEFACTS_H

#include "fuser/Dialect/Fusion/IR/Size.h"

namespace fuser::fusion {

/// Both ends are included. The ends of `int64_t` stand for infinities.
struct Interval {
  int64_t min = INT64_MIN, max = INT64_MAX;
};

/// `lhs == rhs`, or `lhs <= rhs`.
struct SizeConstraint {
  enum Relation : uint8_t { Equal, LessEqual };

  Size lhs;
  Relation relation;
  Size rhs;
  /// Completes "expected ...", as in `equal element counts`.
  std::string meaning;

  /// As in `n*d == 4096`.
  std::string str() const;
};

/// Draws conclusions from the ranges and divisors of symbols. Questions are
/// answered with yes, no, or nothing where the answer is unknown.
class SizeFacts {
public:
  /// Reads `fusion.symbols` from `op`, or else from the function around it.
  explicit SizeFacts(mlir::Operation *op);

  /// The symbol's declaration, or the default one.
  SymbolAttr lookup(mlir::StringAttr name) const;

  Interval getRange(Size size);
  /// A number that divides the size; 0 for the size 0.
  int64_t getDivisor(Size size);

  std::optional<bool> isLessEqual(Size lhs, Size rhs);
  std::optional<bool> isEqual(Size lhs, Size rhs);
  std::optional<bool> holds(const SizeConstraint &constraint);

private:
  Interval getRange(Atom atom);
  Interval computeRange(Atom atom);
  int64_t getDivisor(Atom atom);
  bool provesNonNegative(Size size);

  mlir::DictionaryAttr symbols;
  llvm::SmallDenseMap<Atom, Interval> ranges;
};

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_SIZEFACTS_H

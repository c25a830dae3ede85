//===- FusionAttrs.h - Sizes, and what is said with them --------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONATTRS_H
#define FUSER_DIALECT_FUSION_IR_FUSIONATTRS_H

#include "fuser/Dialect/Fusion/IR/FusionDialect.h"

#include "mlir/IR/BuiltinAttributes.h"

#include "fuser/Dialect/Fusion/IR/FusionEnums.h.inc"

namespace fuser::fusion {

class Atom;

enum class AtomKind : uint8_t { Symbol, FloorDiv, Mod, Min, Max, Overflow };

/// A summand of a size.
struct Term {
  int64_t coefficient;
  /// A sorted product of atoms, empty for the constant term.
  mlir::ArrayAttr factors;

  bool operator==(const Term &) const = default;
  auto atoms() const { return factors.getAsRange<Atom>(); }
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM's hashing asks for it.
inline llvm::hash_code hash_value(const Term &term) {
  return llvm::hash_combine(term.coefficient, term.factors);
}

} // namespace fuser::fusion

#define GET_ATTRDEF_CLASSES
#include "fuser/Dialect/Fusion/IR/FusionAttrs.h.inc"

#endif // FUSER_DIALECT_FUSION_IR_FUSIONATTRS_H

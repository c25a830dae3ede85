//===- Size.h - Arithmetic on sizes -----------------------------*- C++ -*-===//
//
// Each function returns the normal form, by rules that hold for all integers
// and positive divisors. A divisor of zero gives zero.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_DIALECT_FUSION_IR_SIZE_H
#define FUSER_DIALECT_FUSION_IR_SIZE_H

#include "fuser/Dialect/Fusion/IR/FusionAttrs.h"

namespace fuser::fusion {

using Sizes = llvm::SmallVector<Size, 4>;

Size operator+(Size lhs, Size rhs);
Size operator*(Size lhs, Size rhs);
Size operator+(Size lhs, int64_t rhs);
Size operator*(Size lhs, int64_t rhs);
inline Size operator-(Size size) { return size * -1; }
inline Size operator-(Size lhs, Size rhs) { return lhs + -rhs; }
inline Size operator-(Size lhs, int64_t rhs) { return -(-lhs + rhs); }

Size floorDiv(Size lhs, Size rhs);
Size mod(Size lhs, Size rhs);
Size min(Size lhs, Size rhs);
Size max(Size lhs, Size rhs);
Size floorDiv(Size lhs, int64_t rhs);
Size mod(Size lhs, int64_t rhs);
inline Size ceilDiv(Size lhs, int64_t rhs) {
  return floorDiv(lhs + (rhs - 1), rhs);
}

/// `dividend == quotient * divisor + remainder`, as polynomials.
struct Division {
  Size quotient, remainder;
};
Division divide(Size dividend, Size divisor);

/// The quotient if the polynomials leave no remainder, and otherwise null.
Size divideExactly(Size dividend, Size divisor);

Size product(mlir::MLIRContext *context, llvm::ArrayRef<Size> sizes);
/// The sum of the pairwise products, such as an index's offset under strides.
Size dot(mlir::MLIRContext *context, llvm::ArrayRef<Size> lhs,
         llvm::ArrayRef<Size> rhs);

/// Packs the axes in `order`, outermost first; row-major if that is empty.
Sizes getDenseStrides(llvm::ArrayRef<Size> shape,
                      llvm::ArrayRef<int64_t> order = {});

/// Whether an axis of several elements has the stride 0.
bool repeatsElements(llvm::ArrayRef<Size> shape, llvm::ArrayRef<Size> strides);

/// The index in `shape` whose row-major linear index is `linear`.
Sizes delinearize(Size linear, llvm::ArrayRef<Size> shape);

/// Whether the name can be written in a size, and is not reserved.
bool isValidSymbolName(llvm::StringRef name);

/// The reserved symbol for the address of a launch's operand, modulo 16.
Size getAddressSymbol(mlir::MLIRContext *context, unsigned operand);

/// Substitutes in all types and attributes of `root` and the ops within it.
void substituteSymbols(mlir::Operation *root,
                       llvm::function_ref<Size(mlir::StringAttr)> replace);

/// Visits the symbols in the types and attributes of `root` and the ops within
/// it, each once and in a fixed order.
void walkSymbols(mlir::Operation *root,
                 llvm::function_ref<void(mlir::StringAttr)> visit);

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_SIZE_H

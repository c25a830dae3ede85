//===- Syntax.h - Custom directives for sizes and numbers -------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_SYNTAX_H
#define FUSER_DIALECT_FUSION_IR_SYNTAX_H

#include "fuser/Dialect/Fusion/IR/Size.h"

#include "mlir/IR/OpImplementation.h"

namespace fuser::fusion {

/// `2*s + 1`
mlir::ParseResult parseSize(mlir::AsmParser &parser, Size &size);
void printSize(mlir::AsmPrinter &printer, Size size);
inline void printSize(mlir::AsmPrinter &printer, mlir::Operation *, Size size) {
  printSize(printer, size);
}

/// `[b, 2*s + 1]`
mlir::ParseResult parseSizeList(mlir::AsmParser &parser,
                                llvm::SmallVectorImpl<Size> &sizes);
void printSizeList(mlir::AsmPrinter &printer, llvm::ArrayRef<Size> sizes);
std::string toString(llvm::ArrayRef<Size> sizes);

/// The same, for an attribute of an op.
mlir::ParseResult parseSizes(mlir::AsmParser &parser, SizesAttr &sizes);
void printSizes(mlir::AsmPrinter &printer, mlir::Operation *, SizesAttr sizes);

/// `1.5`, `-inf`, `3` or `true`
mlir::ParseResult parseNumber(mlir::AsmParser &parser, mlir::TypedAttr &number);
void printNumber(mlir::AsmPrinter &printer, mlir::Operation *,
                 mlir::TypedAttr number);

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_SYNTAX_H

//===- Specialize.h - Writing a layout class into a signature ---*- C++ -*-===//

#ifndef FUSER_LIB_JIT_SPECIALIZE_H
#define FUSER_LIB_JIT_SPECIALIZE_H

#include "LayoutClass.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {

/// Adds an argument for each result in `givenOutputs`, and states `layouts` of
/// all arguments. An order or strides that the signature states already stay.
void specialize(mlir::func::FuncOp function,
                llvm::ArrayRef<unsigned> givenOutputs,
                llvm::ArrayRef<ArgumentClass> layouts);

} // namespace fuser

#endif // FUSER_LIB_JIT_SPECIALIZE_H

//===- Requirements.h - What a call must check of its sizes -----*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_TRANSFORMS_REQUIREMENTS_H
#define FUSER_DIALECT_FUSION_TRANSFORMS_REQUIREMENTS_H

#include "fuser/Dialect/Fusion/IR/FusionAttrs.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser::fusion {

/// A size constraint that is not known to hold.
struct Requirement {
  RangeAttr range;
  mlir::StringAttr message;
  mlir::Location loc;
};

/// Those of the function's `fusion.requires` and then those of its ops, with
/// each range once.
llvm::SmallVector<Requirement> getRequirements(mlir::func::FuncOp func);

/// Adds to `fusion.requires` those of `earlier` that the function has lost.
void keepRequirements(mlir::func::FuncOp func,
                      llvm::ArrayRef<Requirement> earlier);

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_TRANSFORMS_REQUIREMENTS_H

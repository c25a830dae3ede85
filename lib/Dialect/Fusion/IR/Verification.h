//===- Verification.h - Checks that several ops share -----------*- C++ -*-===//
//
// Those that take a location also serve type inference, which runs before an
// op exists. They are silent without one.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_DIALECT_FUSION_IR_VERIFICATION_H
#define FUSER_LIB_DIALECT_FUSION_IR_VERIFICATION_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

namespace fuser::fusion {

using OptionalLoc = std::optional<mlir::Location>;

mlir::LogicalResult verifyDim(OptionalLoc loc, int64_t dim, int64_t rank);
mlir::LogicalResult verifyAscendingDims(OptionalLoc loc,
                                        llvm::ArrayRef<int64_t> dims,
                                        int64_t rank);
/// Checks that a list has an entry for each dimension.
mlir::LogicalResult verifyCount(OptionalLoc loc, llvm::StringRef what,
                                size_t count, TensorType type);
/// Rejects the constraints of `op` that are known to fail.
mlir::LogicalResult verifySizeConstraints(mlir::Operation *op);

/// Appends a tensor type, unless its size overflows.
mlir::LogicalResult inferTensor(OptionalLoc loc, llvm::ArrayRef<Size> shape,
                                mlir::Type elementType,
                                llvm::SmallVectorImpl<mlir::Type> &types);

/// The type of a gather's result or a scatter's updates; null after an error.
TensorType inferGatheredType(OptionalLoc loc, TensorType input,
                             TensorType indices, int64_t dim);

} // namespace fuser::fusion

#endif // FUSER_LIB_DIALECT_FUSION_IR_VERIFICATION_H

//===- FusionOps.h - The ops of the Fusion dialect --------------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONOPS_H
#define FUSER_DIALECT_FUSION_IR_FUSIONOPS_H

#include "fuser/Dialect/Fusion/IR/FusionTypes.h"
#include "fuser/Dialect/Fusion/IR/SizeFacts.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace fuser::fusion {

/// Each element of the result depends only on the same element of each operand.
template <typename Op>
struct Elementwise : mlir::OpTrait::TraitBase<Op, Elementwise> {};

/// The result is the only operand's memory under other strides, where strides
/// can express that.
template <typename Op>
struct View : mlir::OpTrait::TraitBase<Op, View> {};

/// The op reports indices that are out of range.
template <typename Op>
struct ChecksIndices : mlir::OpTrait::TraitBase<Op, ChecksIndices> {};

/// Names a `ChecksIndices` op in a message, as `fusion.gather at a.mlir:3:5`.
std::string describeCheck(mlir::Operation *op);

/// An element of an operand, which is the one wanted if no condition is
/// negative.
struct OperandIndex {
  Sizes index;
  Sizes conditions;
};

/// What must hold of the sizes for `op` to be valid: its own constraints, and
/// that no size which it introduces is negative.
llvm::SmallVector<SizeConstraint> getSizeConstraints(mlir::Operation *op);

mlir::LogicalResult verifyExternalOp(mlir::Operation *op);

} // namespace fuser::fusion

#include "fuser/Dialect/Fusion/IR/FusionInterfaces.h.inc"

#define GET_OP_CLASSES
#include "fuser/Dialect/Fusion/IR/FusionOps.h.inc"

namespace fuser::fusion {

inline bool findsPosition(ReduceKind kind) {
  return kind == ReduceKind::ArgMax || kind == ReduceKind::ArgMin;
}

/// Whether the op is a step of its own, which no kernel can hold.
inline bool isStep(mlir::Operation *op) {
  return llvm::isa<ExternalOp, ItemOp, MatmulOp, SegmentOp>(op);
}

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_FUSIONOPS_H

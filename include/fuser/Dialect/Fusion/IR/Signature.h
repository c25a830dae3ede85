//===- Signature.h - What a function says of its arguments ------*- C++ -*-===//
//
// The dialect's description in FusionBase.td gives each attribute's meaning.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_DIALECT_FUSION_IR_SIGNATURE_H
#define FUSER_DIALECT_FUSION_IR_SIGNATURE_H

#include "fuser/Dialect/Fusion/IR/FusionTypes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser::fusion {

// On functions.
constexpr llvm::StringLiteral symbolsName = "fusion.symbols";
constexpr llvm::StringLiteral requiresName = "fusion.requires";
constexpr llvm::StringLiteral kernelName = "fusion.kernel";
constexpr llvm::StringLiteral scheduleName = "fusion.schedule";
constexpr llvm::StringLiteral guardsName = "fusion.guards";
constexpr llvm::StringLiteral blocksName = "fusion.blocks";
constexpr llvm::StringLiteral passesName = "fusion.later_passes";
constexpr llvm::StringLiteral sharedName = "fusion.shared_bytes";
constexpr llvm::StringLiteral clusterName = "fusion.cluster";
constexpr llvm::StringLiteral batchName = "fusion.batch";
// On arguments and results.
constexpr llvm::StringLiteral orderName = "fusion.order";
constexpr llvm::StringLiteral stridesName = "fusion.strides";
constexpr llvm::StringLiteral sizeName = "fusion.size";
constexpr llvm::StringLiteral updatesName = "fusion.updates";
constexpr llvm::StringLiteral overlapsName = "fusion.overlaps";
constexpr llvm::StringLiteral donatedName = "fusion.donated";
// On the parameters of a `gpu.func`, beside `fusion.size`.
constexpr llvm::StringLiteral operandName = "fusion.operand";
constexpr llvm::StringLiteral multiplierName = "fusion.multiplier";
constexpr llvm::StringLiteral shiftName = "fusion.shift";
constexpr llvm::StringLiteral statusName = "fusion.status";
constexpr llvm::StringLiteral checkName = "fusion.check";
constexpr llvm::StringLiteral workspaceName = "fusion.workspace";
constexpr llvm::StringLiteral passName = "fusion.pass";
// On ops, beside `fusion.order`.
constexpr llvm::StringLiteral placeName = "fusion.place";

/// Whether this is the function of a kernel, rather than a whole program.
inline bool isKernel(mlir::func::FuncOp func) {
  return func->hasAttr(kernelName);
}

/// The strides that the attributes of an argument or a result state, directly
/// or through an order. `attributes` may be null.
std::optional<Sizes> getStatedStrides(TensorType type,
                                      mlir::DictionaryAttr attributes);
/// The stated strides, or else row-major ones.
Sizes getStridesOrDense(mlir::Type tensor, mlir::DictionaryAttr attributes);
Sizes getArgumentStrides(mlir::func::FuncOp func, unsigned argument);
Sizes getResultStrides(mlir::func::FuncOp func, unsigned result);

/// The argument whose new value a result is.
std::optional<unsigned> getUpdatedArgument(mlir::func::FuncOp func,
                                           unsigned result);

/// Maps each argument of an overlap group to the group's first.
llvm::DenseMap<mlir::Value, mlir::Value>
getOverlapGroups(mlir::func::FuncOp func);

/// Checks that `order` names each of `rank` axes once.
mlir::LogicalResult
verifyOrder(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
            llvm::ArrayRef<int64_t> order, int64_t rank);

/// `size` as `scale*symbol + offset`, where only `symbol` is unbound.
struct Solution {
  mlir::StringAttr symbol;
  int64_t scale;
  Size offset;
};
std::optional<Solution>
solveForSymbol(Size size, llvm::function_ref<bool(mlir::StringAttr)> isBound);

/// Checks what the verifiers of single ops cannot: that the function is one
/// block of Fusion ops on tensors and scalars, and that each symbol is bound
/// before it is used.
mlir::LogicalResult verifyProgram(mlir::func::FuncOp func);

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_SIGNATURE_H

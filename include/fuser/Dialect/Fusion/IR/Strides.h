//===- Strides.h - What views do to strides ---------------------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_STRIDES_H
#define FUSER_DIALECT_FUSION_IR_STRIDES_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

namespace fuser::fusion {

/// Axes, from outermost to innermost in memory.
using Order = llvm::SmallVector<int64_t, 4>;

inline Order getRowMajor(size_t rank) {
  return llvm::to_vector<4>(llvm::seq<int64_t>(rank));
}

/// The order that strides show, taking symbols to be large. Axes of stride 0
/// come first.
Order getStrideOrder(llvm::ArrayRef<Size> shape, llvm::ArrayRef<Size> strides);

/// The order that the attributes of an argument or a result state, directly or
/// through strides. `attributes` may be null.
std::optional<Order> getStatedOrder(TensorType type,
                                    mlir::DictionaryAttr attributes);

/// The `fusion.order` of the op that defines `tensor`, the entry of a call's
/// `orders`, or else nothing.
llvm::ArrayRef<int64_t> getOrderHint(Value tensor);

/// Whether both strides put each element at the same offset.
bool placeAlike(llvm::ArrayRef<Size> shape, llvm::ArrayRef<Size> lhs,
                llvm::ArrayRef<Size> rhs);

/// Whether the strides pack the axes in some order.
bool isDense(llvm::ArrayRef<Size> shape, llvm::ArrayRef<Size> strides);

/// The strides under which the same elements have the shape `to`, if any.
std::optional<Sizes> getReshapedStrides(llvm::ArrayRef<Size> from,
                                        llvm::ArrayRef<Size> strides,
                                        llvm::ArrayRef<Size> to);

/// Whether the op's result may be its operand's memory: a view or a cut. `op`
/// may be null.
bool isAlias(mlir::Operation *op);

/// The strides that `op` states, if it is a cut.
std::optional<Sizes> getCutStrides(mlir::Operation *op);

/// For each result of an alias in `block`, the value that heads its chain.
llvm::DenseMap<Value, Value> getAliasRoots(mlir::Block &block);

/// The strides of an alias whose operand has `strides`, if it can be a view.
std::optional<Sizes> getViewStrides(mlir::Operation *alias,
                                    llvm::ArrayRef<Size> strides);

/// The strides of the operand that give `strides` to an alias, if the alias
/// holds each element once and there are such.
std::optional<Sizes> getSourceStrides(mlir::Operation *alias,
                                      llvm::ArrayRef<Size> strides);

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_STRIDES_H

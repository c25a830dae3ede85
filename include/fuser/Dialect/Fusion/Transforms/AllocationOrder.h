//===- AllocationOrder.h - The order of each tensor's axes ------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_TRANSFORMS_ALLOCATIONORDER_H
#define FUSER_DIALECT_FUSION_TRANSFORMS_ALLOCATIONORDER_H

#include "fuser/Dialect/Fusion/Transforms/Strides.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

namespace fuser::fusion {

/// Infers from the orders of a program's arguments the order in which each of
/// its tensors would best be stored. docs/layouts.md gives the rules.
class AllocationOrder {
public:
  explicit AllocationOrder(mlir::func::FuncOp func);

  /// Row-major for a tensor that has no order.
  Order getOrder(Value tensor) const;

private:
  struct Layout {
    Order order;
    /// A bit for each axis that is neither broadcast nor of extent 1.
    uint32_t fullAxes = 0;

    bool operator<(const Layout &other) const {
      return std::tie(fullAxes, order) < std::tie(other.fullAxes, other.order);
    }
  };

  const Layout *lookup(Value value) const;
  void assign(Value tensor, Layout layout);
  void visit(mlir::Operation *op);
  std::optional<Layout> infer(mlir::Operation *op) const;
  std::optional<Layout> inferFromOperands(mlir::Operation *op) const;
  static Layout inferView(mlir::Operation *op, const Layout &input);
  static Layout inferReduce(ReduceOp op, const Layout &input);

  /// Few layouts serve many values, and a small map stays in the cache.
  std::set<Layout> distinct;
  llvm::DenseMap<Value, const Layout *> layouts;
};

/// The order that the attributes of an argument or a result state, directly or
/// through strides. `attributes` may be null.
std::optional<Order> getStatedOrder(TensorType type,
                                    mlir::DictionaryAttr attributes);

/// The `fusion.order` of the op that defines `tensor`, the entry of a call's
/// `orders`, or else nothing.
llvm::ArrayRef<int64_t> getOrderHint(Value tensor);

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_TRANSFORMS_ALLOCATIONORDER_H

//===- AllocationOrder.h - The order of each tensor's axes ------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_TRANSFORMS_ALLOCATIONORDER_H
#define FUSER_DIALECT_FUSION_TRANSFORMS_ALLOCATIONORDER_H

#include "fuser/Dialect/Fusion/IR/Strides.h"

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

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_TRANSFORMS_ALLOCATIONORDER_H

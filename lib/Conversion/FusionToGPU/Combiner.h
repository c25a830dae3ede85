//===- Combiner.h - The arithmetic of reductions ----------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_COMBINER_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_COMBINER_H

#include "Reg.h"
#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

/// Sums up elements in a state: one value, or an extreme with its position, or
/// a count with the mean and the squared distances from it.
class Combiner {
public:
  /// `type` is that of the elements.
  Combiner(ReduceKind kind, mlir::Type type) : kind(kind), type(type) {}
  /// That of a reduction, a total or a scan.
  explicit Combiner(const Node &node)
      : Combiner(node.kind == Node::Scan
                     ? ReduceKind::Sum
                     : llvm::cast<ReduceOp>(node.op).getKind(),
                 node.operands[0]->type) {}

  /// The state of no elements, in each of `width` lanes.
  Regs getEmpty(mlir::ImplicitLocOpBuilder &builder, int64_t width = 1) const;
  /// The state of one element, which an argmax follows with its position.
  Regs lift(llvm::ArrayRef<Reg> element) const;
  Regs combine(const Regs &lhs, const Regs &rhs) const;
  /// As `combine` with one element in each lane, or with none where the lanes'
  /// common `mask` is off.
  Regs add(const Regs &state, llvm::ArrayRef<Reg> element, Reg mask) const;
  /// The empty state in the lanes where `mask` is off.
  Regs keep(Regs state, Reg mask) const;
  Reg finish(const Regs &state) const;

  /// Whether swapping the operands of `combine` changes no bit.
  bool isSymmetric() const { return kind != ReduceKind::Variance; }

private:
  bool findsPosition() const {
    return kind == ReduceKind::ArgMax || kind == ReduceKind::ArgMin;
  }

  ReduceKind kind;
  mlir::Type type;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_COMBINER_H

//===- Combiner.h - The arithmetic of reductions ----------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_COMBINER_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_COMBINER_H

#include "Reg.h"
#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

/// Sums up elements in a state: one value, or an extreme with its position, or
/// a count with the mean and the squared distances from it, or a maximum with
/// the exponentials of the distances from it.
class Combiner {
public:
  /// That of a reduction, a total, a group or a scan.
  explicit Combiner(const Node &node);

  /// The state of no elements, in each of `width` lanes.
  Regs getEmpty(mlir::ImplicitLocOpBuilder &builder, int64_t width = 1) const;
  /// The state of one element, which an argmax follows with its position.
  Regs lift(llvm::ArrayRef<Reg> element) const;
  Regs combine(const Regs &lhs, const Regs &rhs) const {
    return combine(lhs, rhs, /*isOrdered=*/false);
  }
  /// As `combine` with one element in each lane, or with none where the lanes'
  /// common `mask` is off.
  Regs add(const Regs &state, llvm::ArrayRef<Reg> element, Reg mask) const;
  /// The same for all lanes together, as one state of scalars. If `isOrdered`,
  /// the positions of an argmax rise with the lanes.
  Regs fold(const Regs &state, llvm::ArrayRef<Reg> element, int64_t width,
            Reg mask, bool isOrdered = false) const;
  /// The empty state in the lanes where `mask` is off.
  Regs keep(Regs state, Reg mask) const;
  Reg finish(const Regs &state) const;

  /// Whether swapping the operands of `combine` changes no bit.
  bool isSymmetric() const { return kind != ReduceKind::Variance; }

private:
  bool findsPosition() const { return fusion::findsPosition(kind); }
  Regs combine(const Regs &lhs, const Regs &rhs, bool isOrdered) const;
  Reg exponentiate(Reg x, Reg peak) const;

  ReduceKind kind;
  /// Of the elements.
  mlir::Type type;
  /// Null, except for an online sum.
  mutable ExpOp exponential;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_COMBINER_H

//===- Reg.h - Arithmetic on a thread's values ------------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_REG_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_REG_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace fuser::fusion {

/// A value of one thread: a vector with an element for each lane, or a scalar
/// that all lanes share. Its operators emit ops where its builder stands. They
/// take other values or numbers, and treat integers as signed.
class Reg {
public:
  Reg() = default;
  Reg(mlir::ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}

  operator Value() const { return value; }
  explicit operator bool() const { return static_cast<bool>(value); }
  mlir::ImplicitLocOpBuilder &getBuilder() const { return *builder; }
  Reg wrap(Value other) const { return {*builder, other}; }

  mlir::Type getElementType() const;
  bool isFloat() const { return llvm::isa<mlir::FloatType>(getElementType()); }
  int64_t getBits() const { return getElementType().getIntOrFloatBitWidth(); }
  /// The number of lanes; 1 for a scalar.
  int64_t getWidth() const;
  /// The type of this width with other elements.
  mlir::Type with(mlir::Type element) const;

  Reg lane(int64_t number) const;
  Reg slice(int64_t first, int64_t width) const;
  /// Repeats a scalar, if `width` is above 1.
  Reg spread(int64_t width) const;
  /// A vector of these scalars, or the only one.
  static Reg join(llvm::ArrayRef<Reg> lanes);
  /// Calls `function` on the scalars of each lane.
  static Reg mapLanes(llvm::ArrayRef<Reg> operands,
                      llvm::function_ref<Reg(llvm::ArrayRef<Reg>)> function);

  static Reg constant(mlir::ImplicitLocOpBuilder &builder,
                      mlir::TypedAttr number);
  /// A constant of this value's element type.
  Reg like(std::integral auto number) const { return likeInteger(number); }
  Reg like(double number) const;
  static Reg like(Reg other) { return other; }

  /// Emits an op with this value as the first operand.
  template <typename Op>
  Reg apply(auto... others) const {
    int64_t width = std::max({getWidth(), like(others).getWidth()...});
    return wrap(builder->createOrFold<Op>(
        Value(spread(width)), Value(like(others).spread(width))...));
  }
  template <typename Op>
  Reg castTo(mlir::Type element) const {
    if (element == getElementType())
      return *this;
    return wrap(builder->createOrFold<Op>(with(element), value));
  }
  Reg bitcast(mlir::Type element) const {
    return castTo<mlir::arith::BitcastOp>(element);
  }
  /// The same bits, as more or fewer lanes.
  Reg regroup(mlir::Type element) const;
  /// Extends or truncates an integer.
  Reg resize(mlir::Type element, bool isUnsigned = false) const;

  Reg operator+(auto rhs) const {
    return pick<mlir::arith::AddFOp, mlir::arith::AddIOp>(like(rhs));
  }
  Reg operator-(auto rhs) const {
    return pick<mlir::arith::SubFOp, mlir::arith::SubIOp>(like(rhs));
  }
  Reg operator*(auto rhs) const {
    return pick<mlir::arith::MulFOp, mlir::arith::MulIOp>(like(rhs));
  }
  Reg operator/(auto rhs) const {
    return pick<mlir::arith::DivFOp, mlir::arith::DivSIOp>(like(rhs));
  }
  Reg operator%(auto rhs) const {
    return pick<mlir::arith::RemFOp, mlir::arith::RemSIOp>(like(rhs));
  }
  Reg operator&(auto rhs) const { return apply<mlir::arith::AndIOp>(rhs); }
  Reg operator|(auto rhs) const { return apply<mlir::arith::OrIOp>(rhs); }
  Reg operator^(auto rhs) const { return apply<mlir::arith::XOrIOp>(rhs); }
  Reg operator<<(auto rhs) const { return apply<mlir::arith::ShLIOp>(rhs); }
  /// Shifts zeros in.
  Reg operator>>(auto rhs) const { return apply<mlir::arith::ShRUIOp>(rhs); }
  Reg operator~() const { return *this ^ -1; }
  Reg operator-() const;

  /// Only `NE` holds for NaN.
  Reg compare(Predicate predicate, Reg rhs, bool isUnsigned = false) const;
  Reg eq(auto rhs) const { return compare(Predicate::EQ, like(rhs)); }
  Reg ne(auto rhs) const { return compare(Predicate::NE, like(rhs)); }
  Reg lt(auto rhs) const { return compare(Predicate::LT, like(rhs)); }
  Reg gt(auto rhs) const { return compare(Predicate::GT, like(rhs)); }
  Reg ge(auto rhs) const { return compare(Predicate::GE, like(rhs)); }
  /// Whether an integer is less than `rhs` and not negative.
  Reg below(auto rhs) const { return compare(Predicate::LT, like(rhs), true); }
  Reg isNaN() const { return ne(*this); }

  /// This value where `condition` holds, and otherwise the other one. A null
  /// condition always holds, here and in the functions below.
  Reg where(Reg condition, auto otherwise) const {
    return select(condition, like(otherwise));
  }

private:
  Reg likeInteger(int64_t number) const;
  Reg select(Reg condition, Reg otherwise) const;
  template <typename FloatOp, typename IntegerOp>
  Reg pick(Reg rhs) const {
    return isFloat() ? apply<FloatOp>(rhs) : apply<IntegerOp>(rhs);
  }

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  Value value;
};

using Regs = llvm::SmallVector<Reg, 4>;

Reg both(Reg lhs, Reg rhs);
Reg anyLane(Reg condition);
Reg allLanes(Reg condition);

/// Runs what `body` emits only where a scalar condition holds.
void when(Reg condition, llvm::function_ref<void()> body);
/// The values that one of two bodies gives, or none.
Regs branch(Reg condition, llvm::function_ref<Regs()> onTrue,
            llvm::function_ref<Regs()> onFalse);
/// Runs `body` on 0, `step`, ... below `end`, carrying values along.
Regs loop(Reg end, int64_t step, llvm::ArrayRef<Reg> initial,
          llvm::function_ref<Regs(Reg, Regs)> body);
Regs loop(Reg first, Reg end, Reg step, llvm::ArrayRef<Reg> initial,
          llvm::function_ref<Regs(Reg, Regs)> body);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_REG_H

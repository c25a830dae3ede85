//===- Reg.cpp - Arithmetic on a thread's values --------------------------===//

#include "Reg.h"

#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace fuser::fusion {

static SmallVector<Value> toValues(ArrayRef<Reg> regs) {
  return {regs.begin(), regs.end()};
}

static Regs wrapAll(Reg sibling, ValueRange values) {
  return llvm::map_to_vector<4>(
      values, [&](Value value) { return sibling.wrap(value); });
}

Type Reg::getElementType() const { return getElementTypeOrSelf(value); }

int64_t Reg::getWidth() const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

Type Reg::with(Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

Reg Reg::lane(int64_t number) const {
  if (!value || !isa<VectorType>(value.getType()))
    return *this;
  return wrap(builder->createOrFold<vector::ExtractOp>(value, number));
}

Reg Reg::slice(int64_t first, int64_t width) const {
  if (getWidth() <= width)
    return *this;
  return join(
      llvm::map_to_vector(llvm::seq(first, first + width),
                          [&](int64_t number) { return lane(number); }));
}

Reg Reg::spread(int64_t width) const {
  if (width == getWidth())
    return *this;
  return wrap(builder->createOrFold<vector::BroadcastOp>(
      VectorType::get(width, value.getType()), value));
}

Reg Reg::join(ArrayRef<Reg> lanes) {
  Reg first = lanes.front();
  if (lanes.size() == 1)
    return first;
  return first.wrap(vector::FromElementsOp::create(
      *first.builder,
      VectorType::get(std::ssize(lanes), first.getElementType()),
      toValues(lanes)));
}

Reg Reg::mapLanes(ArrayRef<Reg> operands,
                  function_ref<Reg(ArrayRef<Reg>)> function) {
  int64_t width = 1;
  for (Reg operand : operands)
    width = std::max(width, operand ? operand.getWidth() : 1);
  Regs results;
  for (int64_t number : llvm::seq(width))
    results.push_back(function(llvm::map_to_vector(
        operands, [&](Reg operand) { return operand.lane(number); })));
  return results.front() ? join(results) : Reg();
}

Reg Reg::constant(ImplicitLocOpBuilder &builder, TypedAttr number) {
  return {builder, arith::ConstantOp::create(builder, number)};
}

Reg Reg::like(double number) const {
  return constant(*builder, FloatAttr::get(getElementType(), number));
}

Reg Reg::likeInteger(int64_t number) const {
  if (isFloat())
    return like(static_cast<double>(number));
  APInt bits = APInt(64, number).trunc(getBits());
  return constant(*builder, IntegerAttr::get(getElementType(), bits));
}

Reg Reg::regroup(Type element) const {
  Value lanes = builder->createOrFold<vector::BroadcastOp>(
      VectorType::get(getWidth(), getElementType()), value);
  int64_t width = getWidth() * getBits() / element.getIntOrFloatBitWidth();
  Reg regrouped = wrap(builder->createOrFold<vector::BitCastOp>(
      VectorType::get(width, element), lanes));
  return width == 1 ? regrouped.lane(0) : regrouped;
}

Reg Reg::resize(Type element, bool isUnsigned) const {
  if (element.getIntOrFloatBitWidth() < getBits())
    return castTo<arith::TruncIOp>(element);
  return isUnsigned ? castTo<arith::ExtUIOp>(element)
                    : castTo<arith::ExtSIOp>(element);
}

Reg Reg::operator-() const {
  return isFloat() ? apply<arith::NegFOp>() : like(0) - *this;
}

Reg Reg::compare(Predicate predicate, Reg rhs, bool isUnsigned) const {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  // In the order of `Predicate`.
  constexpr std::array floats{F::OEQ, F::UNE, F::OLT, F::OLE, F::OGT, F::OGE};
  constexpr std::array signeds{I::eq, I::ne, I::slt, I::sle, I::sgt, I::sge};
  constexpr std::array unsigneds{I::eq, I::ne, I::ult, I::ule, I::ugt, I::uge};
  auto position = static_cast<size_t>(predicate);
  int64_t width = std::max(getWidth(), rhs.getWidth());
  Value left = spread(width), right = rhs.spread(width);
  if (isFloat())
    return wrap(
        builder->createOrFold<arith::CmpFOp>(floats[position], left, right));
  return wrap(builder->createOrFold<arith::CmpIOp>(
      (isUnsigned ? unsigneds : signeds)[position], left, right));
}

Reg Reg::select(Reg condition, Reg otherwise) const {
  if (!condition)
    return *this;
  int64_t width =
      std::max({getWidth(), condition.getWidth(), otherwise.getWidth()});
  return wrap(builder->createOrFold<arith::SelectOp>(
      Value(condition), Value(spread(width)), Value(otherwise.spread(width))));
}

Reg both(Reg lhs, Reg rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  // Lane by lane, LLVM can join the tests of neighbouring bits.
  return Reg::mapLanes({lhs, rhs},
                       [](ArrayRef<Reg> lane) { return lane[0] & lane[1]; });
}

template <typename Op>
static Reg foldLanes(Reg condition) {
  Reg result = condition.lane(0);
  for (int64_t number = 1; condition && number < condition.getWidth(); ++number)
    result = result.apply<Op>(condition.lane(number));
  return result;
}

Reg anyLane(Reg condition) { return foldLanes<arith::OrIOp>(condition); }
Reg allLanes(Reg condition) { return foldLanes<arith::AndIOp>(condition); }

/// Fills the block of a control-flow op with what `body` emits and yields.
static void fill(ImplicitLocOpBuilder &builder, function_ref<Regs()> body) {
  SmallVector<Value> results = toValues(body());
  scf::YieldOp::create(builder, results);
}

void when(Reg condition, function_ref<void()> body) {
  if (!condition)
    return body();
  ImplicitLocOpBuilder &builder = condition.getBuilder();
  scf::IfOp::create(builder, Value(condition), [&](OpBuilder &, Location) {
    body();
    scf::YieldOp::create(builder);
  });
}

Regs branch(Reg condition, function_ref<Regs()> onTrue,
            function_ref<Regs()> onFalse) {
  ImplicitLocOpBuilder &builder = condition.getBuilder();
  auto op = scf::IfOp::create(
      builder, Value(condition),
      [&](OpBuilder &, Location) { fill(builder, onTrue); },
      [&](OpBuilder &, Location) { fill(builder, onFalse); });
  return wrapAll(condition, op.getResults());
}

Regs loop(Reg end, int64_t step, ArrayRef<Reg> initial,
          function_ref<Regs(Reg, Regs)> body) {
  Reg first = end.like(0);
  return loop(first, end, end.like(step), initial, body);
}

Regs loop(Reg first, Reg end, Reg step, ArrayRef<Reg> initial,
          function_ref<Regs(Reg, Regs)> body) {
  ImplicitLocOpBuilder &builder = end.getBuilder();
  auto op = scf::ForOp::create(
      builder, Value(first), Value(end), Value(step), toValues(initial),
      [&](OpBuilder &, Location, Value position, ValueRange carried) {
        fill(builder,
             [&] { return body(end.wrap(position), wrapAll(end, carried)); });
      });
  // Bodies come unrolled as far as that pays, but ptxas would go on.
  auto rolled = LLVM::LoopUnrollAttr::get(op.getContext(),
                                          /*disable=*/builder.getBoolAttr(true),
                                          {}, {}, {}, {}, {}, {});
  op->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                     op.getContext(), {}, {}, {}, rolled, {},
                                     {}, {}, {}, {}, {}, {}, {}, {}, {}, {}));
  return wrapAll(end, op.getResults());
}

} // namespace fuser::fusion

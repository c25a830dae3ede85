//===- ElementOps.cpp - Broadcasting, promotion and elementwise ops -------===//
//
// PyTorch ranks operands: tensors with dimensions, then tensors of rank 0, then
// scalars. Those of a lower rank affect the type only if they are of a higher
// kind (bool, integer, float), and a float scalar then counts as an f32.
//
//===----------------------------------------------------------------------===//

#include "Recorder.h"

namespace fuser {

using fusion::MathFunction;
using Operands = llvm::ArrayRef<Expr>;

//===----------------------------------------------------------------------===//
// Promotion and broadcasting
//===----------------------------------------------------------------------===//

static int kindOf(DType dtype) {
  return isFloat(dtype) ? 2 : dtype != DType::Bool;
}

static DType promotePair(DType a, DType b) {
  auto [low, high] = std::minmax(a, b);
  if (low == high || low == DType::Bool)
    return high;
  for (DType dtype : {a, b})
    if (isFloat(dtype) && sizeOf(dtype) == 1)
      Recorder::reject("no type is common to ", a, " and ", b, "; cast one");
  if (low == DType::U8 && high == DType::I8)
    return DType::I16;
  if (low == DType::F16 && high == DType::BF16)
    return DType::F32;
  return high;
}

static bool areScalars(Operands operands) {
  return llvm::none_of(operands, std::mem_fn(&Expr::isTensor));
}

/// What integers become where floats are needed. Scalars alone keep all bits.
static DType getDefaultFloat(Operands operands) {
  return areScalars(operands) ? DType::F64 : DType::F32;
}

DType promote(Operands operands) {
  std::array<std::optional<DType>, 3> byRank;
  for (const Expr &x : operands) {
    DType dtype = x.dtype();
    if (!x.isTensor() && isFloat(dtype))
      dtype = getDefaultFloat(operands);
    std::optional<DType> &common = byRank[x.isTensor() ? x.rank() == 0 : 2];
    common = promotePair(common.value_or(dtype), dtype);
  }
  DType result = DType::Bool;
  for (std::optional<DType> dtype : byRank)
    if (dtype && kindOf(*dtype) > kindOf(result))
      result = *dtype;
  return result;
}

static Shape broadcastShapes(Operands operands) {
  Shape result;
  for (const Expr &x : operands) {
    Shape shape = x.shape(), wider = result;
    if (shape.size() > wider.size())
      wider.insert(wider.begin(), shape.size() - wider.size(), 1);
    for (auto [size, common] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(wider))) {
      if (common == 1)
        common = size;
      else if (size != 1 && size != common)
        Recorder::reject("cannot broadcast ", toString(result), " with ",
                         toString(shape));
    }
    result = std::move(wider);
  }
  return result;
}

static llvm::SmallVector<mlir::Value>
convertAll(Recorder &r, Operands operands, const Shape &shape, DType dtype) {
  llvm::SmallVector<mlir::Value> values;
  for (const Expr &x : operands)
    values.push_back(r.toTensor(x, shape, dtype));
  return values;
}

//===----------------------------------------------------------------------===//
// Functions of elements
//===----------------------------------------------------------------------===//

static bool takesIntegers(MathFunction function) {
  using enum MathFunction;
  return llvm::is_contained({Abs, Neg,      Sign, Not, Add, Sub,  Mul,
                             Div, FloorDiv, Rem,  Mod, Pow, Min,  Max,
                             And, Or,       Xor,  Shl, Shr, Clamp},
                            function);
}

/// Whether PyTorch would use a scalar operand with more bits than `dtype` has.
static bool needsWideScalar(MathFunction function, Operands operands,
                            DType dtype) {
  using enum MathFunction;
  if (!isFloat(dtype) || sizeOf(dtype) >= 4 ||
      !llvm::is_contained({Add, Sub, Mul, Div, Pow}, function))
    return false;
  return llvm::any_of(operands, [&](const Expr &x) {
    mlir::TypedAttr number = Recorder::getNumber(x);
    if (!number)
      return !x.isTensor();
    auto real = llvm::dyn_cast<mlir::FloatAttr>(number);
    double value = real ? real.getValueAsDouble()
                        : llvm::cast<mlir::IntegerAttr>(number)
                              .getValue()
                              .signedRoundToDouble();
    std::byte rounded[sizeof(double)];
    storeElement(dtype, value, rounded);
    return loadElement(dtype, rounded) != value;
  });
}

static Expr apply(Recorder &r, MathFunction function, Operands operands,
                  DType dtype, Accuracy accuracy) {
  Shape shape = broadcastShapes(operands);
  DType inner = needsWideScalar(function, operands, dtype) ? DType::F32 : dtype;
  llvm::StringRef name = stringifyEnum(function);
  mlir::NamedAttrList attributes;
  if (accuracy == Accuracy::Approx) {
    mlir::OperationName op(("fusion." + name).str(), r.builder.getContext());
    if (!llvm::is_contained(op.getAttributeNames(), "approx"))
      r.reject("has no approximate form");
    attributes.push_back(r.getFlag("approx"));
  }
  Expr result = r.toExpr(r.create(name, convertAll(r, operands, shape, inner),
                                  attributes, r.getType(shape, inner)));
  return r.toExpr(r.toTensor(result, shape, dtype), areScalars(operands));
}

Expr elementwise(std::string_view name, const std::vector<Expr> &operands,
                 Accuracy accuracy) {
  return Recorder::record(name, operands, [&](Recorder &r) {
    using enum MathFunction;
    std::optional<MathFunction> function = fusion::symbolizeMathFunction(name);
    if (!function)
      r.reject("is not an elementwise function");
    DType dtype = promote(operands);
    if (dtype == DType::Bool && (function == Add || function == Mul))
      function = function == Add ? Or : And;
    if (isFloat(dtype) || takesIntegers(*function))
      return apply(r, *function, operands, dtype, accuracy);
    if (operands.size() == 1 &&
        llvm::is_contained({Ceil, Floor, Trunc, Round}, *function))
      return operands.front();
    return apply(r, *function, operands, getDefaultFloat(operands), accuracy);
  });
}

Expr divide(const Expr &lhs, const Expr &rhs, Accuracy accuracy) {
  std::array operands{lhs, rhs};
  return Recorder::record("div", operands, [&](Recorder &r) {
    DType dtype = promote(operands);
    return apply(r, MathFunction::Div, operands,
                 isFloat(dtype) ? dtype : getDefaultFloat(operands), accuracy);
  });
}

static Expr compare(fusion::Predicate predicate, const Expr &lhs,
                    const Expr &rhs) {
  std::array operands{lhs, rhs};
  return Recorder::record("compare", operands, [&](Recorder &r) {
    Shape shape = broadcastShapes(operands);
    auto attribute =
        fusion::PredicateAttr::get(r.builder.getContext(), predicate);
    return r.toExpr(
        r.create("compare", convertAll(r, operands, shape, promote(operands)),
                 {{"predicate", attribute}}, r.getType(shape, DType::Bool)),
        areScalars(operands));
  });
}

Expr select(const Expr &condition, const Expr &onTrue, const Expr &onFalse) {
  std::array operands{condition, onTrue, onFalse};
  return Recorder::record("select", operands, [&](Recorder &r) {
    if (condition.dtype() != DType::Bool)
      r.reject("expected a condition of bools, got ", condition.dtype());
    Shape shape = broadcastShapes(operands);
    DType dtype = promote(operands);
    return r.toExpr(r.create("select",
                             {r.toTensor(condition, shape, DType::Bool),
                              r.toTensor(onTrue, shape, dtype),
                              r.toTensor(onFalse, shape, dtype)},
                             {}, r.getType(shape, dtype)),
                    areScalars(operands));
  });
}

Expr cast(const Expr &x, DType dtype) {
  return Recorder::record("cast", x, [&](Recorder &r) {
    return r.toExpr(r.toTensor(x, x.shape(), dtype));
  });
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

using fusion::Predicate;
using Arg = const Expr &;

// clang-format off
Expr operator-(Arg x) { return elementwise("neg", {x}); }
Expr operator~(Arg x) { return elementwise("not", {x}); }
Expr operator+(Arg lhs, Arg rhs) { return elementwise("add", {lhs, rhs}); }
Expr operator-(Arg lhs, Arg rhs) { return elementwise("sub", {lhs, rhs}); }
Expr operator*(Arg lhs, Arg rhs) { return elementwise("mul", {lhs, rhs}); }
Expr operator/(Arg lhs, Arg rhs) { return divide(lhs, rhs, Accuracy::Full); }
Expr operator%(Arg lhs, Arg rhs) { return elementwise("mod", {lhs, rhs}); }
Expr operator&(Arg lhs, Arg rhs) { return elementwise("and", {lhs, rhs}); }
Expr operator|(Arg lhs, Arg rhs) { return elementwise("or", {lhs, rhs}); }
Expr operator^(Arg lhs, Arg rhs) { return elementwise("xor", {lhs, rhs}); }
Expr operator==(Arg lhs, Arg rhs) { return compare(Predicate::EQ, lhs, rhs); }
Expr operator!=(Arg lhs, Arg rhs) { return compare(Predicate::NE, lhs, rhs); }
Expr operator<(Arg lhs, Arg rhs) { return compare(Predicate::LT, lhs, rhs); }
Expr operator<=(Arg lhs, Arg rhs) { return compare(Predicate::LE, lhs, rhs); }
Expr operator>(Arg lhs, Arg rhs) { return compare(Predicate::GT, lhs, rhs); }
Expr operator>=(Arg lhs, Arg rhs) { return compare(Predicate::GE, lhs, rhs); }
// clang-format on

} // namespace fuser

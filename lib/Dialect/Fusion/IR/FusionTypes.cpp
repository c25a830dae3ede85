//===- FusionTypes.cpp - Tensors with symbolic sizes ----------------------===//

#include "fuser/Dialect/Fusion/IR/FusionTypes.h"

#include "fuser/Dialect/Fusion/IR/Syntax.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#define GET_TYPEDEF_CLASSES
#include "fuser/Dialect/Fusion/IR/FusionTypes.cpp.inc"

namespace fuser::fusion {

void FusionDialect::registerTypes() { addTypes<TensorType>(); }

Type toElementType(MLIRContext *context, DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return IntegerType::get(context, 1);
  case DType::U8:
    return IntegerType::get(context, 8, IntegerType::Unsigned);
  case DType::F8E4M3:
    return Float8E4M3FNType::get(context);
  case DType::F8E5M2:
    return Float8E5M2Type::get(context);
  case DType::F16:
    return Float16Type::get(context);
  case DType::BF16:
    return BFloat16Type::get(context);
  case DType::F32:
    return Float32Type::get(context);
  case DType::F64:
    return Float64Type::get(context);
  default:
    return IntegerType::get(context, 8 * sizeOf(dtype));
  }
}

std::optional<DType> toDType(Type elementType) {
  for (DType dtype : {DType::F32, DType::BF16, DType::F16, DType::F64,
                      DType::Bool, DType::I64, DType::I32, DType::I16,
                      DType::I8, DType::U8, DType::F8E4M3, DType::F8E5M2})
    if (toElementType(elementType.getContext(), dtype) == elementType)
      return dtype;
  return std::nullopt;
}

Type getScalarType(Type elementType) {
  if (elementType.isInteger(1))
    return elementType;
  return toElementType(elementType.getContext(),
                       elementType.isInteger() ? DType::I64 : DType::F64);
}

Type getBoolsLike(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor ? tensor.with(IntegerType::get(type.getContext(), 1)) : Type();
}

TensorType getSeedType(MLIRContext *context) {
  return TensorType::get({}, IntegerType::get(context, 64));
}

LogicalResult TensorType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<Size> shape, Type elementType) {
  if (!toDType(elementType))
    return emitError() << "expected an element type of f64, f32, f16, bf16, "
                          "f8E4M3FN, f8E5M2, i64, i32, i16, i8, ui8 or i1, got "
                       << elementType;
  if (shape.size() > maxRank)
    return emitError() << "expected a rank of at most " << maxRank << ", got "
                       << shape.size();
  for (Size size : shape)
    if (size.getConstant().value_or(0) < 0)
      return emitError() << "expected no negative size, got "
                         << toString(shape);
  // Strides leave out some sizes, so an empty dimension excuses nothing.
  Size bytes = Size::get(elementType.getContext(),
                         static_cast<int64_t>(sizeOf(*toDType(elementType))));
  for (Size size : shape)
    bytes = size.is(0) ? bytes : bytes * size;
  if (bytes.isOverflow())
    return emitError() << "the size of " << toString(shape)
                       << " overflows 64 bits or has too many terms";
  return success();
}

Size TensorType::getNumElements() const {
  return product(getContext(), getShape());
}

DType TensorType::getDType() const { return *toDType(getElementType()); }

TensorType TensorType::withDim(int64_t dim, Size size) const {
  Sizes shape(getShape());
  shape[dim] = size;
  return with(shape);
}

} // namespace fuser::fusion

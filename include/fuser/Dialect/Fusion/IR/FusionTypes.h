//===- FusionTypes.h - Tensors with symbolic sizes --------------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONTYPES_H
#define FUSER_DIALECT_FUSION_IR_FUSIONTYPES_H

#include "fuser/Dialect/Fusion/IR/Size.h"
#include "fuser/Runtime/DType.h"

#include "mlir/IR/BuiltinTypes.h"

#define GET_TYPEDEF_CLASSES
#include "fuser/Dialect/Fusion/IR/FusionTypes.h.inc"

namespace fuser::fusion {

/// Nothing, for a type that tensors cannot hold.
std::optional<DType> toDType(mlir::Type elementType);
mlir::Type toElementType(mlir::MLIRContext *context, DType dtype);

/// The bytes of an element type in memory.
inline int64_t getByteWidth(mlir::Type type) {
  return llvm::divideCeilSigned<int64_t>(type.getIntOrFloatBitWidth(), 8);
}

/// The f64, i64 or i1 that holds any value of an element type.
mlir::Type getScalarType(mlir::Type elementType);

inline TensorType getTensorType(Value tensor) {
  return llvm::cast<TensorType>(tensor.getType());
}
inline llvm::ArrayRef<Size> getShape(Value tensor) {
  return getTensorType(tensor).getShape();
}

/// Bools in the shape of a tensor type; null for another type.
mlir::Type getBoolsLike(mlir::Type type);
/// The type of the seed of `fusion.random`.
TensorType getSeedType(mlir::MLIRContext *context);

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_FUSIONTYPES_H

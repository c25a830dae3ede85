//===- Arithmetic.h - What Fusion ops compute from elements -----*- C++ -*-===//
//
// A `type` here is an element type as tensors have it. Registers know neither
// unsigned integers nor 8-bit floats, and hold both as i8.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_ARITHMETIC_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_ARITHMETIC_H

#include "Reg.h"

namespace fuser::fusion {

mlir::Type getRegisterType(mlir::Type type);
/// f32 for narrower floats, and otherwise the type itself.
mlir::Type getComputeType(mlir::Type type);
/// Bools count as unsigned.
inline bool isUnsigned(mlir::Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

/// As `fusion.cast`.
Reg emitCast(Reg value, mlir::Type from, mlir::Type to);
/// The same for pairs of lanes and an 8-bit float, with the instruction of
/// sm_89.
Reg emitFp8Cast(Reg value, mlir::Type from, mlir::Type to);
inline Reg widen(Reg value, mlir::Type type) {
  return emitCast(value, type, getComputeType(type));
}

Reg emitMath(MathFunction function, mlir::Type type,
             llvm::ArrayRef<Reg> operands, bool approx = false);

/// Calls an LLVM intrinsic on each lane.
Reg callIntrinsic(llvm::StringRef name, Reg operand, mlir::Type result);

/// The elements of `op` at the row-major `index`. If `run` is above 1, they are
/// that many neighbours from `index` on, which starts a block.
Reg emitRandom(RandomOp op, Reg seed, Reg index, int64_t run);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_ARITHMETIC_H

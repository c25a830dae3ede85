//===- CheapMath.h - Float functions in few instructions --------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_CHEAPMATH_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_CHEAPMATH_H

#include "Reg.h"

namespace fuser::fusion {

/// An f32 function under `approx`. Null if it has no fast instruction.
Reg approximate(MathFunction function, Reg a, Reg b);

/// An f32 function to about 2^-17 of its result, for one that rounds to 16 bits
/// or fewer. Null if it has no such form.
Reg emitForNarrowResult(MathFunction function, Reg x);

/// Correctly rounded, and cheaper where the lanes share their divisor.
Reg divideFloats(Reg a, Reg b);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_CHEAPMATH_H

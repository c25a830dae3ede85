//===- Copy.h - A copy, as a program like any other -------------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_COPY_H
#define FUSER_LIB_JIT_COPY_H

#include "fuser/Jit/Function.h"

namespace fuser {

/// A function that returns a copy of its argument.
Result<Function> makeCopier(DType dtype, size_t rank, Device &device);

} // namespace fuser

#endif // FUSER_LIB_JIT_COPY_H

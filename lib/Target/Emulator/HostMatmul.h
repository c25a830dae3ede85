//===- HostMatmul.h - Matrix products on the host ---------------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_EMULATOR_HOSTMATMUL_H
#define FUSER_LIB_TARGET_EMULATOR_HOSTMATMUL_H

#include "Heap.h"

namespace fuser::emulator {

/// The plan sums in f64, and checks that operands are aligned as promised.
Result<std::unique_ptr<MatmulPlan>> planHostMatmul(const MatmulProblem &problem,
                                                   const Heap &heap);

} // namespace fuser::emulator

#endif // FUSER_LIB_TARGET_EMULATOR_HOSTMATMUL_H

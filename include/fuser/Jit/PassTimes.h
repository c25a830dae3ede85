//===- PassTimes.h - How long the host passes take --------------*- C++ -*-===//

#ifndef FUSER_JIT_PASSTIMES_H
#define FUSER_JIT_PASSTIMES_H

#include "fuser/Jit/Function.h"

namespace fuser {

struct PassTimes {
  /// Seconds from the first pass to the last.
  double total = 0;
  /// Each pass and its seconds, in the order of their first runs.
  std::vector<std::pair<std::string, double>> passes;
  /// The distinct segments that are left for code generation.
  size_t numSegments = 0;
};

/// Runs the passes before code generation on a copy of the function.
Result<PassTimes> timeHostPasses(const Function &function);

} // namespace fuser

#endif // FUSER_JIT_PASSTIMES_H

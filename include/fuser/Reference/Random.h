//===- Random.h - Seeded inputs ---------------------------------*- C++ -*-===//

#ifndef FUSER_REFERENCE_RANDOM_H
#define FUSER_REFERENCE_RANDOM_H

#include "fuser/Runtime/Value.h"

#include <map>

namespace fuser {

/// Floats are standard normal, and bools are fair. Integers lie in [0, `bound`)
/// and repeat only where there are more than `bound` of them.
Result<Tensor> randomTensor(Device &device, const Layout &layout, uint64_t seed,
                            int64_t bound = 100);

struct RandomArguments {
  /// The value of each symbol that `given` does not determine.
  std::map<std::string, int64_t> sizes;
  /// Leading arguments to keep. An empty value stands for a random one.
  Values given;
  uint64_t seed = 0;
};

} // namespace fuser

#endif // FUSER_REFERENCE_RANDOM_H

//===- Executable.h - A program, ready to run on a device -------*- C++ -*-===//

#ifndef FUSER_RUNTIME_EXECUTABLE_H
#define FUSER_RUNTIME_EXECUTABLE_H

#include "fuser/Runtime/Cache.h"
#include "fuser/Runtime/Program.h"
#include "fuser/Runtime/Variant.h"

namespace fuser {

struct Plan;
class Planner;

/// What a program needs beyond its own data. Threads may run the callbacks at
/// once.
struct Environment {
  Device *device = nullptr;
  ExternalFunctions externals;
  /// Allows it for every matrix product.
  bool allowTF32 = false;
  /// Runs when no known variant of a segment is valid for `symbols`, which are
  /// as in `Variant::sizes`, and returns one that is.
  std::function<Result<std::shared_ptr<const LoadedVariant>>(
      size_t segment, std::span<const int64_t> symbols)>
      findVariant;
  /// Copies between tensors of the same sizes and any strides. It serves
  /// matrices that the device cannot multiply where they lie, and results of
  /// external functions that are not as the program needs them.
  std::function<Status(const Tensor &target, const Tensor &source,
                       const CallContext &context)>
      copy;
};

/// For each new set of sizes, strides and alignments, validates the arguments
/// and makes a plan. A call that finds its plan only fills in addresses and
/// launches. Threads may share it.
class Executable {
public:
  /// The plans kept.
  static constexpr size_t planCapacity = 1024;

  /// Fails if an external function is missing.
  static Result<std::unique_ptr<Executable>> create(Program program,
                                                    Environment environment);

  /// Clears each donated argument as it frees it. After an error, all that the
  /// call allocated is free.
  Result<Values> run(std::span<Value> arguments, Allocator &allocator,
                     Stream stream) const;

private:
  friend class Planner;
  class Frame;

  struct Variants {
    std::mutex mutex;
    std::vector<std::shared_ptr<const LoadedVariant>> known;
  };

  Executable(Program program, Environment environment);

  /// The plan of the phase after `previous`, or else of the first, given the
  /// values that enter it.
  Result<std::shared_ptr<const Plan>>
  getPlan(const Plan *previous, std::span<const Value> entering) const;

  Program program;
  Environment environment;
  mutable Cache<Plan> plans{planCapacity};
  /// For each segment.
  mutable std::vector<Variants> variants;
};

} // namespace fuser

#endif // FUSER_RUNTIME_EXECUTABLE_H

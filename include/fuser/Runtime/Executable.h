//===- Executable.h - A program, ready to run on a device -------*- C++ -*-===//

#ifndef FUSER_RUNTIME_EXECUTABLE_H
#define FUSER_RUNTIME_EXECUTABLE_H

#include "fuser/Runtime/Cache.h"
#include "fuser/Runtime/CallOptions.h"
#include "fuser/Runtime/Program.h"
#include "fuser/Runtime/Variant.h"

namespace fuser {

struct Limits;
struct PhaseFlow;
struct Plan;
struct Replay;

/// What a program needs beyond its own data. Threads may run the callbacks at
/// once.
struct Environment {
  Device *device = nullptr;
  ExternalFunctions externals;
  /// Allows it for every matrix product.
  bool allowTF32 = false;
  /// If set, it runs when no known variant of a segment is valid for `symbols`,
  /// which are as in `Variant::sizes`, and returns one that is.
  std::function<Result<std::shared_ptr<const LoadedVariant>>(
      size_t segment, std::span<const int64_t> symbols)>
      findVariant;
  /// Copies between tensors of the same sizes and any strides. It serves
  /// matrices that the device cannot multiply where they lie, and results of
  /// external functions that are not as the program needs them.
  std::function<Status(const Tensor &target, const Tensor &source,
                       const CallContext &context)>
      copy;
  /// Runs `job` on 0, 1, ... below `count`. Those are the calls to
  /// `findVariant` that one plan needs, which otherwise come one by one.
  std::function<Status(size_t count, const std::function<Status(size_t)> &job)>
      runJobs;
  /// Empty, or for each segment the variants that it starts with.
  std::vector<std::vector<std::shared_ptr<const LoadedVariant>>> variants;
};

/// For each new set of sizes, strides and alignments, validates the arguments
/// and makes a plan. A call that finds its plan only fills in addresses and
/// launches. Threads may share it.
class Executable {
public:
  /// The most plans that are kept. A long program keeps fewer.
  static constexpr size_t planCapacity = 1024;

  /// Fails if an external function is missing.
  static Result<std::unique_ptr<Executable>> create(Program program,
                                                    Environment environment);

  ~Executable();

  /// Whether its calls return tickets.
  bool suspends() const { return hasSuspend; }

  /// Takes the donated arguments once all checks have passed, and at the end
  /// the list itself, for the results. After an error, all that the call
  /// allocated is free. Outputs and donations are settled by the program, and
  /// not by `options`. If it suspends, the ticket keeps `owner`, which must
  /// keep this object alive.
  Result<Values> run(Values &arguments, const CallOptions &options,
                     std::shared_ptr<const void> owner = nullptr) const;

  /// For the first phase. It reads the arguments' layouts and alignments, but
  /// not their elements.
  Result<MemoryNeeds> findNeeds(std::span<const Value> arguments,
                                const CallOptions &options) const;

private:
  friend class Frame;
  friend class Planner;

  struct Variants {
    std::mutex mutex;
    std::vector<std::shared_ptr<const LoadedVariant>> known;
  };

  Executable(Program program, Environment environment);

  /// The plan of the phase after `previous`, or else of the first, given the
  /// values that enter it. `limits` may be null.
  Result<std::shared_ptr<const Plan>> getPlan(const Plan *previous,
                                              std::span<const Value> entering,
                                              const Limits *limits) const;
  const PhaseFlow &getFlow(size_t phase) const;
  /// A variant whose guards hold for `symbols`, with its sizes in `sizes`; or
  /// null.
  const LoadedVariant *findKnown(size_t segment,
                                 std::span<const int64_t> symbols,
                                 Dims &sizes) const;
  /// Afterwards there is one.
  Status addVariant(size_t segment, const Dims &symbols) const;

  Program program;
  Environment environment;
  bool hasSuspend = false;
  /// By argument: the step after which a call can let go of it, or null.
  std::vector<const Step *> lastReaders;
  /// By slot. Slots of one type have the same number.
  std::vector<uint32_t> shapeNumbers;
  size_t numShapes = 0;
  mutable Cache<Plan> plans;
  mutable Cache<Replay> replays;
  /// For each segment.
  mutable std::vector<Variants> variants;
  /// For each phase, once a budget has needed them.
  mutable std::vector<PhaseFlow> flows;
  mutable std::once_flag flowCreation;
};

} // namespace fuser

#endif // FUSER_RUNTIME_EXECUTABLE_H

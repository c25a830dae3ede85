//===- Plan.h - A phase of a program, at known sizes ------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_PLAN_H
#define FUSER_LIB_RUNTIME_PLAN_H

#include "fuser/Runtime/Executable.h"

namespace fuser {

/// Finds a slot's address, or a scalar's bits, while a call runs: it is the
/// word of `root` plus `offset`. The word of a scalar that the plan knows is 0.
struct Place {
  SlotId root = 0;
  int64_t offset = 0;
  /// Null for a scalar.
  std::shared_ptr<const Layout> layout;
};

struct PlannedAlloc {
  SlotId slot;
  Layout::Footprint footprint;
};

struct PlannedDealloc {
  SlotId slot;
};

struct PlannedLaunch {
  /// Eight bytes of the parameters that change from call to call.
  struct Patch {
    size_t position;
    SlotId root;
    int64_t offset;
  };
  struct Access {
    SlotId root;
    Layout::Footprint bytes;
    bool writable;
  };

  /// Belongs to a variant that the executable keeps.
  const Kernel *kernel = nullptr;
  uint32_t blocks = 0, threads = 0;
  std::vector<std::byte> parameters;
  std::vector<Patch> patches;
  /// Only for a device that checks them.
  std::vector<Access> accesses;
  size_t workspaceBytes = 0;
  std::optional<size_t> workspacePosition;
};

struct PlannedMatmul {
  struct Operand {
    Place place;
    /// If set, the product uses a copy of this layout.
    std::shared_ptr<const Layout> staged;
  };

  std::shared_ptr<const MatmulPlan> product;
  Operand lhs, rhs, result;
  std::optional<Operand> bias;
};

struct PlannedCall {
  const Step *step;
  const ExternalFunction *function;
  std::vector<Place> arguments;
  /// Empty if the call binds symbols; the next plan's `entering` has them.
  std::vector<Place> results;
};

struct PlannedItem {
  Place source;
  SlotId slot;
};

using PlannedStep = std::variant<PlannedAlloc, PlannedDealloc, PlannedLaunch,
                                 PlannedMatmul, PlannedCall, PlannedItem>;

/// The symbols bound so far, and the sizes that follow from them.
struct Bindings {
  Dims symbols, sizes;
};

struct Plan {
  /// Unique in the process, so that it can stand for the plan in a key.
  uint64_t id = 0;
  size_t phase = 0;
  Bindings bindings;
  /// The address of each argument modulo `Allocator::alignment`.
  Dims misalignments;
  /// The bytes of the donated arguments.
  size_t donatedBytes = 0;
  /// The results of the call that ended the phase before.
  std::vector<Place> entering;
  /// Steps that have nothing to do are left out.
  std::vector<PlannedStep> steps;
  /// Only in the last phase.
  std::vector<Place> results;
};

/// The ports of the values that enter a phase.
std::span<const Port> portsOf(const Program &program, size_t phase);
/// The slot that one of them fills.
SlotId slotOfPort(const Program &program, size_t phase, size_t port);

/// Binds the symbols of a phase from the values that enter it, which have
/// passed `checkValues`. Then checks their sizes and the phase's requirements.
Status bindPhase(const Program &program, size_t phase,
                 std::span<const Value> entering, Bindings &bindings);

/// Checks the sizes of a tensor, or an integer that stands for a size.
Status checkSizes(const Program &program, const Port &port, const Slot &slot,
                  const Value &value, const Bindings &bindings);

/// The layout of a buffer. It is not verified.
Layout evaluateLayout(const Slot &slot, const Bindings &bindings);

/// Plans the phase after `previous`, or else the first.
Result<std::shared_ptr<const Plan>> makePlan(const Executable &executable,
                                             const Plan *previous,
                                             std::span<const Value> entering);

/// A buffer, and its address modulo `Allocator::alignment`.
struct AlignedPlace {
  Place place;
  int64_t misalignment;
};

/// Takes lhs, rhs, perhaps a bias, and then a result that is not empty.
Result<PlannedMatmul> planMatmul(std::span<const AlignedPlace> operands,
                                 bool allowTF32, Device &device);

/// Works out the grid and the parameters, given the variant's `sizes`.
Result<PlannedLaunch> planLaunch(const LoadedVariant &loaded, const Dims &sizes,
                                 std::span<const AlignedPlace> operands,
                                 const Step &step, Device &device);

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_PLAN_H

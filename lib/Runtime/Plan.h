//===- Plan.h - A phase of a program, at known sizes ------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_PLAN_H
#define FUSER_LIB_RUNTIME_PLAN_H

#include "fuser/Runtime/Executable.h"
#include "fuser/Runtime/Memory/Dataflow.h"

#include <boost/container/small_vector.hpp>

#include <atomic>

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
  /// Null if the block is larger than the buffer.
  std::shared_ptr<const Layout> layout;
  /// If set, the buffer lies this many bytes into the arena.
  std::optional<size_t> arenaOffset;
};

/// Allocates the block that temporaries share, or without a layout frees it.
struct PlannedArena {
  static constexpr size_t maxBytes = 64 << 20;

  std::shared_ptr<const Layout> layout;
};

/// Scratch memory for one step.
struct Workspace {
  size_t bytes = 0;
  std::optional<size_t> arenaOffset;
};

struct PlannedDealloc {
  SlotId slot;
};

/// Drops the call's reference to an argument.
struct PlannedRelease {
  SlotId argument;
};

struct PlannedLaunch {
  /// Eight bytes of the parameters that change from call to call.
  struct Patch {
    size_t position;
    SlotId root;
    int64_t offset;
    bool isWritten;
  };
  struct Access {
    SlotId root;
    Layout::Footprint bytes;
    bool writable;
  };

  /// Belongs to a variant that the executable keeps.
  const Kernel *kernel = nullptr;
  uint32_t threads = 0, cluster = 1, sharedBytes = 0;
  /// The blocks of each.
  boost::container::small_vector<uint32_t, 2> passes;
  boost::container::small_vector<std::byte, 96> parameters;
  boost::container::small_vector<Patch, 4> patches;
  /// Only for a device that checks them.
  std::vector<Access> accesses;
  Workspace workspace;
  /// As the variant's, until the launch is part of a table.
  size_t batch = 0;
  std::optional<size_t> workspacePosition, passPosition;
  /// Several for a table.
  boost::container::small_vector<const Step *, 1> steps;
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
  Workspace workspace;
  const Step *step = nullptr;
};

struct PlannedCall {
  const Step *step;
  /// Null if it suspends.
  const ExternalFunction *function;
  std::vector<Place> arguments;
  /// Empty if the call binds symbols; the next plan's `entering` has them.
  std::vector<Place> results;
};

struct PlannedItem {
  const Step *step;
  Place source;
};

/// Starts a copy between a buffer and the plan's host bytes.
struct PlannedCopy {
  SlotId slot;
  Direction direction;
  Layout::Footprint footprint;
  size_t hostOffset;
};

/// Makes later work wait for the buffer's copy, if one is in flight.
struct PlannedAwait {
  SlotId slot;
};

/// Exchanges a slot's buffer with one that is set aside, past the slots.
struct PlannedSwap {
  SlotId slot, spare;
};

/// The large ones lie beside the list, so that a budget can repeat them
/// cheaply.
using PlannedStep =
    std::variant<PlannedAlloc, PlannedArena, PlannedDealloc, PlannedRelease,
                 std::reference_wrapper<PlannedLaunch>,
                 std::reference_wrapper<PlannedMatmul>,
                 std::reference_wrapper<PlannedCall>, PlannedItem, PlannedCopy,
                 PlannedAwait, PlannedSwap>;

/// The launch, product or call that a step is, or null.
template <typename T>
T *getIf(const PlannedStep &step) {
  const auto *found = std::get_if<std::reference_wrapper<T>>(&step);
  return found ? &found->get() : nullptr;
}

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
  /// The results of the call that ended the phase before.
  std::vector<Place> entering;
  /// Steps that have nothing to do are left out.
  std::vector<PlannedStep> steps;
  std::deque<PlannedLaunch> launches;
  std::deque<PlannedMatmul> matmuls;
  std::deque<PlannedCall> calls;
  /// Only in the last phase.
  std::vector<Place> results;
  /// Whether a call has run it before.
  mutable std::atomic<bool> hasRun = false;

  // Only under a budget.
  MemoryNeeds needs;
  size_t spareSlots = 0, recomputed = 0;
};

/// All about a budget that changes a plan.
struct Limits {
  Limits(const Budget &budget, const CallContext &context)
      : budget(budget),
        pool(budget.hostPool ? *budget.hostPool : context.device.hostPool()),
        granularity(context.allocator.granularity()),
        hostBytes(pool.capacity()) {}

  Budget budget;
  HostPool &pool;
  size_t granularity, hostBytes;
};

/// A phase as the memory planner sees it. Each slot is the buffer of its
/// number.
struct PhaseFlow {
  memory::Dataflow flow;
  /// By task; null for the first, and for the last of the last phase.
  std::vector<const Step *> steps;
};

std::vector<PhaseFlow> findFlows(const Program &program);

/// What a task has become in a plan.
struct PlannedTask {
  /// Its position among the plan's steps, unless it has nothing to do.
  std::optional<size_t> step;
  /// The bytes that it reads and writes.
  double traffic = 0;
};

/// What a budget needs of a plan whose steps are still in their written order.
struct PlanOutline {
  const PhaseFlow &phase;
  std::span<const PlannedTask> tasks;
  /// By content.
  std::vector<Layout::Footprint> footprints;
  std::vector<std::shared_ptr<const Layout>> layouts;
  /// Appends a spare task to the plan's steps. That may compile its kernel.
  std::function<Status(memory::TaskId)> planSpare;
};

/// Finds the plan's needs, and rewrites its steps if they are over the budget.
Status fitBudget(const Program &program, const PlanOutline &outline,
                 const Limits &limits, Plan &plan);

/// Puts each launch of a kernel that takes a `BatchTable` into one, together
/// with its neighbours that are independent of it.
void joinBatches(Plan &plan);

/// Lets the temporaries and workspaces share one block, if that is small.
void packArenas(Plan &plan, size_t numSlots);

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

/// The bytes that reading each element once moves.
size_t getTraffic(const Layout &layout);

/// As in `a matrix product at mlp.mlir:4:8`.
std::string describeStep(const Program &program, const Step &step,
                         bool withOps = false);

/// Plans the phase after `previous`, or else the first.
Result<std::shared_ptr<const Plan>> makePlan(const Executable &executable,
                                             const Plan *previous,
                                             std::span<const Value> entering,
                                             const Limits *limits);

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

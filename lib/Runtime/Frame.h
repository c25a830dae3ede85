//===- Frame.h - The state of one call --------------------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_FRAME_H
#define FUSER_LIB_RUNTIME_FRAME_H

#include "Observer.h"
#include "Queue.h"

namespace fuser {

/// Walks the steps of plans, with one word for each slot: an address, or a
/// scalar's bits. It owns what the call has allocated, so destroying it at any
/// point frees all of that.
class Frame {
public:
  Frame(const Executable &executable, const CallOptions &options);
  Frame(const Frame &) = delete;
  Frame &operator=(const Frame &) = delete;
  ~Frame();

  /// Checks and plans. Only then does it take the donated arguments. It clears
  /// the others after their last use, and the list becomes that of the results,
  /// so it must outlive the frame.
  Status start(Values &values);
  /// Runs to the end, or up to a suspension, and returns what it hands out.
  Result<Values> proceed();

  /// The call that it waits at, or null.
  const Step::Call *getSuspension() const;
  /// Checks the values that end the suspension, and changes nothing if they are
  /// refused. They must then go to `resume`.
  Status accept(const Values &values);
  Result<Values> resume(Values values);
  size_t getHeldBytes() const;

private:
  struct Cell {
    uint64_t word = 0;
    /// Unset for an argument that the caller holds.
    std::shared_ptr<Storage> storage;
    size_t bytes = 0;
    /// The end of a copy to or from the host that nothing has waited for.
    std::unique_ptr<Event> copy;
  };

  struct Stage {
    std::shared_ptr<const Plan> plan;
    /// Null unless the plan offloads.
    std::unique_ptr<HostPool::Lease> host;
  };

  /// Prepares the phase after the current one, or else the first.
  Result<Stage> prepare(std::span<const Value> entering) const;
  void enter(Stage stage);
  Result<Values> runSteps();
  Values takeResults();

  void hold(size_t bytes);
  /// Without a layout the block is plain bytes.
  Result<Allocation>
  allocate(size_t bytes, const std::shared_ptr<const Layout> &layout = nullptr);
  /// It counts as held for a moment, and must be released after its step.
  Result<Allocation> allocate(const Workspace &workspace);
  std::byte *address(SlotId root, int64_t offset) const;
  Tensor tensorAt(const Place &place) const;
  /// Valid until the next use.
  std::span<Value> valuesAt(const std::vector<Place> &places);
  Status copy(const Tensor &target, const Tensor &source);
  /// The memory that a product uses for an operand.
  Result<Allocation> stage(const PlannedMatmul::Operand &operand, bool isRead);

  // For the results of an external function, or the values that resume a call.
  Status checkResults(const PlannedCall &planned, const Values &results);
  bool canAdopt(const Tensor &tensor, const Layout &expected) const;
  Status receive(const PlannedCall &planned, const Values &results);

  Status execute(const PlannedAlloc &alloc);
  Status execute(const PlannedArena &planned);
  Status execute(const PlannedDealloc &dealloc);
  Status execute(const PlannedRelease &release);
  Status execute(const PlannedLaunch &launch);
  Status execute(const PlannedMatmul &matmul);
  Status execute(const PlannedCall &planned);
  Status execute(const PlannedItem &item);
  Status execute(const PlannedCopy &planned);
  Status execute(const PlannedAwait &await);
  Status execute(const PlannedSwap &swap);

  const Executable &executable;
  const Program &program;
  CallContext context;
  std::optional<Budget> budget;
  std::unique_ptr<Observer> observer;
  bool mayReplay;
  Values *argumentList = nullptr;
  std::span<Value> arguments;

  /// A call that binds symbols sets `next`.
  Stage current, next;
  size_t nextStep = 0;
  const PlannedCall *suspension = nullptr;

  InlineMemory<4096> memory;
  std::pmr::vector<Cell> cells;
  std::pmr::vector<std::byte> parameters{&memory};
  std::pmr::vector<Value> handedOut{&memory};
  Allocation arena;
  Queue queue{context, memory};
  size_t liveBytes = 0, peakBytes = 0, launches = 0;
};

/// Runs a program that suspends, in a frame that its tickets share.
Result<Values> runWithTickets(const Executable &executable, Values &arguments,
                              const CallOptions &options,
                              std::shared_ptr<const void> owner);

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_FRAME_H

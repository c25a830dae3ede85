//===- Planner.h - Fit tasks into a budget ----------------------*- C++ -*-===//
//
// This is the one planner. A call uses it with the sizes of its arguments, and
// `--hostir-offload` with static ones.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_MEMORY_PLANNER_H
#define FUSER_RUNTIME_MEMORY_PLANNER_H

#include "fuser/Runtime/Budget.h"
#include "fuser/Runtime/Memory/Dataflow.h"

#include <functional>

namespace fuser::memory {

/// A dataflow at known sizes.
struct Problem {
  struct Cost {
    /// The bytes that the task holds only while it runs.
    int64_t workspace = 0;
    double seconds = 0;
  };

  explicit Problem(const Dataflow &flow)
      : flow(flow), bytes(flow.contents.size()), costs(flow.tasks.size()) {}

  const Dataflow &flow;
  /// By content; 0 for one that is not owned.
  std::vector<int64_t> bytes;
  /// By task.
  std::vector<Cost> costs;
  /// Names a task and the sizes, for errors.
  std::function<std::string(TaskId)> describe;
};

/// What an allocation counts for. A count that would overflow becomes one that
/// the planner refuses.
int64_t charge(size_t bytes, size_t granularity);

struct Action {
  /// Around one task, they come in this order.
  enum class Kind : uint8_t {
    Evict,    ///< Waits for the content's `Store`, and frees it.
    Load,     ///< Allocates it, and starts to copy it from the host.
    Await,    ///< Waits for that copy.
    Allocate, ///< Gives it memory, for the task to write.
    Run,
    Store, ///< Starts to copy it to the host. No content is stored twice.
    Free,
  };

  Kind kind;
  /// A task for `Run`, and otherwise an owned content.
  uint32_t id;
};

struct Schedule {
  std::vector<Action> actions;
  /// By content, where it lies among the host bytes while it is stored.
  std::vector<int64_t> hostOffsets;
  int64_t hostBytes = 0;
  /// By the cost model.
  double seconds = 0;
};

/// Fails if the bytes overflow 64 bits.
Result<MemoryNeeds> findNeeds(const Problem &problem);

/// The fastest schedule found that holds at most `budget.bytes` on the device,
/// and `hostBytes` on the host. Given enough host bytes, there is one for every
/// budget from the floor up.
Result<Schedule> plan(const Problem &problem, const Budget &budget,
                      size_t hostBytes);

/// The written order, with each content evicted wherever it is idle.
std::vector<Action> evictAllIdle(const Dataflow &flow);

} // namespace fuser::memory

#endif // FUSER_RUNTIME_MEMORY_PLANNER_H

//===- Evictions.h - Choose the gaps in which to evict ----------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_MEMORY_EVICTIONS_H
#define FUSER_LIB_RUNTIME_MEMORY_EVICTIONS_H

#include "RangeMax.h"
#include "Timeline.h"

namespace fuser::memory {

/// How one attempt at a plan weighs its options.
struct Policy {
  /// What a copy costs even when it is hidden, as a share of its time. A higher
  /// price saves the link for contents that are dear to recompute.
  double linkPrice = 0;
  /// Unless 0, perturbs the costs.
  uint64_t seed = 0;
  bool mayDrop = false;
  /// Past this, offloading is the last resort.
  int64_t hostBytes = INT64_MAX;
};

/// The gaps of a timeline in which contents are away: on the host, or dropped
/// to be recomputed.
class Evictions {
public:
  explicit Evictions(const Timeline &timeline);

  void offload(uint32_t gap);
  /// `cost` is what recomputing is expected to take.
  void drop(uint32_t gap, Nanoseconds cost);
  void undo(uint32_t gap);

  bool isEvicted(uint32_t gap) const { return states[gap].isEvicted; }
  bool dropsAny() const { return numDrops != 0; }
  /// The cost of the content's drop, if it is missing just before `position`.
  std::optional<Nanoseconds> findDrop(ContentId content,
                                      Position position) const;

  const Timeline &timeline;
  /// The bytes that remain in use at each position.
  RangeMax live;

private:
  struct State {
    bool isEvicted = false;
    std::optional<Nanoseconds> dropCost;
    /// The gap of the same content that was dropped before this one.
    uint32_t earlierDrop = none;
  };

  void setEvicted(uint32_t gap, bool isEvicted);

  /// By gap.
  std::vector<State> states;
  /// By content.
  std::vector<uint32_t> lastDrops;
  size_t numDrops = 0;
};

/// Evicts until the timeline fits, and returns whether it does. The memory that
/// recomputing takes is left out.
bool chooseEvictions(Evictions &evictions, const Budget &budget,
                     const Policy &policy);

/// The sequence that recomputes each dropped content before it is read. Fails
/// if one cannot be, or if that takes more than `maxLength` tasks.
std::optional<Sequence> recomputeDropped(const Evictions &evictions,
                                         size_t maxLength);

/// Times the copies of evictions that drop nothing, and lists all actions.
Schedule makeSchedule(Evictions evictions, const Budget &budget);

} // namespace fuser::memory

#endif // FUSER_LIB_RUNTIME_MEMORY_EVICTIONS_H

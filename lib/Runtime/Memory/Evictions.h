//===- Evictions.h - Choose the gaps in which to evict ----------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_MEMORY_EVICTIONS_H
#define FUSER_LIB_RUNTIME_MEMORY_EVICTIONS_H

#include "RangeMax.h"
#include "Timeline.h"

#include <algorithm>

namespace fuser::memory {

/// How one attempt at a plan weighs its options.
struct Policy {
  /// What a copy costs even when it is hidden, as a share of its time. A higher
  /// price saves the link for contents that are dear to recompute.
  double linkPrice = 0;
  /// Unless 0, perturbs the costs.
  uint64_t seed = 0;
  bool mayDrop = false;
  /// Whether early rounds leave room for what the later ones will recompute.
  bool leavesRoom = false;
  /// Past this, offloading is the last resort.
  int64_t hostBytes = INT64_MAX;
};

/// The gaps of a timeline in which contents are away: on the host, or dropped
/// to be recomputed.
class Evictions {
public:
  enum class Way : uint8_t { Kept, Offloaded, Dropped };

  explicit Evictions(const Timeline &timeline)
      : timeline(timeline), live(timeline.live), ways(timeline.gaps.size()) {}

  Way get(uint32_t gap) const { return gap == none ? Way::Kept : ways[gap]; }
  void set(uint32_t id, Way way) {
    const Gap &gap = timeline.gaps[id];
    int change =
        (way == Way::Kept) - (std::exchange(ways[id], way) == Way::Kept);
    live.add(gap.begin, gap.end, change * timeline.problem.bytes[gap.content]);
  }
  bool dropsAny() const { return std::ranges::count(ways, Way::Dropped) != 0; }

  const Timeline &timeline;
  /// The bytes that remain in use at each position.
  RangeMax live;

private:
  std::vector<Way> ways;
};

/// Evicts until the timeline fits in `limit`, and returns whether it does. The
/// memory that recomputing takes is left out.
bool chooseEvictions(Evictions &evictions, int64_t limit,
                     const CostModel &costs, const Policy &policy);

/// The sequence that recomputes each dropped content before it is read. Fails
/// if one cannot be, or if that takes more than `maxLength` tasks.
std::optional<Sequence> recomputeDropped(const Evictions &evictions,
                                         size_t maxLength);

/// Times the copies of evictions that drop nothing, and lists all actions.
Schedule makeSchedule(Evictions evictions, const Budget &budget);

} // namespace fuser::memory

#endif // FUSER_LIB_RUNTIME_MEMORY_EVICTIONS_H

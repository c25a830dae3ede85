//===- Evictions.cpp - The gaps in which contents are away ----------------===//

#include "Evictions.h"

#include <utility>

namespace fuser::memory {

Evictions::Evictions(const Timeline &timeline)
    : timeline(timeline), live(timeline.live), states(timeline.gaps.size()),
      lastDrops(timeline.problem.flow.contents.size(), none) {}

void Evictions::setEvicted(uint32_t id, bool isEvicted) {
  const Gap &gap = timeline.gaps[id];
  int64_t bytes = timeline.problem.bytes[gap.content];
  live.add(gap.begin, gap.end, isEvicted ? -bytes : bytes);
  states[id].isEvicted = isEvicted;
}

void Evictions::offload(uint32_t gap) { setEvicted(gap, true); }

void Evictions::drop(uint32_t gap, Nanoseconds cost) {
  setEvicted(gap, true);
  states[gap].dropCost = cost;
  states[gap].earlierDrop =
      std::exchange(lastDrops[timeline.gaps[gap].content], gap);
  ++numDrops;
}

void Evictions::undo(uint32_t gap) {
  setEvicted(gap, false);
  if (std::exchange(states[gap].dropCost, std::nullopt))
    --numDrops;
}

std::optional<Nanoseconds> Evictions::findDrop(ContentId content,
                                               Position position) const {
  for (uint32_t id = lastDrops[content]; id != none;
       id = states[id].earlierDrop)
    if (timeline.gaps[id].begin <= position &&
        position <= timeline.gaps[id].end)
      return states[id].dropCost;
  return std::nullopt;
}

} // namespace fuser::memory

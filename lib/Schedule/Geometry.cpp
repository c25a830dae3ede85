//===- Geometry.cpp - The tiles and blocks of a schedule ------------------===//

#include "fuser/Schedule/Geometry.h"

namespace fuser::fusion {

/// Enough to read whole sectors, and more if that still leaves many blocks.
int64_t getFinishingTeams(ScheduleAttr schedule, Guards &guards, Size outputs) {
  constexpr int64_t blocks = 128, growth = 4;
  int64_t threads = schedule.getThreads(), teams = 8;
  auto exceeds = [&](int64_t limit) {
    return !guards.isAtMost(outputs, limit) &&
           guards.getRange(outputs).min > limit;
  };
  while (teams < threads && exceeds(teams * growth * blocks - 1))
    teams *= growth;
  teams = std::min(teams, threads & -threads);
  while (teams > 1 && guards.getRange(outputs).max <= teams / 2)
    teams /= 2;
  return teams;
}

Geometry::Geometry(const KernelGraph &graph, ScheduleAttr schedule)
    : schedule(schedule),
      numRowTiles(ceilDiv(graph.numRows, getTileExtent(schedule, Axis::Rows))),
      numRowBlocks(numRowTiles) {
  auto constant = [&](int64_t number) {
    return Size::get(schedule.getContext(), number);
  };
  if (schedule.getRowBlocks())
    numRowBlocks = min(numRowTiles, constant(schedule.getRowBlocks()));
  bandParts = numParts = constant(schedule.getCluster() * schedule.getOwners());
  if (!schedule.getSplit())
    return;
  Size steps = numParts;
  for (const Columns &columns : graph.columns)
    steps = max(steps, getNumSteps(columns));
  Size room =
      floorDiv(constant(schedule.getSplit()), max(numRowTiles, numParts));
  bandParts = numParts =
      schedule.getHeld() ? steps : min(steps, max(room, numParts));
  // A transpose's tiles share cache lines with their neighbours along both
  // axes, so none of those may run much later.
  constexpr int64_t widestBand = 128;
  if (graph.tile) {
    Size bands = max(ceilDiv(numParts, widestBand), constant(1));
    bandParts = floorDiv(numParts + bands - 1, bands);
    numParts = bandParts * bands;
  }
}

} // namespace fuser::fusion

//===- Geometry.cpp - The tiles and blocks of a schedule ------------------===//

#include "fuser/Schedule/Geometry.h"

namespace fuser::fusion {

Geometry::Geometry(const KernelGraph &graph, ScheduleAttr schedule)
    : schedule(schedule),
      numRowTiles(ceilDiv(graph.numRows, getTileExtent(schedule, Axis::Rows))),
      numRowBlocks(numRowTiles) {
  auto constant = [&](int64_t number) {
    return Size::get(schedule.getContext(), number);
  };
  if (schedule.getRowBlocks())
    numRowBlocks = min(numRowTiles, constant(schedule.getRowBlocks()));
  numParts = constant(schedule.getCluster() * schedule.getOwners());
  if (!schedule.getSplit())
    return;
  Size steps = numParts;
  for (const Columns &columns : graph.columns)
    steps = max(steps, getNumSteps(columns));
  Size room =
      floorDiv(constant(schedule.getSplit()), max(numRowTiles, numParts));
  numParts = min(steps, max(room, numParts));
}

} // namespace fuser::fusion

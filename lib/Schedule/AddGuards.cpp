//===- AddGuards.cpp - The questions that the emitter will ask ------------===//

#include "fuser/Schedule/Accesses.h"
#include "fuser/Schedule/Scheduler.h"

using namespace mlir;

namespace fuser::fusion {

static void askAboutEnds(KernelGraph &graph, Lanes lanes) {
  lanes.endsEvenly(graph.row, graph.numRows);
  for (const Columns &columns : graph.columns)
    lanes.endsEvenly(columns.variable, columns.count);
}

void addGuards(KernelGraph &graph, ScheduleAttr schedule, Guards &guards) {
  for (auto [size, limit] : getLimits(graph, schedule))
    if (!guards.isAtMost(size, limit) && guards.getRange(size).min <= limit)
      guards.assume(size, {.max = limit});

  // The emitter asks the same, and finds the answers among the guards.
  Lanes lanes(graph, guards, schedule);
  askAboutEnds(graph, lanes);
  for (const Node &node : graph.nodes) {
    for (Size condition : node.conditions)
      lanes.hasUniformSign(condition);
    if (node.kind == Node::Random)
      lanes.isRun(node.index, randomBlockSize);
    if (!node.isAccess() || node.afterRows)
      continue;
    std::optional<Exchange> exchange =
        planExchange(graph, schedule, guards, node);
    if (!exchange)
      lanes.movesInVectors(node);
    else if (!exchange->isFlat)
      askAboutEnds(graph,
                   Lanes(graph, guards, exchange->axis, exchange->vector));
  }
  if (schedule.getSplit() && graph.has(Node::Reduce))
    getFinishingTeams(schedule, guards, graph.numRows);
  for (const Sweep &sweep : graph.closingSweeps)
    getFinishingTeams(schedule, guards, sweep.columns->count);
  if (schedule.getStages())
    getStagedLoads(graph, lanes, guards);
}

} // namespace fuser::fusion

//===- Planner.cpp - Fit tasks into a budget ------------------------------===//
//
// 1. Refuse a budget below the floor.
// 2. Take another order of the tasks, if it has a lower peak.
// 3. Choose evictions. If some are drops, add the tasks that recompute them and
//    choose again, since those need memory too. The last round only offloads.
// 4. Time the copies, and simulate the result.
//
// Steps 3 and 4 are greedy. So they run with several prices of the link and
// perturbations of the costs, and the fastest schedule wins. The search is
// bounded by counts and not by the clock, so its outcome is deterministic.
//
//===----------------------------------------------------------------------===//

#include "Evictions.h"
#include "fuser/Runtime/Allocator.h"
#include "fuser/Runtime/Memory/StepOrder.h"

#include <algorithm>
#include <numeric>

namespace fuser::memory {
namespace {

/// Below this, sums of bytes stay far from overflow.
constexpr int64_t tooManyBytes = INT64_MAX / 4;

constexpr std::array linkPrices{0.1, 0.01, 0.3};
/// Small programs get more attempts, until they have covered this many tasks.
constexpr size_t searchedTasks = 4000, minAttempts = 2, maxAttempts = 48;
/// An attempt may drop contents until its rounds have covered the program this
/// many times, or that many tasks.
constexpr size_t usualRounds = 2, usualTasks = 1000;
constexpr size_t mostRounds = 64, mostTasks = 1'000'000;
/// A schedule that adds less than this share of time ends the search.
constexpr double goodEnough = 0.001;

Sequence getWrittenOrder(const Dataflow &flow) {
  Sequence sequence(flow.tasks.size());
  std::iota(sequence.begin(), sequence.end(), 0);
  return sequence;
}

Sequence findOtherOrder(const Problem &problem) {
  const Dataflow &flow = problem.flow;
  StepGraph graph(flow.tasks.size(), flow.contents.size());
  TaskId lastCall = 0, lastBarrier = 0;
  for (TaskId id = 0; id < flow.tasks.size(); ++id) {
    const Task &task = flow.tasks[id];
    graph.addEdge(lastBarrier, id);
    for (ContentId read : task.reads) {
      graph.addEdge(flow.contents[read].writer, id);
      graph.addRead(read, id);
    }
    for (ContentId written : task.writes) {
      graph.buffers[written].bytes =
          static_cast<double>(problem.bytes[written]);
      graph.steps[id].allocated += graph.buffers[written].bytes;
      if (ContentId previous = flow.contents[written].previous;
          previous != none)
        for (TaskId reader : graph.buffers[previous].readers)
          graph.addEdge(reader, id);
    }
    if (task.kind == Task::Kind::Compute)
      continue;
    graph.addEdge(std::exchange(lastCall, id), id);
    if (task.kind != Task::Kind::Call)
      for (TaskId earlier = std::exchange(lastBarrier, id); earlier < id;
           ++earlier)
        if (graph.steps[earlier].successors.empty())
          graph.addEdge(earlier, id);
  }
  return orderSteps(graph);
}

Status checkTotal(const Problem &problem) {
  __int128 total = 0;
  for (int64_t bytes : problem.bytes)
    total += bytes;
  for (const Problem::Cost &cost : problem.costs)
    total += cost.workspace;
  if (total < tooManyBytes)
    return {};
  return Error{ErrorKind::InvalidArgument,
               "the bytes that the program allocates overflow 64 bits"};
}

/// Each round recomputes what the one before dropped, and chooses anew.
std::optional<Schedule> attempt(const Timeline &start, const Budget &budget,
                                Policy policy, size_t effort) {
  std::optional<Timeline> rewritten;
  const Timeline *timeline = &start;
  for (size_t spent = 0;; spent += timeline->sequence.size()) {
    policy.mayDrop &= spent < effort;
    Evictions evictions(*timeline);
    if (!chooseEvictions(evictions, budget, policy))
      return std::nullopt;
    if (!evictions.dropsAny())
      return makeSchedule(std::move(evictions), budget);
    if (auto sequence = recomputeDropped(evictions, 2 * effort))
      timeline = &rewritten.emplace(start.problem, std::move(*sequence));
    else
      policy.mayDrop = false;
  }
}

class Search {
public:
  Search(const Budget &budget, size_t hostBytes)
      : budget(budget),
        hostBytes(budget.offload ? static_cast<int64_t>(
                                       std::min<size_t>(hostBytes, INT64_MAX))
                                 : 0) {}

  Result<Schedule> run(const Timeline &written) {
    std::optional<Timeline> other;
    if (budget.reorder &&
        written.getPeak() > static_cast<int64_t>(budget.bytes))
      other.emplace(written.problem, findOtherOrder(written.problem));
    const Timeline &start =
        other && other->getPeak() < written.getPeak() ? *other : written;

    size_t tasks = written.sequence.size();
    size_t attempts =
        std::clamp(searchedTasks / tasks, minAttempts, maxAttempts);
    double ideal = static_cast<double>(written.times.back()) / 1e9;
    for (size_t i = 0; i < attempts; ++i) {
      Policy policy{linkPrices[i % linkPrices.size()],
                    i < linkPrices.size() ? 0 : i, budget.recompute, hostBytes};
      keep(attempt(start, budget, policy,
                   std::max(usualRounds * tasks, usualTasks)));
      if (best && best->seconds <= ideal * (1 + goodEnough))
        break;
    }
    if (best)
      return std::move(*best);

    // Offloading alone always fits the written order. Neither attempt depends
    // on the cap, so the error names one that is enough.
    leastHostBytes = INT64_MAX;
    keep(attempt(written, budget, {}, 0));
    if (budget.recompute)
      keep(attempt(start, budget, {.mayDrop = true, .hostBytes = 0},
                   std::max(mostRounds * tasks, mostTasks)));
    if (best)
      return std::move(*best);
    return makeError(ErrorKind::OutOfMemory, "a memory budget of ",
                     budget.bytes, " bytes needs ", leastHostBytes,
                     " bytes of pinned host memory, but ", hostBytes,
                     " are available");
  }

private:
  void keep(std::optional<Schedule> schedule) {
    if (!schedule)
      return;
    leastHostBytes = std::min(leastHostBytes, schedule->hostBytes);
    if (schedule->hostBytes <= hostBytes &&
        (!best || schedule->seconds < best->seconds))
      best = std::move(schedule);
  }

  const Budget &budget;
  int64_t hostBytes, leastHostBytes = INT64_MAX;
  std::optional<Schedule> best;
};

} // namespace

int64_t charge(size_t bytes, size_t granularity) {
  return static_cast<int64_t>(
      std::min<size_t>(roundUp(bytes, granularity), tooManyBytes));
}

Result<MemoryNeeds> findNeeds(const Problem &problem) {
  FUSER_CHECK(checkTotal(problem));
  Timeline timeline(problem, getWrittenOrder(problem.flow));
  return MemoryNeeds{
      static_cast<size_t>(timeline.getPeak()),
      static_cast<size_t>(std::ranges::max(timeline.getFloors()))};
}

Result<Schedule> plan(const Problem &problem, const Budget &budget,
                      size_t hostBytes) {
  FUSER_CHECK(budget.costs.verify());
  FUSER_CHECK(checkTotal(problem));
  Timeline written(problem, getWrittenOrder(problem.flow));
  std::vector<int64_t> floors = written.getFloors();
  if (auto floor = std::ranges::max_element(floors);
      std::cmp_less(budget.bytes, *floor))
    return makeError(ErrorKind::OutOfMemory, "a memory budget of ",
                     budget.bytes, " bytes is below the minimum of ", *floor,
                     " bytes for ", problem.describe(floor - floors.begin()));
  Budget capped = budget;
  capped.bytes = std::min<size_t>(budget.bytes, written.getPeak());
  return Search(capped, hostBytes).run(written);
}

std::vector<Action> evictAllIdle(const Dataflow &flow) {
  Problem problem(flow);
  std::ranges::transform(flow.contents, problem.bytes.begin(),
                         &Content::isOwned);
  Timeline timeline(problem, getWrittenOrder(flow));
  Evictions evictions(timeline);
  for (uint32_t gap = 0; gap < timeline.gaps.size(); ++gap)
    evictions.offload(gap);
  return makeSchedule(std::move(evictions), {.bytes = 0}).actions;
}

} // namespace fuser::memory

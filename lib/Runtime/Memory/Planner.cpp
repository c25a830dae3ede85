//===- Planner.cpp - Fit tasks into a budget ------------------------------===//
//
// 1. Refuse a budget below the floor.
// 2. Take another order of the tasks, if it has a lower peak.
// 3. Choose evictions. If some are drops, add the tasks that recompute them and
//    choose again, since those need memory too. The last round only offloads.
//    In a long chain, rounds that leave ever less room make nested checkpoints.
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

/// Small programs get more attempts, until they have covered this many tasks.
constexpr size_t searchedTasks = 4000, minAttempts = 2, maxAttempts = 48;
/// So do long ones: a task more for each of these that the program takes, which
/// keeps the search to about a tenth of one call.
constexpr Nanoseconds timePerSearchedTask = 2500;
constexpr std::array linkPrices{0.1, 0.01, 0.3};
/// Shares of added time. Below the first the search ends. Above the second it
/// turns from the link's price to deeper recomputing.
constexpr double negligible = 0.001, heavy = 1;

/// An attempt may drop contents until its rounds have covered the program some
/// number of times, and at least some number of tasks.
struct Effort {
  size_t rounds, tasks;
};
constexpr Effort usualEffort{2, 1000}, deepEffort{8, 1000},
    lastEffort{64, 1'000'000};
/// It also stops after this many rounds that do not lower the peak.
constexpr int maxFutileRounds = 3;

Sequence withoutSpares(const Dataflow &flow, Sequence sequence) {
  std::erase_if(sequence,
                [&](TaskId task) { return flow.tasks[task].isSpare; });
  return sequence;
}

Sequence getWrittenOrder(const Dataflow &flow) {
  Sequence sequence(flow.tasks.size());
  std::iota(sequence.begin(), sequence.end(), 0);
  return withoutSpares(flow, std::move(sequence));
}

Sequence findOtherOrder(const Problem &problem) {
  const Dataflow &flow = problem.flow;
  StepGraph graph(flow.tasks.size(), flow.contents.size());
  TaskId lastCall = 0, lastBarrier = 0;
  for (TaskId id = 0; id < flow.tasks.size(); ++id) {
    const Task &task = flow.tasks[id];
    graph.addEdge(lastBarrier, id);
    if (task.isSpare)
      continue;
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
  return withoutSpares(flow, orderSteps(graph));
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

class Search {
public:
  Search(const Budget &budget, int64_t floor, size_t hostBytes)
      : budget(budget), limit(static_cast<int64_t>(budget.bytes)), floor(floor),
        hostBytes(budget.offload ? static_cast<int64_t>(
                                       std::min<size_t>(hostBytes, INT64_MAX))
                                 : 0) {}

  Result<Schedule> run(const Timeline &written) {
    std::optional<Timeline> other;
    if (budget.reorder && written.getPeak() > limit)
      other.emplace(written.problem, findOtherOrder(written.problem));
    const Timeline &start =
        other && other->getPeak() < written.getPeak() ? *other : written;
    auto addsAtMost = [&](double share) {
      return best &&
             best->seconds * 1e9 <=
                 static_cast<double>(written.times.back()) * (1 + share);
    };

    size_t searched = std::max<size_t>(searchedTasks, written.times.back() /
                                                          timePerSearchedTask);
    size_t attempts = std::clamp(searched / written.sequence.size(),
                                 minAttempts, maxAttempts);
    for (size_t i = 0; i < attempts && !addsAtMost(negligible); ++i) {
      bool isDeep = i % 2 == 1 && !addsAtMost(heavy);
      attempt(start,
              {linkPrices[i % linkPrices.size()], i < linkPrices.size() ? 0 : i,
               budget.recompute, isDeep, hostBytes},
              isDeep ? deepEffort : usualEffort);
    }
    if (addsAtMost(heavy))
      return std::move(*best);

    // Offloading alone always fits the written order. Neither attempt depends
    // on the cap, so the error names one that is enough.
    leastHostBytes = INT64_MAX;
    attempt(written, {}, {});
    if (!best && budget.recompute)
      attempt(start, {.mayDrop = true, .leavesRoom = true, .hostBytes = 0},
              lastEffort);
    if (best)
      return std::move(*best);
    return makeError(
        ErrorKind::OutOfMemory, "a memory budget of ", budget.bytes,
        " bytes needs ", leastHostBytes, " bytes of pinned host memory, but ",
        budget.offload ? std::to_string(hostBytes) + " are available"
                       : "offloading is off");
  }

private:
  /// Each round recomputes what the one before dropped, and chooses anew.
  void attempt(const Timeline &start, Policy policy, Effort effort) {
    size_t allowed =
               std::max(effort.rounds * start.sequence.size(), effort.tasks),
           spent = 0;
    int64_t room = policy.leavesRoom ? limit - floor : 0,
            lowestPeak = INT64_MAX;
    std::optional<Timeline> rewritten;
    const Timeline *timeline = &start;
    for (int futile = 0;; spent += timeline->sequence.size()) {
      int64_t peak = timeline->getPeak();
      futile = peak < lowestPeak ? 0 : futile + 1;
      lowestPeak = std::min(lowestPeak, peak);
      policy.mayDrop &= spent < allowed && futile < maxFutileRounds;
      room = policy.mayDrop && peak > limit ? room / 2 : 0;

      Evictions evictions(*timeline);
      bool fits =
          chooseEvictions(evictions, limit - room, budget.costs, policy);
      if (fits && evictions.dropsAny()) {
        if (auto sequence = recomputeDropped(evictions, 2 * allowed))
          timeline = &rewritten.emplace(start.problem, std::move(*sequence));
        else
          policy.mayDrop = false;
      } else if (std::exchange(room, 0) == 0) {
        if (fits)
          keep(makeSchedule(std::move(evictions), budget));
        return;
      }
    }
  }

  void keep(Schedule schedule) {
    leastHostBytes = std::min(leastHostBytes, schedule.hostBytes);
    if (schedule.hostBytes <= hostBytes &&
        (!best || schedule.seconds < best->seconds))
      best = std::move(schedule);
  }

  const Budget &budget;
  int64_t limit, floor, hostBytes, leastHostBytes = INT64_MAX;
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
      .peak = static_cast<size_t>(timeline.getPeak()),
      .floor = static_cast<size_t>(std::ranges::max(timeline.getFloors())),
      .seconds = static_cast<double>(timeline.times.back()) / 1e9};
}

Result<Schedule> plan(const Problem &problem, const Budget &budget,
                      size_t hostBytes) {
  FUSER_CHECK(budget.costs.verify());
  FUSER_CHECK(checkTotal(problem));
  Timeline written(problem, getWrittenOrder(problem.flow));
  std::vector<int64_t> floors = written.getFloors();
  auto floor = std::ranges::max_element(floors);
  if (std::cmp_less(budget.bytes, *floor))
    return makeError(
        ErrorKind::OutOfMemory, "a memory budget of ", budget.bytes,
        " bytes is below the minimum of ", *floor, " bytes for ",
        problem.describe(written.sequence[floor - floors.begin()]));
  Budget capped = budget;
  capped.bytes = std::min<size_t>(budget.bytes, written.getPeak());
  return Search(capped, *floor, hostBytes).run(written);
}

std::vector<Action> evictAllIdle(const Dataflow &flow) {
  Problem problem(flow);
  std::ranges::transform(flow.contents, problem.bytes.begin(),
                         &Content::isOwned);
  Timeline timeline(problem, getWrittenOrder(flow));
  Evictions evictions(timeline);
  for (uint32_t gap = 0; gap < timeline.gaps.size(); ++gap)
    evictions.set(gap, Evictions::Way::Offloaded);
  return makeSchedule(std::move(evictions), {.bytes = 0}).actions;
}

} // namespace fuser::memory

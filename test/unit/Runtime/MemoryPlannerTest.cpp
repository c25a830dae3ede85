//===- MemoryPlannerTest.cpp - Schedules for random dataflows -------------===//

#include "Support/Results.h"
#include "fuser/Runtime/Memory/Planner.h"

#include <map>
#include <random>
#include <set>

namespace fuser::memory {
namespace {

using Kind = Action::Kind;

/// Has donated and updated arguments, writes in place, spares, calls and
/// suspensions.
Dataflow drawFlow(std::mt19937 &random) {
  DataflowBuilder builder;
  std::vector<BufferId> live;
  std::set<BufferId> handedOut;
  for (bool isDonated : {false, false, true}) {
    live.push_back(builder.addBuffer(isDonated, /*isEvictable=*/true));
    builder.enter(live.back());
  }
  auto pick = [&] {
    return live[live.size() - 1 - random() % (random() % 2 ? live.size() : 2)];
  };
  // As in training, the first half keeps most buffers and the second frees
  // them.
  for (int half = static_cast<int>(1 + random() % 20), i = -half; i < 2 * half;
       ++i) {
    size_t draw = random() % 48;
    auto kind = draw == 0  ? Task::Kind::Suspend
                : draw < 6 ? Task::Kind::Call
                           : Task::Kind::Compute;
    std::vector<BufferId> reads{live.back(), pick()}, writes;
    if (kind == Task::Kind::Suspend)
      handedOut.insert(reads.begin(), reads.end());
    if (kind == Task::Kind::Compute && random() % 4 == 0 &&
        !handedOut.contains(reads[0]))
      writes.push_back(reads[0]);
    while (writes.empty() || random() % 6 == 0)
      writes.push_back(live.emplace_back(builder.addBuffer(true, true)));
    builder.addTask(kind, reads, writes, /*isRepeatable=*/random() % 16 != 0);
    if (writes.size() > 1 && random() % 2)
      builder.addSpare({&writes.front(), 1}, writes.back());
    for (BufferId read : reads)
      if (read > 1 && !handedOut.contains(read) &&
          (random() % 8 != 0) == (i >= 0) && std::erase(live, read))
        builder.free(read);
  }
  return builder.finishPhase();
}

/// Carries a schedule out on paper.
class Referee {
public:
  Referee(const Problem &problem, const Schedule &schedule)
      : problem(problem), flow(problem.flow), schedule(schedule),
        runs(flow.tasks.size()) {}

  void play() {
    for (auto [kind, id] : schedule.actions) {
      if (kind == Kind::Run)
        run(id);
      else
        move(kind, id);
    }
    for (TaskId id = 0; id < runs.size(); ++id) {
      const Task &task = flow.tasks[id];
      EXPECT_TRUE(runs[id] == 1 || task.isRepeatable) << "task " << id;
      EXPECT_TRUE(runs[id] > 0 || task.kind == Task::Kind::Compute)
          << "task " << id;
    }
    const std::vector<ContentId> &results = flow.tasks.back().reads;
    EXPECT_EQ(states.size(), results.size());
  }

  int64_t peak = 0;

private:
  enum State : uint8_t { Absent, Blank, Loading, Ready };

  State get(ContentId id) const {
    return states.contains(id) ? states.at(id) : Absent;
  }

  void change(ContentId id, State from, State to) {
    ASSERT_EQ(get(id), from) << "content " << id;
    states[id] = to;
    if (to == Absent)
      states.erase(id);
    if (flow.contents[id].isOwned)
      live += problem.bytes[id] * ((from == Absent) - (to == Absent));
    peak = std::max(peak, live);
  }

  void move(Kind kind, ContentId id) {
    ASSERT_TRUE(flow.contents[id].isOwned);
    if (kind == Kind::Evict || kind == Kind::Free) {
      EXPECT_FALSE(handedOut.contains(id));
      EXPECT_TRUE(storing.erase(id) == 0 || kind == Kind::Evict);
      change(id, Ready, Absent);
    } else if (kind == Kind::Allocate || kind == Kind::Load) {
      change(id, Absent, kind == Kind::Load ? Loading : Blank);
    } else if (kind == Kind::Await) {
      EXPECT_TRUE(onHost.contains(id));
      change(id, Loading, Ready);
    } else {
      store(id);
    }
  }

  void store(ContentId id) {
    EXPECT_EQ(get(id), Ready);
    int64_t begin = schedule.hostOffsets[id], end = begin + problem.bytes[id];
    EXPECT_LE(end, schedule.hostBytes);
    std::erase_if(onHost, [&](ContentId other) {
      return schedule.hostOffsets[other] < end &&
             begin < schedule.hostOffsets[other] + problem.bytes[other];
    });
    EXPECT_TRUE(onHost.insert(id).second);
    storing.insert(id);
  }

  void run(TaskId id) {
    const Task &task = flow.tasks[id];
    if (++runs[id] == 1 && task.kind != Task::Kind::Compute)
      EXPECT_GE(id, std::exchange(lastCall, id));
    for (ContentId read : task.reads) {
      EXPECT_TRUE(flow.contents[read].isOwned ? get(read) == Ready
                                              : callers.contains(read))
          << "content " << read;
      if (task.kind == Task::Kind::Suspend)
        handedOut.insert(read);
    }
    for (ContentId written : task.writes) {
      const Content &content = flow.contents[written];
      if (!content.isOwned) {
        callers.erase(content.previous);
        callers.insert(written);
        continue;
      }
      if (content.previous != none) {
        EXPECT_FALSE(storing.contains(content.previous));
        change(content.previous, Ready, Absent);
      }
      bool isAllocated =
          content.previous == none && task.kind == Task::Kind::Compute;
      change(written, isAllocated ? Blank : Absent, Ready);
    }
    peak = std::max(peak, live + problem.costs[id].workspace);
  }

  const Problem &problem;
  const Dataflow &flow;
  const Schedule &schedule;
  std::map<ContentId, State> states;
  std::set<ContentId> callers, onHost, storing, handedOut;
  std::vector<int> runs;
  TaskId lastCall = 0;
  int64_t live = 0;
};

TEST(MemoryPlannerTest, ALongChainGetsNestedCheckpoints) {
  constexpr size_t length = 1000;
  DataflowBuilder builder;
  auto step = [&](const std::vector<BufferId> &reads) {
    BufferId written = builder.addBuffer(true, true);
    builder.addTask(Task::Kind::Compute, reads, {&written, 1}, true);
    return written;
  };
  std::vector<BufferId> saved{step({})};
  while (saved.size() < length)
    saved.push_back(step({saved.back()}));
  for (BufferId gradient = step({}); !saved.empty(); saved.pop_back()) {
    builder.free(std::exchange(gradient, step({gradient, saved.back()})));
    builder.free(saved.back());
  }
  Dataflow flow = builder.finishPhase();
  Problem problem(flow);
  std::ranges::fill(problem.bytes, 1 << 20);
  std::ranges::fill(problem.costs, Problem::Cost{0, 3e-6});

  Schedule schedule =
      plan(problem, {.bytes = 20 << 20, .offload = false}, 0).value();
  Referee referee(problem, schedule);
  referee.play();
  EXPECT_LE(referee.peak, 20 << 20);
  // Without nesting, this would take over twenty extra runs for each step.
  EXPECT_LE(std::ranges::count(schedule.actions, Kind::Run, &Action::kind),
            (2 + 5) * length);
}

TEST(MemoryPlannerTest, EveryBudgetFromTheFloorUpIsMet) {
  size_t offloading = 0, recomputing = 0;
  for (unsigned seed = 0; seed < 4000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Dataflow flow = drawFlow(random);
    Problem problem(flow);
    for (ContentId id = 0; id < flow.contents.size(); ++id)
      if (const Content &content = flow.contents[id]; content.isOwned)
        problem.bytes[id] = content.previous == none
                                ? static_cast<int64_t>(random() % 8 * 1000)
                                : problem.bytes[content.previous];
    for (Problem::Cost &cost : problem.costs)
      cost = {random() % 8 == 0 ? 3000 : 0,
              1e-6 * static_cast<double>(1 + random() % 20)};
    problem.describe = [](TaskId) { return "a task"; };

    MemoryNeeds needs = findNeeds(problem).value();
    if (needs.floor > 0)
      EXPECT_ERROR(plan(problem, {needs.floor - 1}, SIZE_MAX), OutOfMemory,
                   "below the minimum");
    Budget budget{needs.floor + (random() % 3
                                     ? random() % (needs.peak - needs.floor + 1)
                                     : 0),
                  random() % 4 != 0, random() % 4 != 0};
    budget.costs.linkBytesPerSecond = random() % 2 ? 1e7 : 1e9;

    // A cap on the host either is met, or the error names one that is.
    size_t cap = random() % 2 ? SIZE_MAX : random() % 8000;
    Result<Schedule> schedule = plan(problem, budget, cap);
    if (!schedule) {
      const std::string &message = schedule.error().message;
      size_t needed = std::stoul(message.substr(message.find("needs ") + 6));
      ASSERT_GT(needed, std::exchange(cap, needed));
      schedule = plan(problem, budget, cap);
    }
    ASSERT_OK(schedule);
    Referee referee(problem, *schedule);
    referee.play();
    EXPECT_LE(referee.peak, budget.bytes);
    EXPECT_LE(schedule->hostBytes, cap);

    offloading += schedule->hostBytes > 0;
    recomputing += std::cmp_greater(
        std::ranges::count(schedule->actions, Kind::Run, &Action::kind),
        flow.tasks.size());
  }
  EXPECT_GT(offloading, 200);
  EXPECT_GT(recomputing, 50);
}

} // namespace
} // namespace fuser::memory

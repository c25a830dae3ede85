//===- PlanBudget.cpp - Fit the plan of a phase into a budget -------------===//
//
// 1. Give the memory planner the bytes of each buffer, and the workspace and
//    the expected time of each step.
// 2. If the peak is over the budget, replace the plan's steps by the planner's
//    actions. The kernels and products stay as they were planned, so the
//    results are the same bit for bit.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include "fuser/Runtime/Memory/Planner.h"

#include <algorithm>

namespace fuser {
namespace {

using namespace memory;

Task::Kind getKind(const Step &step) {
  const auto *call = std::get_if<Step::Call>(&step.action);
  if (!call)
    return Task::Kind::Compute;
  return call->suspends ? Task::Kind::Suspend : Task::Kind::Call;
}

std::string describeSizes(const Program &program, const Plan &plan) {
  std::ostringstream text;
  size_t number = 0;
  for (size_t phase = 0; phase <= plan.phase; ++phase)
    for (const Symbol &symbol : program.phases[phase].symbols) {
      text << (number == 0 ? ", with " : ", ") << symbol.name << " = "
           << plan.bindings.symbols[number];
      ++number;
    }
  return std::move(text).str();
}

class Fitter {
public:
  Fitter(const Program &program, const PlanOutline &outline,
         const Limits &limits, Plan &plan)
      : program(program), outline(outline), flow(outline.phase.flow),
        tasks(outline.tasks), limits(limits), plan(plan), problem(flow) {}

  Status run() {
    FUSER_CHECK(limits.budget.costs.verify());
    for (ContentId content = 0; content < flow.contents.size(); ++content)
      if (outline.footprints[content].size() != 0)
        problem.bytes[content] = charge(getAllocation(content).size());
    for (TaskId task = 0; task < tasks.size(); ++task)
      if (const std::optional<size_t> &step = tasks[task].step)
        problem.costs[task] =
            measureStep(plan.steps[*step], tasks[task].traffic);
      else if (flow.tasks[task].isSpare)
        problem.costs[task].seconds =
            limits.budget.costs.secondsToRun(tasks[task].traffic);
    problem.describe = [&](TaskId task) { return describe(task); };

    Result<MemoryNeeds> needs = findNeeds(problem);
    FUSER_CHECK(needs);
    plan.needs = *needs;
    plan.needs.isComplete = program.phases.size() == 1;
    if (needs->peak <= limits.budget.bytes)
      return {};
    Result<Schedule> schedule =
        memory::plan(problem, limits.budget, limits.hostBytes);
    FUSER_CHECK(schedule);
    for (auto [kind, id] : schedule->actions)
      if (kind == Action::Kind::Run && flow.tasks[id].isSpare &&
          !tasks[id].step)
        FUSER_CHECK(outline.planSpare(id));
    rewrite(*schedule);
    return {};
  }

private:
  int64_t charge(size_t bytes) const {
    return memory::charge(bytes, limits.granularity);
  }

  /// A donated argument that is allocated again must be misaligned as before,
  /// since its kernels were chosen for that.
  Layout::Footprint getAllocation(ContentId content) const {
    Layout::Footprint bytes = outline.footprints[content];
    if (SlotId slot = flow.contents[content].buffer;
        slot < plan.misalignments.size())
      bytes.begin -= (plan.misalignments[slot] + bytes.begin) &
                     int64_t{Allocator::alignment - 1};
    return bytes;
  }

  Problem::Cost measureCall(const PlannedCall &planned, double traffic) const {
    const auto &call = std::get<Step::Call>(planned.step->action);
    if (call.suspends)
      return {};
    auto evaluate = [&](std::optional<SizeId> size) {
      return size ? std::max<int64_t>(plan.bindings.sizes[*size], 0) : 0;
    };
    auto first =
        std::ranges::find_if(planned.arguments, [](const Place &place) {
          return place.layout != nullptr;
        });
    return {charge(evaluate(call.workspace)),
            limits.budget.costs.secondsToRun(
                traffic, static_cast<double>(evaluate(call.flops)),
                first == planned.arguments.end() ? DType::F32
                                                 : first->layout->dtype)};
  }

  Problem::Cost measureStep(const PlannedStep &step, double traffic) const {
    if (const auto *call = getIf<PlannedCall>(step))
      return measureCall(*call, traffic);
    const CostModel &costs = limits.budget.costs;
    const auto *matmul = getIf<PlannedMatmul>(step);
    if (!matmul) {
      const auto *launch = getIf<PlannedLaunch>(step);
      return {charge(launch ? launch->workspace.bytes : 0),
              costs.secondsToRun(traffic)};
    }

    size_t workspace = charge(matmul->workspace.bytes);
    for (const PlannedMatmul::Operand *operand :
         {&matmul->lhs, &matmul->rhs, &matmul->result,
          matmul->bias ? &*matmul->bias : nullptr})
      if (operand && operand->staged)
        workspace = charge(workspace + operand->staged->footprint().size());
    const Layout &result = *matmul->result.place.layout;
    double flops = 2 * static_cast<double>(result.elements()) *
                   static_cast<double>(matmul->lhs.place.layout->sizes.back());
    return {charge(workspace),
            costs.secondsToRun(traffic, flops, result.dtype)};
  }

  std::string describe(TaskId task) const {
    // The first and the last task hold all that crosses the phase's ends.
    size_t ending = plan.phase - (task == 0);
    std::string what;
    if (task != 0 && task + 1 != tasks.size())
      what = describeStep(program, *outline.phase.steps[task]);
    else if (ending < program.phases.size() - 1)
      what = "all that outlives " +
             describeStep(program, program.phases[ending].steps.back());
    else
      what = task == 0 ? "the donated arguments" : "the results";
    return what + describeSizes(program, plan);
  }

  /// Puts a content in its slot. Recomputing can bring an earlier content of a
  /// buffer back beside a later one; then one of the two is set aside.
  SlotId select(ContentId content) {
    SlotId slot = flow.contents[content].buffer;
    ContentId other = std::exchange(selected[slot], content);
    if (other == content)
      return slot;
    for (ContentId moved : {other, content}) {
      if (moved == none || !isResident[moved])
        continue;
      SlotId spare =
          spares.try_emplace(moved, program.slots.size() + spares.size())
              .first->second;
      steps.emplace_back(PlannedSwap{slot, spare});
    }
    return slot;
  }

  void allocate(ContentId content) {
    Layout::Footprint bytes = getAllocation(content);
    bool isExact = bytes.begin == outline.footprints[content].begin;
    steps.emplace_back(PlannedAlloc{
        select(content), bytes, isExact ? outline.layouts[content] : nullptr});
    isResident[content] = true;
  }

  void free(ContentId content) {
    steps.emplace_back(PlannedDealloc{select(content)});
    isResident[content] = false;
  }

  void runTask(TaskId id) {
    const Task &task = flow.tasks[id];
    for (ContentId read : task.reads)
      if (flow.contents[read].isOwned)
        select(read);
    for (ContentId written : task.writes) {
      const Content &content = flow.contents[written];
      if (!content.isOwned)
        continue;
      if (content.previous != none) {
        selected[content.buffer] = written;
        isResident[content.previous] = false;
      }
      select(written);
      isResident[written] = true;
    }
    if (const std::optional<size_t> &step = tasks[id].step) {
      steps.push_back(plan.steps[*step]);
      plan.recomputed += hasRun[id] || task.isSpare;
      hasRun[id] = true;
    }
  }

  void rewrite(const Schedule &schedule) {
    selected.assign(program.slots.size(), none);
    isResident.resize(flow.contents.size());
    hasRun.resize(tasks.size());
    steps.reserve(schedule.actions.size());
    for (auto [kind, id] : schedule.actions) {
      auto copy = [&](Direction direction) {
        steps.emplace_back(
            PlannedCopy{select(id), direction, outline.footprints[id],
                        static_cast<size_t>(schedule.hostOffsets[id])});
      };
      switch (kind) {
      case Action::Kind::Evict:
        steps.emplace_back(PlannedAwait{select(id)});
        free(id);
        break;
      case Action::Kind::Load:
        allocate(id);
        copy(Direction::ToDevice);
        break;
      case Action::Kind::Await:
        steps.emplace_back(PlannedAwait{select(id)});
        break;
      case Action::Kind::Allocate:
        allocate(id);
        break;
      case Action::Kind::Run:
        runTask(id);
        break;
      case Action::Kind::Store:
        copy(Direction::ToHost);
        break;
      case Action::Kind::Free:
        free(id);
        break;
      }
    }
    plan.steps = std::move(steps);
    plan.needs.hostBytes = schedule.hostBytes;
    plan.needs.seconds = schedule.seconds;
    plan.spareSlots = spares.size();
  }

  const Program &program;
  const PlanOutline &outline;
  const Dataflow &flow;
  std::span<const PlannedTask> tasks;
  const Limits &limits;
  Plan &plan;
  Problem problem;

  std::vector<PlannedStep> steps;
  /// By slot.
  std::vector<ContentId> selected;
  std::unordered_map<ContentId, SlotId> spares;
  std::vector<bool> isResident, hasRun;
};

} // namespace

std::vector<PhaseFlow> findFlows(const Program &program) {
  DataflowBuilder builder;
  size_t numArguments = program.arguments.size();
  for (SlotId id = 0; id < program.slots.size(); ++id) {
    const Slot &slot = program.slots[id];
    bool isDonated = id < numArguments && program.arguments[id].donated;
    builder.addBuffer(slot.isBuffer && (id >= numArguments || isDonated),
                      slot.isEvictable);
    if (isDonated)
      builder.enter(id);
  }
  auto getBuffers = [&](std::vector<SlotId> slots) {
    for (SlotId &slot : slots) {
      slot = program.slots[slot].root;
      if (slot < numArguments)
        slot = program.arguments[slot].overlaps.value_or(slot);
    }
    return slots;
  };

  std::vector<PhaseFlow> flows;
  for (const Phase &phase : program.phases) {
    // A call that binds symbols is the last task, whose results enter the next
    // phase. So nothing is away while their sizes are unknown.
    const Step *last =
        &phase == &program.phases.back() ? nullptr : &phase.steps.back();
    std::vector<const Step *> steps{nullptr};
    for (const Step &step : phase.steps) {
      if (std::holds_alternative<Step::Dealloc>(step.action))
        builder.free(step.writes[0]);
      if (!step.isTask() || &step == last)
        continue;
      if (step.isSpare)
        builder.addSpare(getBuffers(step.reads), getBuffers(step.writes)[0]);
      else
        builder.addTask(getKind(step), getBuffers(step.reads),
                        getBuffers(step.writes), step.isRecipe);
      steps.push_back(&step);
    }
    steps.push_back(last);
    if (last && getKind(*last) == Task::Kind::Suspend)
      for (BufferId buffer : getBuffers(last->reads))
        builder.handOut(buffer);
    flows.push_back({builder.finishPhase(), std::move(steps)});
    if (last)
      for (BufferId buffer : last->writes)
        builder.enter(buffer);
  }
  return flows;
}

Status fitBudget(const Program &program, const PlanOutline &outline,
                 const Limits &limits, Plan &plan) {
  return Fitter(program, outline, limits, plan).run();
}

} // namespace fuser

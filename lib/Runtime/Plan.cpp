//===- Plan.cpp - Plan a phase of a program, at known sizes ---------------===//
//
// 1. Validate the values that enter the phase, and bind its symbols.
// 2. Turn each step into numbers: bytes to allocate, or a variant with its grid
//    and packed parameters. Only addresses and scalars are left for the call.
// 3. Fit the steps into the budget, if there is one.
// 4. Join the launches of each batch.
// 5. Without a budget, put small temporaries into an arena.
//
// So any error about a phase's sizes comes before its first launch.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include "fuser/Runtime/Stats.h"

#include <algorithm>
#include <set>

namespace fuser {

class Planner {
public:
  Planner(const Executable &executable, Plan &plan)
      : executable(executable), program(executable.program),
        environment(executable.environment), plan(plan),
        shapes(executable.numShapes) {}

  Status run(std::span<const Value> entering, const Limits *limits) {
    if (plan.phase == 0)
      FUSER_CHECK(acceptArguments(entering));
    FUSER_CHECK(bindPhase(program, plan.phase, entering, plan.bindings));
    if (plan.phase != 0)
      FUSER_CHECK(locate(program.phases[plan.phase - 1].steps.back().writes,
                         plan.entering));
    plan.steps.reserve(program.phases[plan.phase].steps.size());
    tasks.emplace_back();
    for (const Step &step : program.phases[plan.phase].steps) {
      FUSER_CHECK(add(step));
      // A budget may have to read an argument again.
      if (!limits)
        releaseArguments(step);
    }
    if (plan.phase + 1 == program.phases.size()) {
      tasks.emplace_back();
      FUSER_CHECK(locate(program.results, plan.results));
    }
    if (limits)
      FUSER_CHECK(fit(*limits));
    else
      allocateAsHandedOut();
    if (std::ranges::any_of(plan.launches, &PlannedLaunch::batch))
      joinBatches(plan);
    if (!limits)
      packArenas(plan, program.slots.size());
    return {};
  }

private:
  static constexpr int64_t alignment = Allocator::alignment;

  /// What the buffers of one type have in common.
  struct Shape {
    std::shared_ptr<const Layout> layout;
    Layout::Footprint footprint{};
    size_t traffic = 0;
    bool overlapsItself = false;
  };

  Status acceptArguments(std::span<const Value> arguments) {
    FUSER_CHECK(checkArguments(program.arguments, arguments,
                               *environment.device, program.name));
    plan.misalignments.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i)
      if (const auto *tensor = arguments[i].getIf<Tensor>())
        plan.misalignments[i] =
            reinterpret_cast<intptr_t>(tensor->data()) & (alignment - 1);
    return {};
  }

  void releaseArguments(const Step &step) {
    for (SlotId read : step.reads)
      if (SlotId root = program.slots[read].root;
          root < program.arguments.size() &&
          executable.lastReaders[root] == &step)
        plan.steps.emplace_back(PlannedRelease{root});
  }

  /// Where a view of a whole buffer is handed out, the allocator gets its
  /// layout. A framework then need not make a second tensor for it.
  void allocateAsHandedOut() {
    std::vector<const Place *> views(program.slots.size());
    for (const PlannedCall &call : plan.calls)
      for (const Place &place : call.arguments)
        views[place.root] = &place;
    for (const Place &place : plan.results)
      views[place.root] = &place;
    for (PlannedStep &step : plan.steps) {
      auto *alloc = std::get_if<PlannedAlloc>(&step);
      if (const Place *view = alloc ? views[alloc->slot] : nullptr;
          view && view->offset == 0 &&
          view->layout->footprint() == alloc->footprint)
        alloc->layout = view->layout;
    }
  }

  Status fit(const Limits &limits) {
    const PhaseFlow &phase = executable.getFlow(plan.phase);
    std::vector<Layout::Footprint> footprints;
    std::vector<std::shared_ptr<const Layout>> layouts;
    const Shape none;
    for (const memory::Content &content : phase.flow.contents) {
      Result<const Shape *> shape =
          content.isOwned ? shapeOf(content.buffer) : &none;
      FUSER_CHECK(shape);
      footprints.push_back((*shape)->footprint);
      layouts.push_back((*shape)->layout);
    }
    auto planSpare = [&](memory::TaskId task) {
      return append(*phase.steps[task], tasks[task]);
    };
    return fitBudget(
        program,
        {phase, tasks, std::move(footprints), std::move(layouts), planSpare},
        limits, plan);
  }

  Result<const Shape *> shapeOf(SlotId id) {
    Shape &known = shapes[executable.shapeNumbers[id]];
    if (!known.layout) {
      Layout layout = evaluateLayout(program.slots[id], plan.bindings);
      FUSER_CHECK(layout.verify());
      known.footprint = layout.footprint();
      known.overlapsItself = mayOverlapItself(layout);
      known.traffic = getTraffic(layout);
      known.layout = std::make_shared<const Layout>(std::move(layout));
    }
    return &known;
  }

  Result<AlignedPlace> locate(SlotId id) {
    const Slot &slot = program.slots[id];
    if (!slot.isBuffer)
      return AlignedPlace{{id, slot.bits ? size(*slot.bits) : 0}, 0};

    Result<const Shape *> shape = shapeOf(id), root = shapeOf(slot.root);
    FUSER_CHECK(shape);
    FUSER_CHECK(root);
    Layout::Footprint inner = (*shape)->footprint, outer = (*root)->footprint;
    int64_t offset = 0;
    if (slot.offset && inner.size() != 0) {
      auto width = static_cast<int64_t>(sizeOf(slot.dtype));
      offset = size(*slot.offset);
      if (!outer.holds(inner, offset, width))
        return makeError(ErrorKind::InvalidProgram, "a view of sizes ",
                         toString((*shape)->layout->sizes), " at offset ",
                         offset, " reaches outside its buffer of sizes ",
                         toString((*root)->layout->sizes));
      offset *= width;
    }
    // What the program allocates starts, at its lowest address, on a boundary.
    int64_t first = slot.root < plan.misalignments.size()
                        ? plan.misalignments[slot.root]
                        : -outer.begin;
    return AlignedPlace{{slot.root, offset, (*shape)->layout},
                        (first + offset) & (alignment - 1)};
  }

  Status locate(const std::vector<SlotId> &slots, std::vector<Place> &places) {
    for (SlotId slot : slots) {
      Result<AlignedPlace> found = locate(slot);
      FUSER_CHECK(found);
      places.push_back(std::move(found->place));
    }
    return {};
  }

  /// Sets `operands` to the reads and then the writes, or to none if nothing
  /// would be written.
  Status locateOperands(const Step &step) {
    operands.clear();
    for (const std::vector<SlotId> *slots : {&step.reads, &step.writes}) {
      for (SlotId slot : *slots) {
        Result<AlignedPlace> found = locate(slot);
        FUSER_CHECK(found);
        operands.push_back(std::move(*found));
      }
    }
    if (std::ranges::all_of(std::span(operands).subspan(step.reads.size()),
                            [](const AlignedPlace &written) {
                              return written.place.layout->elements() == 0;
                            }))
      operands.clear();
    return {};
  }

  /// Sets `symbols` and `operands`, or leaves the latter empty.
  Status describe(const Step::Launch &launch, const Step &step) {
    FUSER_CHECK(locateOperands(step));
    symbols.clear();
    for (SizeId symbol : launch.symbols)
      symbols.push_back(size(symbol));
    for (const AlignedPlace &operand : operands)
      symbols.push_back(operand.misalignment);
    return {};
  }

  /// Finds the variants that the rest of the phase lacks, all at once.
  Status findMissing(const Step &first) {
    std::set<std::pair<size_t, Dims>> missing;
    const std::vector<Step> &steps = program.phases[plan.phase].steps;
    for (const Step &step : std::span(&first, steps.data() + steps.size())) {
      const auto *launch = std::get_if<Step::Launch>(&step.action);
      if (!launch || step.isSpare)
        continue;
      FUSER_CHECK(describe(*launch, step));
      if (!operands.empty() &&
          !executable.findKnown(launch->segment, symbols, sizes))
        missing.emplace(launch->segment, symbols);
    }
    std::vector jobs(std::from_range, missing);
    return environment.runJobs(jobs.size(), [&](size_t i) {
      return executable.addVariant(jobs[i].first, jobs[i].second);
    });
  }

  Status append(const Step &step, PlannedTask &task) {
    size_t position = plan.steps.size();
    FUSER_CHECK(std::visit(
        [&](const auto &action) { return add(action, step); }, step.action));
    if (plan.steps.size() != position)
      task.step = position;
    return {};
  }

  Status add(const Step &step) {
    PlannedTask task;
    FUSER_CHECK(step.isSpare ? locateOperands(step) : append(step, task));
    if (!step.isTask())
      return {};
    for (const std::vector<SlotId> *slots : {&step.reads, &step.writes})
      for (SlotId slot : *slots)
        task.traffic +=
            static_cast<double>(shapes[executable.shapeNumbers[slot]].traffic);
    tasks.push_back(task);
    return {};
  }

  Status add(const Step::Alloc &, const Step &step) {
    Result<const Shape *> shape = shapeOf(step.writes[0]);
    FUSER_CHECK(shape);
    if ((*shape)->overlapsItself)
      return makeError(ErrorKind::InvalidProgram,
                       "expected strides that keep the elements of ",
                       toString((*shape)->layout->sizes), " apart, got ",
                       toString((*shape)->layout->strides));
    plan.steps.emplace_back(
        PlannedAlloc{step.writes[0], (*shape)->footprint, (*shape)->layout});
    return {};
  }

  Status add(const Step::Dealloc &, const Step &step) {
    plan.steps.emplace_back(PlannedDealloc{step.writes[0]});
    return {};
  }

  Status add(const Step::Launch &launch, const Step &step) {
    FUSER_CHECK(describe(launch, step));
    if (operands.empty())
      return {};
    const LoadedVariant *variant =
        executable.findKnown(launch.segment, symbols, sizes);
    if (!variant) {
      FUSER_CHECK(environment.runJobs && !step.isSpare
                      ? findMissing(step)
                      : executable.addVariant(launch.segment, symbols));
      return add(launch, step);
    }
    Result<PlannedLaunch> planned =
        planLaunch(*variant, sizes, operands, step, *environment.device);
    FUSER_CHECK(planned);
    if (std::ranges::max(planned->passes) != 0)
      plan.steps.emplace_back(plan.launches.emplace_back(std::move(*planned)));
    return {};
  }

  Status add(const Step::Matmul &matmul, const Step &step) {
    FUSER_CHECK(locateOperands(step));
    if (operands.empty())
      return {};
    Result<PlannedMatmul> planned =
        planMatmul(operands, matmul.allowTF32 || environment.allowTF32,
                   *environment.device);
    FUSER_CHECK(planned);
    planned->step = &step;
    plan.steps.emplace_back(plan.matmuls.emplace_back(std::move(*planned)));
    return {};
  }

  Status add(const Step::Call &call, const Step &step) {
    PlannedCall planned{&step, call.suspends
                                   ? nullptr
                                   : &environment.externals.at(call.callee)};
    FUSER_CHECK(locate(step.reads, planned.arguments));
    if (!call.bindsSymbols)
      FUSER_CHECK(locate(step.writes, planned.results));
    plan.steps.emplace_back(plan.calls.emplace_back(std::move(planned)));
    return {};
  }

  Status add(const Step::Item &, const Step &step) {
    Result<AlignedPlace> source = locate(step.reads[0]);
    FUSER_CHECK(source);
    plan.steps.emplace_back(PlannedItem{&step, source->place});
    return {};
  }

  int64_t size(SizeId id) const { return plan.bindings.sizes[id]; }

  const Executable &executable;
  const Program &program;
  const Environment &environment;
  Plan &plan;
  std::vector<Shape> shapes;
  std::vector<PlannedTask> tasks;

  // Of the step at hand. Reusing them spares thousands of allocations.
  std::vector<AlignedPlace> operands;
  Dims symbols, sizes;
};

std::string describeStep(const Program &program, const Step &step,
                         bool withOps) {
  std::string what = "reading a scalar";
  if (const auto *launch = std::get_if<Step::Launch>(&step.action)) {
    what = "the launch of @" + program.segments[launch->segment];
    if (withOps && launch->segment < program.segmentOps.size())
      what += " (" + program.segmentOps[launch->segment] + ")";
  } else if (std::holds_alternative<Step::Matmul>(step.action)) {
    what = "a matrix product";
  } else if (const auto *call = std::get_if<Step::Call>(&step.action)) {
    what = call->suspends ? "fusion.suspend"
                          : "the call to \"" + call->callee + "\"";
  }
  if (step.location.empty())
    return what;
  return what + " at " + step.location;
}

size_t getTraffic(const Layout &layout) {
  return std::min(layout.footprint().size(),
                  layout.elements() * sizeOf(layout.dtype));
}

Result<std::shared_ptr<const Plan>> makePlan(const Executable &executable,
                                             const Plan *previous,
                                             std::span<const Value> entering,
                                             const Limits *limits) {
  static std::atomic<uint64_t> lastId;
  auto plan = std::make_shared<Plan>();
  plan->id = ++lastId;
  if (previous) {
    plan->phase = previous->phase + 1;
    plan->bindings = previous->bindings;
    plan->misalignments = previous->misalignments;
  }
  FUSER_CHECK(Planner(executable, *plan).run(entering, limits));
  count(&Stats::plansMade);
  return plan;
}

} // namespace fuser

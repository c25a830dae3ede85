//===- Executable.cpp - Find the plan for a call, and run it --------------===//

#include "Frame.h"

#include <algorithm>
#include <bit>
#include <map>

namespace fuser {
namespace {

/// Adds all that a plan, or the checks before it, may depend on.
void addToKey(CacheKey &key, const Value &value, bool isSize) {
  if (const auto *tensor = value.getIf<Tensor>()) {
    auto address = reinterpret_cast<uintptr_t>(tensor->data());
    key.add(&tensor->device(), tensor->dtype(),
            address == 0 ? Allocator::alignment
                         : address % Allocator::alignment);
    key.addList(tensor->sizes());
    key.addList(tensor->strides());
  } else if (const auto *integer = value.getIf<int64_t>()) {
    key.add(0, isSize ? *integer : 0);
  } else {
    key.add(value.getIf<double>() ? 1 : value.getIf<bool>() ? 2 : 3);
  }
}

void addToKey(CacheKey &key, const Limits &limits) {
  const Budget &budget = limits.budget;
  key.add(budget.bytes, budget.reorder, budget.recompute, budget.offload,
          limits.granularity, limits.hostBytes);
  key.addList(
      std::bit_cast<std::array<int64_t, sizeof(CostModel) / sizeof(int64_t)>>(
          budget.costs));
}

/// A plan takes about 200 bytes for each slot, so all stay within 100 MB.
size_t getPlanCapacity(const Program &program) {
  constexpr size_t keptSlots = 500'000, fewest = 16;
  return std::clamp(keptSlots / (program.slots.size() + 1), fewest,
                    Executable::planCapacity);
}

/// Calls to functions end the runs of launches, and each run may have a few
/// sets of shapes and addresses.
size_t getReplayCapacity(const Program &program) {
  constexpr size_t perRun = 16;
  size_t runs = 1;
  for (const Phase &phase : program.phases)
    runs += std::ranges::count_if(phase.steps, [](const Step &step) {
      return std::holds_alternative<Step::Call>(step.action);
    });
  return runs * perRun;
}

std::vector<const Step *> findLastReaders(const Program &program) {
  std::vector<const Step *> readers(program.arguments.size());
  auto set = [&](SlotId slot, const Step *step) {
    if (SlotId root = program.slots[slot].root;
        root < readers.size() && program.slots[slot].isBuffer)
      readers[root] = program.arguments[root].written ? nullptr : step;
  };
  for (const Phase &phase : program.phases)
    for (const Step &step : phase.steps)
      for (SlotId slot : step.reads)
        set(slot, &step);
  for (SlotId slot : program.results)
    set(slot, nullptr);
  return readers;
}

} // namespace

Executable::Executable(Program program, Environment environment)
    : program(std::move(program)), environment(std::move(environment)),
      lastReaders(findLastReaders(this->program)),
      plans(getPlanCapacity(this->program)),
      replays(getReplayCapacity(this->program)),
      variants(this->program.segments.size()) {
  std::map<std::tuple<DType, const std::vector<SizeId> &,
                      const std::vector<SizeId> &>,
           uint32_t>
      numbers;
  for (const Slot &slot : this->program.slots)
    shapeNumbers.push_back(
        numbers
            .try_emplace({slot.dtype, slot.sizes, slot.strides}, numbers.size())
            .first->second);
  numShapes = numbers.size();
  for (size_t i = 0; i < this->environment.variants.size(); ++i)
    variants[i].known = std::move(this->environment.variants[i]);
}

Executable::~Executable() = default;

Result<std::unique_ptr<Executable>>
Executable::create(Program program, Environment environment) {
  bool suspends = false;
  for (const Phase &phase : program.phases) {
    for (const Step &step : phase.steps) {
      const auto *call = std::get_if<Step::Call>(&step.action);
      if (call && call->suspends)
        suspends = true;
      else if (call && !environment.externals[call->callee])
        return makeError(ErrorKind::InvalidProgram, "@", program.name,
                         " calls \"", call->callee,
                         "\", but no function of that name is registered");
    }
  }
  std::unique_ptr<Executable> executable(
      new Executable(std::move(program), std::move(environment)));
  executable->hasSuspend = suspends;
  return executable;
}

const PhaseFlow &Executable::getFlow(size_t phase) const {
  std::call_once(flowCreation, [&] { flows = findFlows(program); });
  return flows[phase];
}

static bool fits(const Variant &variant, std::span<const int64_t> symbols,
                 Dims &sizes) {
  sizes.clear();
  return variant.sizes.evaluate(symbols, sizes) &&
         std::ranges::all_of(variant.guards, [&](const SizeRange &guard) {
           return guard.holds(sizes);
         });
}

const LoadedVariant *Executable::findKnown(size_t segment,
                                           std::span<const int64_t> symbols,
                                           Dims &sizes) const {
  auto &[mutex, known] = variants[segment];
  std::scoped_lock lock(mutex);
  auto found = std::ranges::find_if(known, [&](const auto &loaded) {
    return fits(loaded->variant, symbols, sizes);
  });
  return found == known.end() ? nullptr : found->get();
}

Status Executable::addVariant(size_t segment, const Dims &symbols) const {
  if (!environment.findVariant)
    return makeError(ErrorKind::InvalidArgument, "no variant of @",
                     program.segments[segment], " takes ", toString(symbols));
  auto fresh = environment.findVariant(segment, symbols);
  FUSER_CHECK(fresh);
  Dims sizes;
  FUSER_CHECK((*fresh)->variant.sizes.evaluate(symbols, sizes));
  if (!fits((*fresh)->variant, symbols, sizes))
    return makeError(ErrorKind::Internal, "the variant of @",
                     program.segments[segment], " made for ", toString(symbols),
                     " is not valid there");
  auto &[mutex, known] = variants[segment];
  std::scoped_lock lock(mutex);
  if (!std::ranges::contains(known, *fresh))
    known.push_back(std::move(*fresh));
  return {};
}

Result<std::shared_ptr<const Plan>>
Executable::getPlan(const Plan *previous, std::span<const Value> entering,
                    const Limits *limits) const {
  size_t phase = previous ? previous->phase + 1 : 0;
  size_t ports = portsOf(program, phase).size();
  CacheKey key;
  key.add(previous ? previous->id : 0, limits != nullptr);
  if (limits)
    addToKey(key, *limits);
  for (size_t i = 0; i < entering.size(); ++i)
    addToKey(key, entering[i],
             i < ports && program.slots[slotOfPort(program, phase, i)].bits);
  return plans.get(key,
                   [&] { return makePlan(*this, previous, entering, limits); });
}

Result<Values> Executable::run(Values &arguments, const CallOptions &options,
                               std::shared_ptr<const void> owner) const {
  if (hasSuspend)
    return runWithTickets(*this, arguments, options, std::move(owner));
  Frame frame(*this, options);
  FUSER_CHECK(frame.start(arguments));
  return frame.proceed();
}

Result<MemoryNeeds> Executable::findNeeds(std::span<const Value> arguments,
                                          const CallOptions &options) const {
  Limits limits(options.budget.value_or(Budget{SIZE_MAX}),
                options.contextOn(*environment.device));
  Result<std::shared_ptr<const Plan>> plan =
      getPlan(nullptr, arguments, &limits);
  FUSER_CHECK(plan);
  return (*plan)->needs;
}

} // namespace fuser

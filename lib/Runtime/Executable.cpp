//===- Executable.cpp - Run a program -------------------------------------===//
//
// A call finds the plan for its arguments, and walks the plan's steps with a
// frame that holds one word for each slot: an address, or a scalar's bits. The
// frame owns what the call has allocated, so leaving early frees all of it.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include "fuser/Runtime/Stats.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace fuser {
namespace {

uint64_t toWord(const void *address) {
  return reinterpret_cast<uintptr_t>(address);
}

/// The word of a value that has passed its port's check.
uint64_t toWord(const Value &value, const Slot &slot) {
  if (slot.isBuffer)
    return toWord(value.tensor().data());
  if (slot.bits)
    return 0;
  if (slot.dtype == DType::Bool)
    return value.get<bool>();
  if (slot.dtype == DType::I64)
    return value.get<int64_t>();
  const auto *integer = value.getIf<int64_t>();
  return std::bit_cast<uint64_t>(integer ? static_cast<double>(*integer)
                                         : value.get<double>());
}

size_t bytesOf(const Layout &layout) {
  auto [begin, end] = layout.footprint();
  return end - begin;
}

/// Adds all that a plan, or the checks before it, may depend on.
void addToKey(CacheKey &key, const Value &value, bool isSize) {
  if (const auto *tensor = value.getIf<Tensor>()) {
    uint64_t address = toWord(tensor->data());
    key.add(toWord(&tensor->device()), tensor->dtype(),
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

/// Whether the program may treat a function's result as its own allocation.
bool canAdopt(const Tensor &tensor, const Layout &expected) {
  if (expected.elements() == 0)
    return true;
  uint64_t lowest = toWord(tensor.data()) + expected.footprint().begin;
  return tensor.storage().use_count() == 1 &&
         placesAlike(tensor.layout(), expected) &&
         lowest % Allocator::alignment == 0;
}

Result<Values> callOut(const ExternalFunction &function,
                       const Values &arguments, const CallContext &context) {
  try {
    return function(arguments, context);
  } catch (const Exception &exception) {
    return Error{exception.kind(), exception.what()};
  } catch (const std::exception &exception) {
    return Error{ErrorKind::InvalidArgument, exception.what()};
  }
}

} // namespace

/// The state of one call.
class Executable::Frame {
public:
  Frame(const Executable &executable, std::span<Value> arguments,
        const CallContext &context)
      : executable(executable), program(executable.program),
        arguments(arguments), context(context),
        cells(program.slots.size(), &memory) {}

  ~Frame() {
    count(&Stats::launches, launches);
    countPeakBytes(peakBytes);
  }

  Result<Values> run(std::shared_ptr<const Plan> first) {
    for (size_t i = 0; i < arguments.size(); ++i)
      cells[i].word = toWord(arguments[i], program.slots[i]);
    hold(first->donatedBytes);

    next = std::move(first);
    while (next) {
      plan = std::move(next);
      for (const PlannedStep &step : plan->steps)
        FUSER_CHECK(std::visit(
            [&](const auto &planned) { return execute(planned); }, step));
    }

    Values results = valuesAt(plan->results);
    // An argument comes back as it came, even in the strides of axes of size 1.
    for (size_t i = 0; i < results.size(); ++i)
      if (SlotId slot = program.results[i];
          slot < arguments.size() && program.slots[slot].isBuffer)
        results[i] = arguments[slot];
    return results;
  }

private:
  struct Cell {
    uint64_t word = 0;
    /// Unset for an argument, which its value keeps alive.
    std::shared_ptr<Storage> storage;
    size_t bytes = 0;
  };

  void hold(size_t bytes) {
    liveBytes += bytes;
    peakBytes = std::max(peakBytes, liveBytes);
  }

  Result<Allocation> allocate(size_t bytes) {
    Result<Allocation> block =
        Allocation::make(context.allocator, bytes, context.stream);
    if (block)
      hold(bytes);
    return block;
  }

  std::byte *address(SlotId root, int64_t offset) const {
    return std::bit_cast<std::byte *>(cells[root].word + offset);
  }

  Tensor tensorAt(const Place &place) const {
    return {context.device, address(place.root, place.offset), place.layout,
            place.root < arguments.size()
                ? arguments[place.root].tensor().storage()
                : cells[place.root].storage};
  }

  Values valuesAt(const std::vector<Place> &places) const {
    Values values;
    values.reserve(places.size());
    for (const Place &place : places) {
      uint64_t word = cells[place.root].word + place.offset;
      DType dtype = program.slots[place.root].dtype;
      if (place.layout)
        values.emplace_back(tensorAt(place));
      else if (dtype == DType::Bool)
        values.emplace_back(word != 0);
      else if (dtype == DType::I64)
        values.emplace_back(word);
      else
        values.emplace_back(std::bit_cast<double>(word));
    }
    return values;
  }

  Status copy(const Tensor &target, const Tensor &source) const {
    return executable.environment.copy(target, source, context);
  }

  Status execute(const PlannedAlloc &alloc) {
    size_t bytes = alloc.footprint.end - alloc.footprint.begin;
    Result<Allocation> block = allocate(bytes);
    FUSER_CHECK(block);
    cells[alloc.slot] = {toWord(block->data) - alloc.footprint.begin,
                         std::move(block->storage), bytes};
    return {};
  }

  Status execute(const PlannedDealloc &dealloc) {
    if (dealloc.slot < arguments.size())
      liveBytes -=
          bytesOf(std::exchange(arguments[dealloc.slot], {}).tensor().layout());
    else
      liveBytes -= std::exchange(cells[dealloc.slot], {}).bytes;
    return {};
  }

  Status execute(const PlannedLaunch &launch) {
    auto patch = [&](size_t position, const std::byte *word) {
      std::memcpy(&parameters[position], static_cast<void *>(&word),
                  sizeof(word));
    };
    parameters.assign(launch.parameters.begin(), launch.parameters.end());
    for (auto [position, root, offset] : launch.patches)
      patch(position, address(root, offset));
    std::vector<MemoryRange> accessible;
    accessible.reserve(launch.accesses.size());
    for (auto [root, bytes, writable] : launch.accesses)
      accessible.push_back(
          {address(root, bytes.begin), address(root, bytes.end), writable});

    Result<Allocation> workspace = allocate(launch.workspaceBytes);
    FUSER_CHECK(workspace);
    if (launch.workspacePosition) {
      patch(*launch.workspacePosition, workspace->data);
      if (context.device.info().checksAccesses)
        accessible.push_back(
            {workspace->data, workspace->data + launch.workspaceBytes, true});
    }
    liveBytes -= launch.workspaceBytes;
    ++launches;
    return launch.kernel->launch({launch.blocks, launch.threads, parameters,
                                  accessible, context.stream});
  }

  /// The tensor that a product uses for an operand.
  Result<Tensor> stage(const PlannedMatmul::Operand &operand, bool isRead) {
    Tensor given = tensorAt(operand.place);
    if (!operand.staged)
      return given;
    Result<Allocation> block = allocate(bytesOf(*operand.staged));
    FUSER_CHECK(block);
    Tensor staged(context.device, block->data, operand.staged, block->storage);
    if (isRead)
      FUSER_CHECK(copy(staged, given));
    return staged;
  }

  Status execute(const PlannedMatmul &matmul) {
    size_t liveBefore = liveBytes;
    Result<Tensor> lhs = stage(matmul.lhs, true);
    FUSER_CHECK(lhs);
    Result<Tensor> rhs = stage(matmul.rhs, true);
    FUSER_CHECK(rhs);
    std::optional<Tensor> bias;
    if (matmul.bias) {
      Result<Tensor> staged = stage(*matmul.bias, true);
      FUSER_CHECK(staged);
      bias = std::move(*staged);
    }
    Result<Tensor> result = stage(matmul.result, false);
    FUSER_CHECK(result);
    Result<Allocation> workspace = allocate(matmul.product->workspaceBytes());
    FUSER_CHECK(workspace);
    liveBytes = liveBefore;

    count(&Stats::matmuls);
    FUSER_CHECK(matmul.product->run({lhs->data(), rhs->data(),
                                     bias ? bias->data() : nullptr,
                                     result->data(), workspace->data},
                                    context.stream));
    if (matmul.result.staged)
      return copy(tensorAt(matmul.result.place), *result);
    return {};
  }

  /// Takes one result of an external function into its slot.
  Status receive(const Value &value, const Place &place) {
    Cell &cell = cells[place.root];
    if (!place.layout) {
      cell.word = toWord(value, program.slots[place.root]);
      return {};
    }
    const Tensor &tensor = value.tensor();
    if (canAdopt(tensor, *place.layout)) {
      cell = {toWord(tensor.data()), tensor.storage(), bytesOf(*place.layout)};
      hold(cell.bytes);
      return {};
    }
    FUSER_CHECK(execute(PlannedAlloc{place.root, place.layout->footprint()}));
    return copy(tensorAt(place), tensor);
  }

  Status execute(const PlannedCall &planned) {
    const auto &call = std::get<Step::Call>(planned.step->action);
    count(&Stats::externalCalls);
    Result<Values> results =
        callOut(*planned.function, valuesAt(planned.arguments), context);
    if (!results)
      return makeError(results.error().kind, "in the call to \"", call.callee,
                       "\": ", results.error().message);
    FUSER_CHECK(checkValues(call.results, *results, context.device,
                            "results from \"" + call.callee + "\""));

    if (call.bindsSymbols) {
      auto found = executable.getPlan(plan.get(), *results);
      FUSER_CHECK(found);
      next = std::move(*found);
    }
    const std::vector<Place> &places = next ? next->entering : planned.results;
    for (size_t i = 0; i < places.size(); ++i) {
      FUSER_CHECK(checkSizes(program, call.results[i],
                             program.slots[places[i].root], (*results)[i],
                             (next ? next : plan)->bindings));
      FUSER_CHECK(receive((*results)[i], places[i]));
    }
    return {};
  }

  Status execute(const PlannedItem &item) {
    const auto &[root, offset, layout] = item.source;
    std::array<std::byte, sizeof(uint64_t)> element{};
    FUSER_CHECK(context.device.copyToHost(element.data(), address(root, offset),
                                          sizeOf(layout->dtype),
                                          context.stream));
    FUSER_CHECK(context.device.takeIndexError());
    // A double would round the largest integers.
    if (layout->dtype != DType::I64)
      storeElement(isFloat(layout->dtype) ? DType::F64 : DType::I64,
                   loadElement(layout->dtype, element.data()), element.data());
    cells[item.slot].word = std::bit_cast<uint64_t>(element);
    return {};
  }

  const Executable &executable;
  const Program &program;
  std::span<Value> arguments;
  CallContext context;
  /// A call that binds symbols sets `next`.
  std::shared_ptr<const Plan> plan, next;

  InlineMemory<4096> memory;
  std::pmr::vector<Cell> cells;
  std::pmr::vector<std::byte> parameters{&memory};
  size_t liveBytes = 0, peakBytes = 0, launches = 0;
};

Executable::Executable(Program program, Environment environment)
    : program(std::move(program)), environment(std::move(environment)),
      variants(this->program.segments.size()) {}

Result<std::unique_ptr<Executable>>
Executable::create(Program program, Environment environment) {
  for (const Phase &phase : program.phases) {
    for (const Step &step : phase.steps) {
      const auto *call = std::get_if<Step::Call>(&step.action);
      if (call && !environment.externals[call->callee])
        return makeError(ErrorKind::InvalidProgram, "@", program.name,
                         " calls \"", call->callee,
                         "\", but no function of that name is registered");
    }
  }
  return std::unique_ptr<Executable>(
      new Executable(std::move(program), std::move(environment)));
}

Result<std::shared_ptr<const Plan>>
Executable::getPlan(const Plan *previous,
                    std::span<const Value> entering) const {
  size_t phase = previous ? previous->phase + 1 : 0;
  size_t ports = portsOf(program, phase).size();
  CacheKey key;
  key.add(previous ? previous->id : 0);
  for (size_t i = 0; i < entering.size(); ++i)
    addToKey(key, entering[i],
             i < ports && program.slots[slotOfPort(program, phase, i)].bits);
  return plans.get(key, [&] { return makePlan(*this, previous, entering); });
}

Result<Values> Executable::run(std::span<Value> arguments, Allocator &allocator,
                               Stream stream) const {
  FUSER_CHECK(environment.device->takeIndexError());
  Result<std::shared_ptr<const Plan>> plan = getPlan(nullptr, arguments);
  FUSER_CHECK(plan);
  return Frame(*this, arguments, {*environment.device, allocator, stream})
      .run(std::move(*plan));
}

} // namespace fuser

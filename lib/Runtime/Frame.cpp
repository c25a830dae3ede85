//===- Frame.cpp - Run the steps of a plan --------------------------------===//

#include "Frame.h"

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

Result<Values> callOut(const ExternalFunction &function,
                       std::span<const Value> arguments,
                       const CallContext &context) {
  try {
    return function(arguments, context);
  } catch (const Exception &exception) {
    return Error{exception.kind(), exception.what()};
  } catch (const std::exception &exception) {
    return Error{ErrorKind::InvalidArgument, exception.what()};
  }
}

} // namespace

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

Frame::Frame(const Executable &executable, const CallOptions &options)
    : executable(executable), program(executable.program),
      context(options.contextOn(*executable.environment.device)),
      budget(options.budget), observer(Observer::create(program, context)),
      mayReplay(options.replay && !budget &&
                !(observer && observer->isRecording())),
      cells(program.slots.size(), &memory) {}

Frame::~Frame() {
  // A call that ends early may have copies in flight, whose memory goes next.
  // This fails only on a device that is lost, and so copies no more.
  if (current.host)
    (void)current.host->link().drain();
}

Result<Frame::Stage> Frame::prepare(std::span<const Value> entering) const {
  const Plan *previous = current.plan.get();
  if (!budget) {
    auto plan = executable.getPlan(previous, entering, nullptr);
    FUSER_CHECK(plan);
    return Stage{std::move(*plan)};
  }

  Limits limits(*budget, context);
  auto plan = executable.getPlan(previous, entering, &limits);
  FUSER_CHECK(plan);
  // Other calls may hold a part of the pool.
  if ((*plan)->needs.hostBytes != 0) {
    limits.hostBytes -= limits.pool.usedBytes();
    if ((*plan)->needs.hostBytes > limits.hostBytes)
      plan = executable.getPlan(previous, entering, &limits);
    FUSER_CHECK(plan);
  }
  if ((*plan)->needs.hostBytes == 0)
    return Stage{std::move(*plan)};
  auto host = limits.pool.lease((*plan)->needs.hostBytes);
  FUSER_CHECK(host);
  return Stage{std::move(*plan), std::move(*host)};
}

void Frame::enter(Stage stage) {
  current = std::move(stage);
  nextStep = 0;
  const Plan &plan = *current.plan;
  bool replays =
      mayReplay &&
      plan.launches.size() + plan.matmuls.size() >= Queue::shortestRun &&
      plan.hasRun.exchange(true);
  queue.start(plan.id, replays ? &executable.replays : nullptr);
}

Status Frame::start(Values &values) {
  FUSER_CHECK(context.device.takeIndexError());
  Result<Stage> first = prepare(values);
  FUSER_CHECK(first);
  enter(std::move(*first));

  argumentList = &values;
  arguments = values;
  for (size_t i = 0; i < values.size(); ++i) {
    cells[i].word = toWord(values[i], program.slots[i]);
    if (!program.arguments[i].donated)
      continue;
    Value donated = std::exchange(values[i], {});
    cells[i].storage = donated.tensor().storage();
    cells[i].bytes = donated.tensor().layout().footprint().size();
    hold(cells[i].bytes);
  }
  return {};
}

Result<Values> Frame::proceed() {
  Result<Values> results = runSteps();
  count(&Stats::launches, std::exchange(launches, 0));
  countPeakBytes(peakBytes);
  return results;
}

Result<Values> Frame::runSteps() {
  while (true) {
    const Plan &plan = *current.plan;
    cells.resize(program.slots.size() + plan.spareSlots);
    while (nextStep < plan.steps.size()) {
      const PlannedStep &step = plan.steps[nextStep++];
      auto run = [&] {
        return std::visit([&](const auto &planned) { return execute(planned); },
                          step);
      };
      FUSER_CHECK(observer ? observer->observe(plan, step, run, liveBytes)
                           : run());
      if (suspension) {
        std::span<Value> values = valuesAt(suspension->arguments);
        return Values(std::move_iterator(values.begin()),
                      std::move_iterator(values.end()));
      }
    }
    FUSER_CHECK(queue.flush());
    count(&Stats::recomputed, plan.recomputed);
    // The stream has waited for each copy by now.
    current.host.reset();
    if (!next.plan)
      return takeResults();
    enter(std::exchange(next, {}));
  }
}

Values Frame::takeResults() {
  std::span<Value> results = valuesAt(current.plan->results);
  // An argument comes back as it came, even in the strides of axes of size 1.
  for (size_t i = 0; i < results.size(); ++i)
    if (SlotId slot = program.results[i];
        slot < arguments.size() && arguments[slot].getIf<Tensor>())
      results[i] = arguments[slot];
  argumentList->assign(std::move_iterator(results.begin()),
                       std::move_iterator(results.end()));
  return std::move(*argumentList);
}

const Step::Call *Frame::getSuspension() const {
  return suspension ? &std::get<Step::Call>(suspension->step->action) : nullptr;
}

Status Frame::accept(const Values &values) {
  FUSER_CHECK(context.device.takeIndexError());
  return checkResults(*suspension, values);
}

Result<Values> Frame::resume(Values values) {
  FUSER_CHECK(receive(*suspension, values));
  values.clear();
  suspension = nullptr;
  return proceed();
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

size_t Frame::getHeldBytes() const {
  size_t total = 0;
  for (const Cell &cell : cells)
    total += roundUp(cell.bytes, context.allocator.granularity());
  return total;
}

void Frame::hold(size_t bytes) {
  liveBytes += bytes;
  peakBytes = std::max(peakBytes, liveBytes);
}

Result<Allocation>
Frame::allocate(size_t bytes, const std::shared_ptr<const Layout> &layout) {
  FUSER_CHECK(queue.reserve(bytes));
  return layout && bytes != 0
             ? context.allocator.allocateTensor(layout, context.stream)
             : Allocation::make(context.allocator, bytes, context.stream);
}

Result<Allocation> Frame::allocate(const Workspace &workspace) {
  if (workspace.bytes == 0)
    return Allocation{};
  peakBytes = std::max(peakBytes, liveBytes + workspace.bytes);
  if (workspace.arenaOffset)
    return Allocation{arena.data + *workspace.arenaOffset};
  return allocate(workspace.bytes);
}

std::byte *Frame::address(SlotId root, int64_t offset) const {
  return std::bit_cast<std::byte *>(cells[root].word + offset);
}

Tensor Frame::tensorAt(const Place &place) const {
  const Tensor *argument = place.root < arguments.size()
                               ? arguments[place.root].getIf<Tensor>()
                               : nullptr;
  return {context.device, address(place.root, place.offset), place.layout,
          argument ? argument->storage() : cells[place.root].storage};
}

std::span<Value> Frame::valuesAt(const std::vector<Place> &places) {
  handedOut.clear();
  handedOut.reserve(places.size());
  for (const Place &place : places) {
    uint64_t word = cells[place.root].word + place.offset;
    DType dtype = program.slots[place.root].dtype;
    if (place.layout)
      handedOut.emplace_back(tensorAt(place));
    else if (dtype == DType::Bool)
      handedOut.emplace_back(word != 0);
    else if (dtype == DType::I64)
      handedOut.emplace_back(word);
    else
      handedOut.emplace_back(std::bit_cast<double>(word));
  }
  return handedOut;
}

Status Frame::copy(const Tensor &target, const Tensor &source) {
  FUSER_CHECK(queue.flush());
  return executable.environment.copy(target, source, context);
}

Status Frame::execute(const PlannedAlloc &alloc) {
  size_t bytes = alloc.footprint.size();
  Result<Allocation> block = alloc.arenaOffset
                                 ? Allocation{arena.data + *alloc.arenaOffset}
                                 : allocate(bytes, alloc.layout);
  FUSER_CHECK(block);
  hold(bytes);
  cells[alloc.slot] = {toWord(block->data) - alloc.footprint.begin,
                       std::move(block->storage), bytes};
  return {};
}

Status Frame::execute(const PlannedArena &planned) {
  queue.release(std::move(arena.storage));
  if (!planned.layout)
    return {};
  Result<Allocation> block = allocate(planned.layout->sizes[0], planned.layout);
  FUSER_CHECK(block);
  arena = std::move(*block);
  return {};
}

Status Frame::execute(const PlannedDealloc &dealloc) {
  Cell freed = std::exchange(cells[dealloc.slot], {});
  liveBytes -= freed.bytes;
  queue.release(std::move(freed.storage));
  return {};
}

Status Frame::execute(const PlannedRelease &release) {
  Value argument = std::exchange(arguments[release.argument], {});
  if (const auto *tensor = argument.getIf<Tensor>())
    queue.release(tensor->storage());
  return {};
}

Status Frame::execute(const PlannedCopy &planned) {
  auto [slot, direction, footprint, hostOffset] = planned;
  auto end = current.host->copy(
      direction, hostOffset, {address(slot, footprint.begin), footprint.size()},
      context.stream);
  FUSER_CHECK(end);
  cells[slot].copy = std::move(*end);
  count(direction == Direction::ToHost ? &Stats::offloadedBytes
                                       : &Stats::reloadedBytes,
        footprint.size());
  return {};
}

Status Frame::execute(const PlannedAwait &await) {
  if (std::unique_ptr<Event> end = std::move(cells[await.slot].copy))
    return current.host->link().wait(context.stream, *end);
  return {};
}

Status Frame::execute(const PlannedSwap &swap) {
  std::swap(cells[swap.slot], cells[swap.spare]);
  return {};
}

//===----------------------------------------------------------------------===//
// Work on the device
//===----------------------------------------------------------------------===//

Status Frame::execute(const PlannedLaunch &launch) {
  auto patch = [&](size_t position, const std::byte *word) {
    std::memcpy(&parameters[position], static_cast<void *>(&word),
                sizeof(word));
  };
  parameters.assign(launch.parameters.data(),
                    launch.parameters.data() + launch.parameters.size());
  for (auto [position, root, offset, isWritten] : launch.patches)
    patch(position, address(root, offset));
  std::vector<MemoryRange> accessible;
  accessible.reserve(launch.accesses.size());
  for (auto [root, bytes, writable] : launch.accesses)
    accessible.push_back(
        {address(root, bytes.begin), address(root, bytes.end), writable});

  Result<Allocation> workspace = allocate(launch.workspace);
  FUSER_CHECK(workspace);
  if (launch.workspacePosition) {
    patch(*launch.workspacePosition, workspace->data);
    if (context.device.info().checksAccesses)
      accessible.push_back(
          {workspace->data, workspace->data + launch.workspace.bytes, true});
  }
  for (uint32_t pass = 0; pass < launch.passes.size(); ++pass) {
    if (launch.passes[pass] == 0)
      continue;
    if (launch.passPosition)
      std::memcpy(&parameters[*launch.passPosition], &pass, sizeof(pass));
    ++launches;
    FUSER_CHECK(queue.add(*launch.kernel,
                          {launch.passes[pass], launch.threads, parameters,
                           accessible, context.stream, launch.sharedBytes,
                           pass == 0 ? launch.cluster : 1}));
  }
  queue.release(std::move(workspace->storage));
  return {};
}

Result<Allocation> Frame::stage(const PlannedMatmul::Operand &operand,
                                bool isRead) {
  if (!operand.staged)
    return Allocation{address(operand.place.root, operand.place.offset)};
  size_t bytes = operand.staged->footprint().size();
  Result<Allocation> block = allocate(bytes);
  FUSER_CHECK(block);
  hold(bytes);
  if (isRead)
    FUSER_CHECK(copy({context.device, block->data, operand.staged},
                     tensorAt(operand.place)));
  return block;
}

Status Frame::execute(const PlannedMatmul &matmul) {
  size_t liveBefore = liveBytes;
  Result<Allocation> lhs = stage(matmul.lhs, true);
  FUSER_CHECK(lhs);
  Result<Allocation> rhs = stage(matmul.rhs, true);
  FUSER_CHECK(rhs);
  Result<Allocation> bias =
      matmul.bias ? stage(*matmul.bias, true) : Allocation{};
  FUSER_CHECK(bias);
  Result<Allocation> result = stage(matmul.result, false);
  FUSER_CHECK(result);
  Result<Allocation> workspace = allocate(matmul.workspace);
  FUSER_CHECK(workspace);
  liveBytes = liveBefore;

  count(&Stats::matmuls);
  FUSER_CHECK(queue.add(*matmul.product, {lhs->data, rhs->data, bias->data,
                                          result->data, workspace->data}));
  if (matmul.result.staged)
    FUSER_CHECK(copy(tensorAt(matmul.result.place),
                     {context.device, result->data, matmul.result.staged}));
  for (Allocation *block : {&*lhs, &*rhs, &*bias, &*workspace})
    queue.release(std::move(block->storage));
  return {};
}

Status Frame::execute(const PlannedItem &item) {
  const auto &[root, offset, layout] = item.source;
  std::array<std::byte, sizeof(uint64_t)> element{};
  FUSER_CHECK(queue.flush());
  FUSER_CHECK(context.device.copyToHost(element.data(), address(root, offset),
                                        sizeOf(layout->dtype), context.stream));
  FUSER_CHECK(context.device.takeIndexError());
  // A double would round the largest integers.
  if (layout->dtype != DType::I64)
    storeElement(isFloat(layout->dtype) ? DType::F64 : DType::I64,
                 loadElement(layout->dtype, element.data()), element.data());
  cells[item.step->writes[0]].word = std::bit_cast<uint64_t>(element);
  return {};
}

//===----------------------------------------------------------------------===//
// Values from outside
//===----------------------------------------------------------------------===//

Status Frame::execute(const PlannedCall &planned) {
  const auto &call = std::get<Step::Call>(planned.step->action);
  FUSER_CHECK(queue.flush());
  if (call.suspends) {
    suspension = &planned;
    return {};
  }
  count(&Stats::externalCalls);
  Result<Values> results =
      callOut(*planned.function, valuesAt(planned.arguments), context);
  handedOut.clear();
  if (!results)
    return makeError(results.error().kind, "in the call to \"", call.callee,
                     "\": ", results.error().message);
  FUSER_CHECK(checkResults(planned, *results));
  return receive(planned, *results);
}

Status Frame::checkResults(const PlannedCall &planned, const Values &results) {
  const auto &call = std::get<Step::Call>(planned.step->action);
  FUSER_CHECK(checkValues(call.results, results, context.device, [&] {
    return call.suspends ? "values to resume @" + program.name
                         : "results from \"" + call.callee + "\"";
  }));
  if (call.bindsSymbols) {
    // The stream has waited for each copy by now. Binding checks the sizes too.
    current.host.reset();
    Result<Stage> following = prepare(results);
    FUSER_CHECK(following);
    next = std::move(*following);
    return {};
  }
  for (size_t i = 0; i < results.size(); ++i)
    FUSER_CHECK(checkSizes(program, call.results[i],
                           program.slots[planned.results[i].root], results[i],
                           current.plan->bindings));
  return {};
}

/// The program may write over a function's result, so nothing else may own it.
/// It only reads what resumes it, which must then not change with an argument.
bool Frame::canAdopt(const Tensor &tensor, const Layout &expected) const {
  if (expected.elements() == 0)
    return true;
  uint64_t lowest = toWord(tensor.data()) + expected.footprint().begin;
  if (!placesAlike(tensor.layout(), expected) ||
      lowest % Allocator::alignment != 0)
    return false;
  if (!suspension)
    return tensor.storage().use_count() == 1;
  for (size_t i = 0; i < arguments.size(); ++i)
    if (const auto *argument = arguments[i].getIf<Tensor>();
        argument && program.arguments[i].written &&
        mayOverlap(*argument, tensor))
      return false;
  return true;
}

Status Frame::receive(const PlannedCall &planned, const Values &results) {
  const std::vector<Place> &places =
      next.plan ? next.plan->entering : planned.results;
  for (size_t i = 0; i < places.size(); ++i) {
    const auto &[root, offset, layout] = places[i];
    if (!layout) {
      cells[root].word = toWord(results[i], program.slots[root]);
    } else if (const Tensor &tensor = results[i].tensor();
               canAdopt(tensor, *layout)) {
      cells[root] = {toWord(tensor.data()), tensor.storage(),
                     layout->footprint().size()};
      hold(cells[root].bytes);
    } else {
      FUSER_CHECK(execute(PlannedAlloc{root, layout->footprint(), layout}));
      FUSER_CHECK(copy(tensorAt(places[i]), tensor));
    }
  }
  return {};
}

} // namespace fuser

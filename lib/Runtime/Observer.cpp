//===- Observer.cpp - Shows a call's steps to tools -----------------------===//

#include "Observer.h"

#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

namespace fuser {

struct Recording {
  explicit Recording(bool isTimed) : isTimed(isTimed) {}

  const bool isTimed;
  std::mutex mutex;
  Trace trace;
};

namespace {

using StepKind = TracedStep::Kind;

/// The recordings that are open. Calls go to the latest.
struct OpenRecordings {
  std::atomic<bool> hasAny = false;
  std::mutex mutex;
  std::vector<std::shared_ptr<Recording>> all;
} openRecordings;

/// Nsight Systems and Nsight Compute both attach through this variable.
const bool hasProfiler = std::getenv("NVTX_INJECTION64_PATH") != nullptr;

class RecordingScope {
public:
  explicit RecordingScope(std::shared_ptr<Recording> opened)
      : recording(std::move(opened)) {
    std::scoped_lock lock(openRecordings.mutex);
    openRecordings.all.push_back(recording);
    openRecordings.hasAny = true;
  }
  ~RecordingScope() {
    std::scoped_lock lock(openRecordings.mutex);
    std::erase(openRecordings.all, recording);
    openRecordings.hasAny = !openRecordings.all.empty();
  }

private:
  std::shared_ptr<Recording> recording;
};

std::string describeGrid(const PlannedLaunch &launch) {
  std::ostringstream text;
  const char *separator = "";
  for (uint32_t blocks : launch.passes)
    if (blocks != 0)
      text << std::exchange(separator, " and then ") << blocks;
  text << " blocks of " << launch.threads << " threads";
  if (launch.cluster > 1)
    text << ", in clusters of " << launch.cluster;
  if (launch.sharedBytes != 0)
    text << ", with " << describeBytes(launch.sharedBytes) << " shared";
  if (launch.steps.size() > 1)
    text << ", for " << launch.steps.size() << " updates";
  return std::move(text).str();
}

} // namespace

Trace Trace::record(const std::function<void()> &work, bool isTimed) {
  auto recording = std::make_shared<Recording>(isTimed);
  RecordingScope scope(recording);
  work();
  std::scoped_lock lock(recording->mutex);
  return recording->trace;
}

std::unique_ptr<Observer> Observer::create(const Program &program,
                                           const CallContext &context) {
  if (!hasProfiler && !openRecordings.hasAny)
    return nullptr;
  std::scoped_lock lock(openRecordings.mutex);
  return std::make_unique<Observer>(
      program, context,
      openRecordings.all.empty() ? nullptr : openRecordings.all.back());
}

Observer::Observer(const Program &program, const CallContext &context,
                   std::shared_ptr<Recording> opened)
    : program(program), context(context), recording(std::move(opened)) {
  if (!recording)
    return;
  std::scoped_lock lock(recording->mutex);
  Trace &trace = recording->trace;
  call = trace.calls.size();
  trace.calls.push_back(program.name);
  if (!trace.device)
    trace.device = &context.device;
}

void Observer::addOperands(const Plan &plan, const Step &step,
                           TracedStep &traced) {
  auto makeOperand = [&](SlotId id) {
    const Slot &slot = program.slots[id];
    TracedStep::Operand operand;
    if (auto writer = writers.find(slot.root); writer != writers.end())
      operand.source = writer->second;
    if (slot.isBuffer) {
      operand.layout = evaluateLayout(slot, plan.bindings);
      traced.bytes += getTraffic(*operand.layout);
    }
    return operand;
  };
  for (SlotId id : step.reads)
    traced.reads.push_back(makeOperand(id));
  const auto *called = std::get_if<Step::Call>(&step.action);
  for (SlotId id : step.writes) {
    written.push_back(program.slots[id].root);
    // Only the next phase knows the sizes that this step binds.
    if (!called || !called->bindsSymbols)
      traced.writes.push_back({makeOperand(id).layout});
  }
}

std::optional<TracedStep> Observer::describe(const Plan &plan,
                                             const PlannedStep &planned) {
  written.clear();
  if (const auto *copy = std::get_if<PlannedCopy>(&planned)) {
    bool isOut = copy->direction == Direction::ToHost;
    TracedStep traced{isOut ? StepKind::Offload : StepKind::Reload, call,
                      isOut ? "a copy to the host" : "a copy from the host"};
    addOperands(plan, {.reads = {copy->slot}}, traced);
    return traced;
  }

  TracedStep traced{StepKind::Kernel, call};
  std::span<const Step *const> steps;
  if (const auto *launch = getIf<PlannedLaunch>(planned)) {
    steps = {launch->steps.data(), launch->steps.size()};
    traced.notes = {describeGrid(*launch)};
    for (const std::string &cut : std::get<Step::Launch>(steps[0]->action).cuts)
      traced.notes.push_back("cut at " + cut);
    traced.liveBytes = launch->workspace.bytes;
  } else if (const auto *matmul = getIf<PlannedMatmul>(planned)) {
    steps = {&matmul->step, 1};
    traced.kind = StepKind::Matmul;
    traced.liveBytes = matmul->workspace.bytes;
  } else if (const auto *called = getIf<PlannedCall>(planned)) {
    steps = {&called->step, 1};
    traced.kind = called->function ? StepKind::Call : StepKind::Suspension;
  } else if (const auto *item = std::get_if<PlannedItem>(&planned)) {
    steps = {&item->step, 1};
    traced.kind = StepKind::Item;
  } else {
    return std::nullopt;
  }
  traced.title = describeStep(program, *steps[0], /*withOps=*/true);
  traced.isRecomputed = steps[0]->isSpare || !seen.insert(steps[0]).second;
  for (const Step *step : steps)
    addOperands(plan, *step, traced);
  return traced;
}

Status Observer::observe(const Plan &plan, const PlannedStep &planned,
                         const std::function<Status()> &execute,
                         const size_t &liveBytes) {
  std::optional<TracedStep> traced = describe(plan, planned);
  if (!traced)
    return execute();
  auto executeInRange = [&] {
    nvtxRangePushA(traced->title.c_str());
    Status status = execute();
    nvtxRangePop();
    return status;
  };
  if (!recording)
    return executeInRange();

  if (recording->isTimed) {
    Result<double> seconds =
        context.device.time(executeInRange, context.stream);
    FUSER_CHECK(seconds);
    traced->seconds = *seconds;
  } else {
    FUSER_CHECK(executeInRange());
  }
  traced->liveBytes += liveBytes;
  std::scoped_lock lock(recording->mutex);
  for (SlotId slot : written)
    writers[slot] = recording->trace.steps.size();
  recording->trace.steps.push_back(std::move(*traced));
  return {};
}

} // namespace fuser

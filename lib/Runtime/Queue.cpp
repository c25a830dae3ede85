//===- Queue.cpp - The launches of a call, on their way -------------------===//

#include "Queue.h"

#include "Plan.h"
#include "fuser/Runtime/Stats.h"

namespace fuser {

void Queue::start(uint64_t planId, Cache<Replay> *replays) {
  this->planId = planId;
  this->replays = replays && device.canReplay(stream) ? replays : nullptr;
}

Status Queue::add(const Kernel &kernel, const Launch &launch) {
  if (!replays)
    return kernel.launch(launch);
  commands.push_back({.kernel = &kernel, .launch = launch});
  parameters.insert(parameters.end(), launch.parameters.begin(),
                    launch.parameters.end());
  accessible.insert(accessible.end(), launch.accessible.begin(),
                    launch.accessible.end());
  return {};
}

Status Queue::add(const MatmulPlan &product, const MatmulOperands &operands) {
  if (!replays)
    return product.run(operands, stream);
  commands.push_back({.product = &product, .operands = operands});
  return {};
}

void Queue::release(std::shared_ptr<Storage> storage) {
  if (storage && !commands.empty())
    kept.push_back(std::move(storage));
}

Status Queue::reserve(size_t bytes) {
  reservedBytes += kept.empty() ? 0 : bytes;
  return reservedBytes < PlannedArena::maxBytes ? Status() : flush();
}

Status Queue::flush() {
  if (commands.empty())
    return {};
  Status status = runOrReplay();
  commands.clear();
  parameters.clear();
  accessible.clear();
  kept.clear();
  reservedBytes = 0;
  return status;
}

Status Queue::run(std::span<const Command> commands,
                  std::span<const std::byte> parameters,
                  std::span<const MemoryRange> accessible, Stream stream) {
  auto takeLike = [](auto &rest, auto model) {
    return std::exchange(rest, rest.subspan(model.size())).first(model.size());
  };
  for (auto [kernel, product, operands, launch] : commands) {
    launch.parameters = takeLike(parameters, launch.parameters);
    launch.accessible = takeLike(accessible, launch.accessible);
    launch.stream = stream;
    FUSER_CHECK(kernel ? kernel->launch(launch)
                       : product->run(operands, stream));
  }
  return {};
}

Status Queue::runOrReplay() {
  if (commands.size() < shortestRun)
    return run(commands, parameters, accessible, stream);

  // The plan keeps its kernels and products, so their addresses stand for them.
  CacheKey key;
  key.add(planId, commands.size());
  for (const auto &[kernel, product, operands, launch] : commands) {
    key.add(kernel, product, launch.blocks, launch.sharedBytes, launch.cluster);
    if (product)
      key.add(operands.lhs, operands.rhs, operands.bias, operands.result,
              operands.workspace);
  }
  key.addBytes(parameters);
  Cache<Replay>::Pointer replay =
      *replays->get(key, [] { return std::make_shared<const Replay>(); });

  // Recording costs as much as a few runs, so it waits until they have come.
  constexpr uint32_t runsBeforeRecording = 2;
  if (replay->runs < runsBeforeRecording) {
    ++replay->runs;
    return run(commands, parameters, accessible, stream);
  }
  std::call_once(replay->recording, [&] {
    Result<Work> recorded = device.record(
        [commands = commands, parameters = parameters, accessible = accessible](
            Stream on) { return run(commands, parameters, accessible, on); });
    if (recorded)
      replay->work = std::move(*recorded);
  });
  if (!replay->work)
    return run(commands, parameters, accessible, stream);
  count(&Stats::replays);
  return replay->work(stream);
}

} // namespace fuser

//===- PlanBatches.cpp - Join launches into one grid ----------------------===//

#include "Plan.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace fuser {
namespace {

/// Collects independent launches, in a table for each of their kernels.
class BatchJoiner {
public:
  explicit BatchJoiner(Plan &plan) : plan(plan) {}

  void add(const PlannedLaunch &launch) {
    if (std::ranges::any_of(launch.patches, [&](PlannedLaunch::Patch patch) {
          auto use = isWritten.find(patch.root);
          return use != isWritten.end() && (use->second || patch.isWritten);
        }))
      flush();
    for (PlannedLaunch::Patch patch : launch.patches)
      isWritten[patch.root] |= patch.isWritten;

    BatchTable table(launch.batch, launch.parameters.size());
    auto &[joined, count] = open[launch.kernel];
    if (!joined || count == table.capacity ||
        launch.passes[0] > INT32_MAX - joined->passes[0]) {
      joined = &start(launch, table);
      count = 0;
    }
    size_t offset = table.offset(count);
    std::memcpy(&joined->parameters[count++ * sizeof(uint32_t)],
                joined->passes.data(), sizeof(uint32_t));
    joined->passes[0] += launch.passes[0];
    joined->steps.push_back(launch.steps[0]);
    std::ranges::copy(launch.parameters, &joined->parameters[offset]);
    for (PlannedLaunch::Patch patch : launch.patches)
      joined->patches.emplace_back(patch).position += offset;
    joined->accesses.insert(joined->accesses.end(), launch.accesses.begin(),
                            launch.accesses.end());
  }

  /// No launch may join those so far.
  void flush() {
    open.clear();
    isWritten.clear();
  }

private:
  PlannedLaunch &start(const PlannedLaunch &first, BatchTable table) {
    PlannedLaunch &joined = plan.launches.emplace_back(
        PlannedLaunch{first.kernel, first.threads, 1, 0, {0}});
    joined.parameters.assign(table.bytes(), std::byte{0xff});
    plan.steps.emplace_back(joined);
    return joined;
  }

  Plan &plan;
  /// The table that is being filled, and its launches so far.
  std::unordered_map<const Kernel *, std::pair<PlannedLaunch *, size_t>> open;
  /// For each buffer that those launches use.
  std::unordered_map<SlotId, bool> isWritten;
};

} // namespace

void joinBatches(Plan &plan) {
  BatchJoiner joiner(plan);
  for (const PlannedStep &step : std::exchange(plan.steps, {})) {
    if (const auto *launch = getIf<PlannedLaunch>(step);
        launch && launch->batch) {
      joiner.add(*launch);
      continue;
    }
    // A table runs in the place of its first launch, so what frees memory after
    // that can stay where it is.
    if (!std::holds_alternative<PlannedRelease>(step) &&
        !std::holds_alternative<PlannedDealloc>(step))
      joiner.flush();
    plan.steps.push_back(step);
  }
}

} // namespace fuser

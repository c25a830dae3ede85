//===- Budget.h - A limit on the memory of a call ---------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_BUDGET_H
#define FUSER_RUNTIME_BUDGET_H

#include "fuser/Runtime/DType.h"
#include "fuser/Runtime/Result.h"

namespace fuser {

class HostPool;

/// What the planner expects work to take. The defaults describe an H100 on
/// PCIe 5. Only their ratios matter, and only to speed.
struct CostModel {
  /// Between the device and pinned host memory, in each direction.
  double linkBytesPerSecond = 54e9;
  double memoryBytesPerSecond = 3e12;
  /// Of matrix products, on 16-bit floats and on wider ones.
  double narrowFlopsPerSecond = 700e12, wideFlopsPerSecond = 50e12;
  /// Added to each kernel, product and copy.
  double launchSeconds = 2e-6;

  Status verify() const;
  double secondsToCopy(double bytes) const;
  /// For a step that reads and writes `bytes`, and multiplies in `type`.
  double secondsToRun(double bytes, double flops = 0,
                      DType type = DType::F32) const;
};

struct Budget {
  /// Covers what the call allocates or is donated: results, temporaries,
  /// workspaces and copies in flight, each rounded up to the allocator's
  /// granularity.
  size_t bytes = 0;
  /// The means by which the call may get below its peak.
  bool reorder = true, recompute = true, offload = true;
  CostModel costs;
  /// Holds what is offloaded. Null means the device's own.
  HostPool *hostPool = nullptr;
};

struct MemoryNeeds {
  /// The most bytes that a call holds at once if it has no budget.
  size_t peak = 0;
  /// The smallest budget that it can meet.
  size_t floor = 0;
  /// The pinned host memory that it takes to meet the budget, if one is given.
  size_t hostBytes = 0;
  /// False if these figures end at a step whose results bind new symbols.
  bool isComplete = true;
  /// The time that the cost model expects, under the budget if one is given.
  double seconds = 0;
};

/// Reads a byte count such as `4096`, `2.5GiB` or `500 MB`, and rounds it down.
Result<size_t> parseBytes(std::string_view text);
/// Rounds to three digits, as in `2.50 GiB`.
std::string describeBytes(size_t bytes);

} // namespace fuser

#endif // FUSER_RUNTIME_BUDGET_H

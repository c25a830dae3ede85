//===- Trace.h - What calls have done, step by step -------------*- C++ -*-===//
//
//   Trace trace = Trace::record([&] { norm(x, weight).value(); });
//   std::cout << trace.explain();
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_TRACE_H
#define FUSER_RUNTIME_TRACE_H

#include "fuser/Runtime/Tensor.h"

#include <optional>

namespace fuser {

struct TracedStep {
  enum class Kind : uint8_t {
    Kernel,
    Matmul,
    Call,
    Suspension,
    Item,
    Offload,
    Reload
  };

  struct Operand {
    /// Absent for a scalar.
    std::optional<Layout> layout;
    /// The position of the step that wrote it, if one in the same call did.
    std::optional<size_t> source;
  };

  Kind kind;
  /// Calls are numbered from 0, as they start.
  size_t call = 0;
  /// Such as `the launch of @segment0 (mul, sum) at norm.mlir:3:5`. It is also
  /// the name of the step's NVTX range.
  std::string title;
  std::vector<Operand> reads, writes;
  /// For a kernel, its grid, and why it is apart from those that feed it.
  std::vector<std::string> notes;
  /// Whether it runs again, for a budget.
  bool isRecomputed = false;
  /// What it reads and writes, and what its call holds while it runs.
  size_t bytes = 0, liveBytes = 0;
  double seconds = 0;
};

struct Trace {
  /// Records the calls that any thread makes while `work` runs. With `isTimed`,
  /// the host waits for each step.
  static Trace record(const std::function<void()> &work, bool isTimed = false);

  /// Each step with its layouts, its cuts and a bar of the memory in use.
  std::string explain() const;
  /// An SVG image of the steps, what flows between them, and that memory.
  std::string draw() const;
  /// Each distinct step's time, bytes and share of the device's copy rate,
  /// which this measures.
  Result<std::string> profile() const;

  size_t peakBytes() const;

  std::vector<TracedStep> steps;
  /// The function of each call.
  std::vector<std::string> calls;
  /// That of the first call.
  Device *device = nullptr;
};

/// The bytes that copies of this size on the device read and write in a second.
Result<double> measureCopyRate(Device &device, size_t bytes);

} // namespace fuser

#endif // FUSER_RUNTIME_TRACE_H

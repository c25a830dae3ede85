//===- Observer.h - Shows a call's steps to tools ---------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_OBSERVER_H
#define FUSER_LIB_RUNTIME_OBSERVER_H

#include "Plan.h"
#include "fuser/Runtime/Trace.h"

#include <unordered_set>

namespace fuser {

struct Recording;

/// Puts each step of one call into an NVTX range, and into the trace that is
/// being recorded.
class Observer {
public:
  /// Null, at almost no cost, unless there is a trace or a profiler.
  static std::unique_ptr<Observer> create(const Program &program,
                                          const CallContext &context);
  Observer(const Program &program, const CallContext &context,
           std::shared_ptr<Recording> recording);

  bool isRecording() const { return recording != nullptr; }
  /// `execute` runs the step, and leaves the bytes in use in `liveBytes`.
  Status observe(const Plan &plan, const PlannedStep &planned,
                 const std::function<Status()> &execute,
                 const size_t &liveBytes);

private:
  /// Nothing for a step that only manages memory.
  std::optional<TracedStep> describe(const Plan &plan,
                                     const PlannedStep &planned);
  void addOperands(const Plan &plan, const Step &step, TracedStep &traced);

  const Program &program;
  CallContext context;
  std::shared_ptr<Recording> recording;
  size_t call = 0;
  /// By root slot, a position in the trace.
  std::unordered_map<SlotId, size_t> writers;
  std::unordered_set<const Step *> seen;
  /// The root slots of the step at hand.
  std::vector<SlotId> written;
};

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_OBSERVER_H

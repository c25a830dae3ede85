//===- Scheduler.h - Spread a kernel over threads ---------------*- C++ -*-===//

#ifndef FUSER_SCHEDULE_SCHEDULER_H
#define FUSER_SCHEDULE_SCHEDULER_H

#include "fuser/Schedule/Geometry.h"
#include "fuser/Schedule/Guards.h"

namespace fuser::fusion {

struct DeviceLimits {
  int64_t multiprocessors, sharedBytes, maxCluster;
};

/// The sizes that a schedule limits, each with its limit.
llvm::SmallVector<std::pair<Size, int64_t>> getLimits(KernelGraph &graph,
                                                      ScheduleAttr schedule);
/// Whether all indices of the kernel are known to fit in 32 bits.
bool fitsNarrowIndices(KernelGraph &graph, Guards &guards);

/// What the kernel would need for the schedule to be right, as in "expected
/// ..."; empty if it has all.
llvm::StringRef findMismatch(KernelGraph &graph, ScheduleAttr schedule);
/// Checks that a schedule computes the kernel for all sizes within the guards.
mlir::LogicalResult verifySchedule(KernelGraph &graph, ScheduleAttr schedule,
                                   Guards &guards);

/// The fastest schedule that the rules know. All that it depends on is in
/// `guards` afterward.
ScheduleAttr chooseSchedule(KernelGraph &graph, Guards &guards,
                            const DeviceLimits &device);
/// Any valid schedule, for tests.
ScheduleAttr drawSchedule(KernelGraph &graph, Guards &guards,
                          const DeviceLimits &device, uint64_t seed);

/// Adds the guards that the schedule needs, and those which let the emitter use
/// vectors.
void addGuards(KernelGraph &graph, ScheduleAttr schedule, Guards &guards);

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_SCHEDULER_H

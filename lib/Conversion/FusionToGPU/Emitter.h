//===- Emitter.h - The body of a kernel -------------------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_EMITTER_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_EMITTER_H

#include "KernelBuilder.h"
#include "fuser/Schedule/Guards.h"
#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

/// Emits what one thread does under a valid schedule.
void emitKernel(KernelBuilder &builder, KernelGraph &graph,
                ScheduleAttr schedule, Guards &guards);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_EMITTER_H

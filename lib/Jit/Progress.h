//===- Progress.h - Showing a long compilation ------------------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_PROGRESS_H
#define FUSER_LIB_JIT_PROGRESS_H

#include "fuser/Jit/Function.h"

namespace fuser {

/// Runs jobs that each compile a kernel: in parallel, unless `onStage` observes
/// them. After a second it counts them on standard error, if that is a
/// terminal.
Status runCompileJobs(const CompileOptions &options, size_t count,
                      const std::function<Status(size_t)> &job);

} // namespace fuser

#endif // FUSER_LIB_JIT_PROGRESS_H

//===- Progress.h - Showing a long compilation ------------------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_PROGRESS_H
#define FUSER_LIB_JIT_PROGRESS_H

#include "fuser/Runtime/Result.h"

#include <functional>

namespace fuser {

/// As `runInParallel`, for jobs that each compile a kernel. After a second, it
/// counts them on standard error if that is a terminal, and in the end clears
/// the line.
Status runWithProgress(size_t count, const std::function<Status(size_t)> &job);

} // namespace fuser

#endif // FUSER_LIB_JIT_PROGRESS_H

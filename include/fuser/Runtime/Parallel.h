//===- Parallel.h - Independent jobs on several threads ---------*- C++ -*-===//

#ifndef FUSER_RUNTIME_PARALLEL_H
#define FUSER_RUNTIME_PARALLEL_H

#include "fuser/Runtime/Result.h"

#include <functional>

namespace fuser {

/// Runs `job` on 0, 1, ... below `count`, on the calling thread and on up to
/// one for each other processor. Those end before it returns. The error is that
/// of the lowest job that failed, after which no more start.
Status runInParallel(size_t count, const std::function<Status(size_t)> &job);

} // namespace fuser

#endif // FUSER_RUNTIME_PARALLEL_H

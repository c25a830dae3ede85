//===- Progress.cpp - Showing a long compilation --------------------------===//

#include "Progress.h"

#include "fuser/Runtime/Parallel.h"

#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace fuser {

Status runCompileJobs(const CompileOptions &options, size_t count,
                      const std::function<Status(size_t)> &compile) {
  auto job = [&, caller = std::this_thread::get_id()](size_t i) -> Status {
    if (options.checkInterrupt && std::this_thread::get_id() == caller)
      FUSER_CHECK(options.checkInterrupt());
    return compile(i);
  };
  if (options.onStage) {
    for (size_t i = 0; i < count; ++i)
      FUSER_CHECK(job(i));
    return {};
  }
  if (!isatty(STDERR_FILENO))
    return runInParallel(count, job);
  using Clock = std::chrono::steady_clock;
  Clock::time_point patience = Clock::now() + std::chrono::seconds(1);
  std::mutex mutex;
  size_t done = 0;
  bool isShown = false;
  Status status = runInParallel(count, [&](size_t i) {
    Status outcome = job(i);
    std::scoped_lock lock(mutex);
    ++done;
    isShown = Clock::now() > patience;
    if (isShown)
      std::fprintf(stderr, "\rfuser: compiled %zu of %zu kernels", done, count);
    return outcome;
  });
  if (isShown)
    std::fputs("\r\33[K", stderr);
  return status;
}

} // namespace fuser

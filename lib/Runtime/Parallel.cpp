//===- Parallel.cpp - Independent jobs on several threads -----------------===//

#include "fuser/Runtime/Parallel.h"

#include <atomic>
#include <future>
#include <sched.h>
#include <vector>

namespace fuser {

/// Those that this process may use, which in a container can be few of all.
static size_t countProcessors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0
             ? CPU_COUNT(&allowed)
             : 1;
}

Status runInParallel(size_t count, const std::function<Status(size_t)> &job) {
  std::vector<Status> outcomes(count);
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t i; (i = next++) < count;)
      if (!(outcomes[i] = job(i)))
        next = count;
  };
  // Where no thread can start, its work is deferred, and is done by then.
  std::vector<std::future<void>> helpers;
  for (size_t i = 1, end = std::min(count, countProcessors()); i < end; ++i)
    helpers.push_back(
        std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (std::future<void> &helper : helpers)
    helper.get();
  for (const Status &outcome : outcomes)
    FUSER_CHECK(outcome);
  return {};
}

} // namespace fuser

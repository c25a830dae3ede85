//===- Device.cpp - What all devices do alike -----------------------------===//

#include "fuser/Runtime/Device.h"

#include <atomic>
#include <fstream>
#include <unistd.h>

namespace fuser {

static size_t findHostBytes() {
  size_t bytes = sysconf(_SC_PHYS_PAGES) * getpagesize(), limit = 0;
  // The kernel would kill a process that pinned more than its container has.
  for (const char *path : {"/sys/fs/cgroup/memory.max",
                           "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
    if (std::ifstream(path) >> limit)
      bytes = std::min(bytes, limit);
  return bytes;
}

HostPool &Device::hostPool() {
  std::call_once(poolCreation, [&] {
    defaultPool = std::make_unique<HostPool>(
        link(), findHostBytes() / std::max<size_t>(4, 2 * countPeers()));
  });
  return *defaultPool;
}

Status Device::synchronize(Stream stream) {
  FUSER_CHECK(wait(stream));
  return takeIndexError();
}

uint32_t Device::codeOfIndexCheck(const std::string &description) {
  std::scoped_lock lock(checksMutex);
  if (auto known = checkCodes.find(description); known != checkCodes.end())
    return known->second;
  std::string_view stored = checks.emplace_back(description);
  return checkCodes[stored] = static_cast<uint32_t>(checks.size());
}

Status Device::takeIndexError() {
  std::atomic_ref word(*statusWord());
  // Every call comes through here, and a load is far cheaper than an exchange.
  if (word.load(std::memory_order_relaxed) == 0)
    return {};
  uint32_t code = word.exchange(0);
  if (code == 0)
    return {};
  std::scoped_lock lock(checksMutex);
  return makeError(ErrorKind::IndexOutOfRange, "an index was out of range in ",
                   code <= checks.size() ? checks[code - 1] : "a kernel");
}

} // namespace fuser

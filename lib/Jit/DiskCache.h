//===- DiskCache.h - Kernels that outlive the process -----------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_DISKCACHE_H
#define FUSER_LIB_JIT_DISKCACHE_H

#include "fuser/Runtime/Saved.h"

#include <filesystem>

namespace fuser {

/// The bytes that `FUSER_CACHE_SIZE` allows.
Result<size_t> getCacheCapacity();

/// The place of one kernel in the cache that processes share. Whatever goes
/// wrong with the disk only makes it miss.
class DiskEntry {
public:
  /// `content` is all that decides the kernel, beside this compiler and the
  /// device.
  DiskEntry(std::string_view content, const DeviceInfo &device);

  std::optional<SavedKernel> read() const;
  /// Replaces the entry in one step, and drops the least used if there are too
  /// many.
  void write(const SavedKernel &kernel) const;

private:
  /// Empty if the cache is off.
  std::filesystem::path path;
  uint64_t capacity = 0;
};

} // namespace fuser

#endif // FUSER_LIB_JIT_DISKCACHE_H

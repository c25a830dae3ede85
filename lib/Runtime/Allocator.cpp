//===- Allocator.cpp - Where device memory comes from ---------------------===//

#include "fuser/Runtime/Allocator.h"

#include <algorithm>

namespace fuser {

Result<void *> CountingAllocator::allocate(size_t bytes, Stream stream) {
  Result<void *> block = base.allocate(bytes, stream);
  FUSER_CHECK(block);
  std::scoped_lock lock(mutex);
  ++current.allocations;
  current.liveBytes += roundUp(bytes, unit);
  current.peakBytes = std::max(current.peakBytes, current.liveBytes);
  return block;
}

void CountingAllocator::deallocate(void *block, size_t bytes, Stream stream) {
  base.deallocate(block, bytes, stream);
  std::scoped_lock lock(mutex);
  ++current.deallocations;
  current.liveBytes -= roundUp(bytes, unit);
}

CountingAllocator::Counts CountingAllocator::counts() const {
  std::scoped_lock lock(mutex);
  return current;
}

} // namespace fuser

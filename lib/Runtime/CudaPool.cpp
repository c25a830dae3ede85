//===- CudaPool.cpp - Device memory, in the order of streams --------------===//

#include "CudaPool.h"

#include <bit>

namespace fuser::cuda {

Status PoolAllocator::create(int ordinal) {
  ContextScope scope(context);
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, ordinal};
  FUSER_CHECK(check(driver().cuMemPoolCreate(&pool, &properties),
                    "create a memory pool"));
  cuuint64_t keep = UINT64_MAX;
  return check(driver().cuMemPoolSetAttribute(
                   pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep),
               "configure the memory pool");
}

Result<void *> PoolAllocator::allocate(size_t bytes, Stream stream) {
  FUSER_CHECK(created);
  ContextScope scope(context);
  CUdeviceptr address = 0;
  if (CUresult failure = driver().cuMemAllocFromPoolAsync(&address, bytes, pool,
                                                          toCuda(stream)))
    return check(failure, "allocate " + std::to_string(bytes) + " bytes")
        .error();
  auto *block = std::bit_cast<void *>(address);
  if (toCuda(stream) == CU_STREAM_PER_THREAD) {
    std::scoped_lock lock(mutex);
    owners[block] = std::this_thread::get_id();
  }
  return block;
}

void PoolAllocator::deallocate(void *block, size_t, Stream stream) {
  CUstream order = toCuda(stream);
  if (order == CU_STREAM_PER_THREAD) {
    std::scoped_lock lock(mutex);
    // Another thread's stream has no handle, but the legacy one waits for it.
    if (auto owner = owners.extract(block);
        owner && owner.mapped() != std::this_thread::get_id())
      order = CU_STREAM_LEGACY;
  }
  ContextScope scope(context);
  // A lost context is reported by the next call.
  driver().cuMemFreeAsync(toCuda(block), order);
}

} // namespace fuser::cuda

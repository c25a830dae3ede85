//===- CudaPool.h - Device memory, in the order of streams ------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_CUDAPOOL_H
#define FUSER_LIB_RUNTIME_CUDAPOOL_H

#include "CudaDriver.h"

#include <mutex>
#include <thread>
#include <unordered_map>

namespace fuser::cuda {

/// Fuser's own pool, which unlike the default one keeps freed memory across
/// synchronizations.
class PoolAllocator final : public Allocator {
public:
  PoolAllocator(CUcontext context, int ordinal)
      : context(context), created(create(ordinal)) {}

  Result<void *> allocate(size_t bytes, Stream stream) override;
  void deallocate(void *block, size_t, Stream stream) override;
  size_t granularity() const override { return 512; }

private:
  Status create(int ordinal);

  CUcontext context;
  CUmemoryPool pool = nullptr;
  /// A GPU that has no pools still serves calls that bring an allocator.
  Status created;

  std::mutex mutex;
  /// Whose stream it was, for the blocks of `CU_STREAM_PER_THREAD`.
  std::unordered_map<void *, std::thread::id> owners;
};

} // namespace fuser::cuda

#endif // FUSER_LIB_RUNTIME_CUDAPOOL_H

//===- Allocator.h - Where device memory comes from -------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_ALLOCATOR_H
#define FUSER_RUNTIME_ALLOCATOR_H

#include "fuser/Runtime/Result.h"

#include <cstddef>
#include <mutex>

namespace fuser {

/// A `CUstream`. The default is CUDA's default stream.
struct Stream {
  void *handle = nullptr;
};

/// Hands out device memory in stream order: a block may be used by work queued
/// on `stream` after `allocate` and before `deallocate`.
///
/// An allocator must outlive the tensors that it backs, and be thread-safe if
/// threads share it. Fuser never asks for zero bytes.
class Allocator {
public:
  /// Every block must start at a multiple of this.
  static constexpr size_t alignment = 16;

  virtual ~Allocator() = default;
  virtual Result<void *> allocate(size_t bytes, Stream stream) = 0;
  virtual void deallocate(void *block, size_t bytes, Stream stream) = 0;
};

/// Measures the requests that pass through it to another allocator.
class CountingAllocator final : public Allocator {
public:
  struct Counts {
    size_t allocations = 0;
    size_t deallocations = 0;
    size_t liveBytes = 0;
    size_t peakBytes = 0;
  };

  explicit CountingAllocator(Allocator &base) : base(base) {}

  Result<void *> allocate(size_t bytes, Stream stream) override;
  void deallocate(void *block, size_t bytes, Stream stream) override;
  Counts counts() const;

private:
  Allocator &base;
  mutable std::mutex mutex;
  Counts current;
};

} // namespace fuser

#endif // FUSER_RUNTIME_ALLOCATOR_H

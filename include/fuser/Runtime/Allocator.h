//===- Allocator.h - Where device memory comes from -------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_ALLOCATOR_H
#define FUSER_RUNTIME_ALLOCATOR_H

#include "fuser/Runtime/Result.h"

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace fuser {

/// A `CUstream`. The default is CUDA's default stream.
struct Stream {
  void *handle = nullptr;
};

/// Owns a block of device memory.
class Storage {
public:
  virtual ~Storage() = default;
};

class Allocator;
struct Layout;

/// Takes `bytes` from an allocator, and returns them when the storage dies.
struct Allocation {
  std::byte *data = nullptr;
  std::shared_ptr<Storage> storage;

  static Result<Allocation> make(Allocator &allocator, size_t bytes,
                                 Stream stream);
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
  /// The footprint of a tensor. An allocator whose blocks are the tensors of a
  /// framework overrides this, and finds its storage again in a call's results.
  virtual Result<Allocation>
  allocateTensor(const std::shared_ptr<const Layout> &layout, Stream stream);
  /// A request takes up the next multiple of this, and counts so in a budget.
  virtual size_t granularity() const { return 1; }
};

inline size_t roundUp(size_t bytes, size_t granularity) {
  return granularity <= 1
             ? bytes
             : (bytes + granularity - 1) / granularity * granularity;
}

/// Measures the requests that pass through it to another allocator.
class CountingAllocator final : public Allocator {
public:
  struct Counts {
    size_t allocations = 0;
    size_t deallocations = 0;
    size_t liveBytes = 0;
    size_t peakBytes = 0;
  };

  /// Rounds each request up to `granularity`, whatever that of `base` is.
  explicit CountingAllocator(Allocator &base, size_t granularity = 1)
      : base(base), unit(granularity) {}

  Result<void *> allocate(size_t bytes, Stream stream) override;
  void deallocate(void *block, size_t bytes, Stream stream) override;
  size_t granularity() const override { return unit; }
  Counts counts() const;

private:
  Allocator &base;
  size_t unit;
  mutable std::mutex mutex;
  Counts current;
};

/// Keeps the blocks that were freed last on one stream, and hands them out
/// again without asking `base`. Other streams go straight to that.
///
/// The stream must outlive it, and must not be captured into a CUDA graph.
class CachingAllocator final : public Allocator {
public:
  static constexpr size_t maxBlocks = 64, maxBytes = 128 << 20;

  CachingAllocator(Allocator &base, Stream stream)
      : base(base), cachedStream(stream) {}
  ~CachingAllocator() override { trim(0, 0); }

  Result<void *> allocate(size_t bytes, Stream stream) override;
  void deallocate(void *block, size_t bytes, Stream stream) override;
  size_t granularity() const override { return base.granularity(); }

private:
  struct Block {
    void *address;
    size_t bytes;
  };

  /// Frees the oldest, down to these limits. The caller holds the mutex.
  void trim(size_t blocks, size_t bytes);

  Allocator &base;
  Stream cachedStream;
  std::mutex mutex;
  std::vector<Block> kept;
  size_t keptBytes = 0;
};

} // namespace fuser

#endif // FUSER_RUNTIME_ALLOCATOR_H

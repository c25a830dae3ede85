//===- Heap.h - The emulator's device memory --------------------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_EMULATOR_HEAP_H
#define FUSER_LIB_TARGET_EMULATOR_HEAP_H

#include "fuser/Runtime/Device.h"

#include <map>

namespace fuser::emulator {

/// Poisons blocks when they are allocated and freed, and holds on to the most
/// recently freed, so that a late use is seen for what it is.
class Heap final : public Allocator {
public:
  Result<void *> allocate(size_t bytes, Stream stream) override;
  void deallocate(void *block, size_t bytes, Stream stream) override;

  /// Fails if the bytes start in a block but leave it, or if it was freed.
  /// Memory that does not come from this heap passes.
  Status check(const void *begin, size_t bytes) const;
  /// A clock that ticks at each allocation and each `check`.
  uint64_t now() const;
  /// When the block at that address was last allocated or checked, or else 0.
  uint64_t getLastUse(const void *address) const;
  /// Checks both ranges first, which does not count as a use.
  Status copy(void *target, const void *source, size_t bytes) const;

private:
  struct Block {
    size_t bytes;
    mutable uint64_t lastUse;
    bool freed = false;
  };
  using Blocks = std::map<std::byte *, Block, std::less<>>;

  // These need the mutex to be held.
  const Blocks::value_type *find(const void *address) const;
  Status checkRange(const void *begin, size_t bytes) const;

  mutable std::mutex mutex;
  mutable uint64_t clock = 0;
  Blocks blocks;
  /// Oldest first.
  std::deque<std::byte *> quarantine;
  size_t liveBytes = 0, quarantinedBytes = 0;
};

} // namespace fuser::emulator

#endif // FUSER_LIB_TARGET_EMULATOR_HEAP_H

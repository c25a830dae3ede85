//===- Allocator.cpp - Where device memory comes from ---------------------===//

#include "fuser/Runtime/Allocator.h"

#include "fuser/Runtime/Recycling.h"
#include "fuser/Runtime/Tensor.h"

#include <algorithm>

namespace fuser {
namespace {

class AllocatedStorage final : public Storage {
public:
  AllocatedStorage(Allocator &allocator, void *block, size_t bytes,
                   Stream stream)
      : allocator(allocator), block(block), bytes(bytes), stream(stream) {}
  ~AllocatedStorage() override { allocator.deallocate(block, bytes, stream); }

private:
  Allocator &allocator;
  void *block;
  size_t bytes;
  Stream stream;
};

} // namespace

Result<Allocation> Allocation::make(Allocator &allocator, size_t bytes,
                                    Stream stream) {
  if (bytes == 0)
    return Allocation{};
  Result<void *> block = allocator.allocate(bytes, stream);
  FUSER_CHECK(block);
  auto storage =
      makeRecycled<AllocatedStorage>(allocator, *block, bytes, stream);
  if (!*block || reinterpret_cast<uintptr_t>(*block) % Allocator::alignment)
    return makeError(ErrorKind::InvalidArgument,
                     "expected the allocator to return a block aligned to ",
                     Allocator::alignment, " bytes, got ", *block);
  return Allocation{static_cast<std::byte *>(*block), std::move(storage)};
}

Result<Allocation>
Allocator::allocateTensor(const std::shared_ptr<const Layout> &layout,
                          Stream stream) {
  return Allocation::make(*this, layout->footprint().size(), stream);
}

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

Result<void *> CachingAllocator::allocate(size_t bytes, Stream stream) {
  if (stream.handle == cachedStream.handle) {
    std::scoped_lock lock(mutex);
    // Taking the newest makes a repeated call repeat its addresses.
    auto found =
        std::ranges::find(kept.rbegin(), kept.rend(), bytes, &Block::bytes);
    if (found != kept.rend()) {
      void *address = found->address;
      kept.erase(std::prev(found.base()));
      keptBytes -= bytes;
      return address;
    }
  }
  Result<void *> block = base.allocate(bytes, stream);
  if (block || block.error().kind != ErrorKind::OutOfMemory)
    return block;
  std::scoped_lock lock(mutex);
  trim(0, 0);
  return base.allocate(bytes, stream);
}

void CachingAllocator::deallocate(void *block, size_t bytes, Stream stream) {
  if (stream.handle != cachedStream.handle || bytes > maxBytes / 2)
    return base.deallocate(block, bytes, stream);
  std::scoped_lock lock(mutex);
  trim(maxBlocks - 1, maxBytes - bytes);
  kept.push_back({block, bytes});
  keptBytes += bytes;
}

void CachingAllocator::trim(size_t blocks, size_t bytes) {
  for (; kept.size() > blocks || keptBytes > bytes; kept.erase(kept.begin())) {
    base.deallocate(kept.front().address, kept.front().bytes, cachedStream);
    keptBytes -= kept.front().bytes;
  }
}

} // namespace fuser

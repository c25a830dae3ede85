//===- Heap.cpp - The emulator's device memory ----------------------------===//

#include "Heap.h"

#include "Grid.h"

#include <cstring>
#include <unistd.h>

namespace fuser::emulator {
namespace {

constexpr size_t maxQuarantinedBytes = 64 << 20;

/// Poisoning touches every page, so the system's overcommit would end in a kill
/// rather than in an error.
size_t capacity() {
  static const size_t bytes = sysconf(_SC_PHYS_PAGES) / 2 * getpagesize();
  return bytes;
}

void fillWithPoison(void *block, size_t bytes) {
  std::memset(block, static_cast<int>(poison), bytes);
}

} // namespace

Result<void *> Heap::allocate(size_t bytes, Stream) {
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= alignment);
  std::scoped_lock lock(mutex);
  void *block = bytes <= capacity() - liveBytes
                    ? ::operator new(bytes, std::nothrow)
                    : nullptr;
  if (!block)
    return makeError(ErrorKind::OutOfMemory, "emulator: cannot allocate ",
                     bytes, " bytes, with ", liveBytes, " of ", capacity(),
                     " in use");
  fillWithPoison(block, bytes);
  blocks[static_cast<std::byte *>(block)] = {bytes};
  liveBytes += bytes;
  return block;
}

void Heap::deallocate(void *block, size_t bytes, Stream) {
  std::scoped_lock lock(mutex);
  auto found = blocks.find(static_cast<std::byte *>(block));
  if (found == blocks.end() || std::exchange(found->second.freed, true))
    return;
  bytes = found->second.bytes;
  fillWithPoison(block, bytes);
  liveBytes -= bytes;
  quarantinedBytes += bytes;
  quarantine.push_back(found->first);

  while (quarantinedBytes > maxQuarantinedBytes && quarantine.size() > 1) {
    auto oldest = blocks.extract(quarantine.front());
    quarantine.pop_front();
    quarantinedBytes -= oldest.mapped().bytes;
    ::operator delete(oldest.key());
  }
}

Status Heap::check(const void *begin, size_t bytes) const {
  const auto *first = static_cast<const std::byte *>(begin);
  std::scoped_lock lock(mutex);
  auto after = blocks.upper_bound(first);
  if (bytes == 0 || after == blocks.begin())
    return {};
  const auto &[start, block] = *std::prev(after);
  size_t offset = first - start;
  if (offset >= block.bytes)
    return {};
  if (block.freed)
    return makeError(ErrorKind::Device, "a block of ", block.bytes,
                     " bytes is used after it was freed");
  if (bytes > block.bytes - offset)
    return makeError(ErrorKind::Device, bytes, " bytes at offset ", offset,
                     " overrun a block of ", block.bytes, " bytes");
  return {};
}

Status Heap::copy(void *target, const void *source, size_t bytes) const {
  FUSER_CHECK(check(target, bytes));
  FUSER_CHECK(check(source, bytes));
  if (bytes != 0)
    std::memcpy(target, source, bytes);
  return {};
}

} // namespace fuser::emulator

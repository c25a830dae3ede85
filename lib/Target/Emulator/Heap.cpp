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
  blocks[static_cast<std::byte *>(block)] = {bytes, ++clock};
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

const Heap::Blocks::value_type *Heap::find(const void *address) const {
  const auto *byte = static_cast<const std::byte *>(address);
  auto after = blocks.upper_bound(byte);
  if (after == blocks.begin())
    return nullptr;
  const Blocks::value_type &entry = *std::prev(after);
  return std::cmp_less(byte - entry.first, entry.second.bytes) ? &entry
                                                               : nullptr;
}

uint64_t Heap::now() const {
  std::scoped_lock lock(mutex);
  return clock;
}

uint64_t Heap::getLastUse(const void *address) const {
  std::scoped_lock lock(mutex);
  const auto *entry = find(address);
  return entry ? entry->second.lastUse : 0;
}

Status Heap::check(const void *begin, size_t bytes) const {
  std::scoped_lock lock(mutex);
  if (const auto *entry = bytes != 0 ? find(begin) : nullptr)
    entry->second.lastUse = ++clock;
  return checkRange(begin, bytes);
}

Status Heap::checkRange(const void *begin, size_t bytes) const {
  const auto *entry = find(begin);
  if (bytes == 0 || !entry)
    return {};
  const auto &[start, block] = *entry;
  size_t offset = static_cast<const std::byte *>(begin) - start;
  if (block.freed)
    return makeError(ErrorKind::Device, "a block of ", block.bytes,
                     " bytes is used after it was freed");
  if (bytes > block.bytes - offset)
    return makeError(ErrorKind::Device, bytes, " bytes at offset ", offset,
                     " overrun a block of ", block.bytes, " bytes");
  return {};
}

Status Heap::copy(void *target, const void *source, size_t bytes) const {
  std::scoped_lock lock(mutex);
  FUSER_CHECK(checkRange(target, bytes));
  FUSER_CHECK(checkRange(source, bytes));
  if (bytes != 0)
    std::memcpy(target, source, bytes);
  return {};
}

} // namespace fuser::emulator

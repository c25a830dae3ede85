//===- HostPool.cpp - Pinned memory for what is offloaded -----------------===//

#include "fuser/Runtime/HostPool.h"

#include <algorithm>

namespace fuser {

/// Large enough that splitting a copy at pages costs the link about 1%.
constexpr size_t maxPageBytes = 8 << 20;

/// Makes the stream of a direction wait for the work queued on another so far.
static Result<Stream> follow(Link &link, Direction direction, Stream leader) {
  Result<Stream> follower = link.stream(direction);
  FUSER_CHECK(follower);
  Result<std::unique_ptr<Event>> event = link.record(leader);
  FUSER_CHECK(event);
  FUSER_CHECK(link.wait(*follower, **event));
  return follower;
}

HostPool::HostPool(Link &link, size_t capacity)
    : connection(link),
      pageBytes(std::clamp<size_t>(capacity, 1, maxPageBytes)),
      maxPages(countPages(std::min(capacity, SIZE_MAX / 2))) {}

size_t HostPool::usedBytes() const {
  std::scoped_lock lock(mutex);
  return usedPages * pageBytes;
}

size_t HostPool::pinnedBytes() const {
  std::scoped_lock lock(mutex);
  return (usedPages + sparePages.size()) * pageBytes;
}

void HostPool::trim() {
  std::scoped_lock lock(mutex);
  if (sparePages.empty())
    return;
  // This fails only on a device that is lost, and so copies no more.
  (void)connection.drain();
  for (std::byte *page : std::exchange(sparePages, {}))
    connection.unpin(page, pageBytes);
}

Result<std::unique_ptr<HostPool::Lease>> HostPool::lease(size_t bytes) {
  size_t count = countPages(bytes);
  std::scoped_lock lock(mutex);
  if (count > maxPages - usedPages)
    return makeError(ErrorKind::OutOfMemory, "the call needs ", bytes,
                     " bytes of pinned host memory, but ",
                     (maxPages - usedPages) * pageBytes, " are available");
  while (sparePages.size() < count) {
    Result<void *> page = connection.pin(pageBytes);
    FUSER_CHECK(page);
    sparePages.push_back(static_cast<std::byte *>(*page));
  }
  // The pages' last user may still have copies queued that read them.
  Result<Stream> readers = connection.stream(Direction::ToDevice);
  FUSER_CHECK(readers);
  FUSER_CHECK(follow(connection, Direction::ToHost, *readers));

  std::vector pages(sparePages.end() - static_cast<ptrdiff_t>(count),
                    sparePages.end());
  sparePages.resize(sparePages.size() - count);
  usedPages += count;
  return std::unique_ptr<Lease>(new Lease(*this, std::move(pages)));
}

HostPool::Lease::~Lease() {
  std::scoped_lock lock(pool.mutex);
  pool.sparePages.insert(pool.sparePages.end(), pages.begin(), pages.end());
  pool.usedPages -= pages.size();
}

Result<std::unique_ptr<Event>>
HostPool::Lease::copy(Direction direction, size_t offset,
                      std::span<std::byte> device, Stream stream) const {
  Result<Stream> side = follow(link(), direction, stream);
  FUSER_CHECK(side);
  while (!device.empty()) {
    size_t skipped = offset % pool.pageBytes;
    size_t bytes = std::min(device.size(), pool.pageBytes - skipped);
    std::byte *source = device.data();
    std::byte *target = pages[offset / pool.pageBytes] + skipped;
    if (direction == Direction::ToDevice)
      std::swap(source, target);
    FUSER_CHECK(link().copy(direction, target, source, bytes));
    device = device.subspan(bytes);
    offset += bytes;
  }
  return link().record(*side);
}

} // namespace fuser

//===- HostPool.h - Pinned memory for what is offloaded ---------*- C++ -*-===//

#ifndef FUSER_RUNTIME_HOSTPOOL_H
#define FUSER_RUNTIME_HOSTPOOL_H

#include "fuser/Runtime/Link.h"

#include <span>
#include <vector>

namespace fuser {

/// Pins pages of one size on demand, up to a cap, and keeps them for reuse.
/// Threads may share it. It must outlive the calls and tickets that use it.
class HostPool {
public:
  class Lease;

  /// The cap is rounded up to whole pages, which are of 8 MiB or the cap.
  HostPool(Link &link, size_t capacity);
  HostPool(const HostPool &) = delete;
  HostPool &operator=(const HostPool &) = delete;
  ~HostPool() { trim(); }

  Link &link() const { return connection; }
  size_t capacity() const { return maxPages * pageBytes; }
  /// What calls and tickets hold now.
  size_t usedBytes() const;
  /// That, and what is kept for reuse.
  size_t pinnedBytes() const;
  /// Waits for the copies in flight, and unpins what is kept for reuse.
  void trim();

  /// Fails past the cap, or if the system cannot pin more.
  Result<std::unique_ptr<Lease>> lease(size_t bytes);

private:
  size_t countPages(size_t bytes) const {
    return bytes / pageBytes + (bytes % pageBytes != 0);
  }

  Link &connection;
  size_t pageBytes, maxPages;
  mutable std::mutex mutex;
  std::vector<std::byte *> sparePages;
  size_t usedPages = 0;
};

/// Host bytes numbered from 0, which go back to the pool with this object.
class HostPool::Lease {
public:
  Lease(const Lease &) = delete;
  Lease &operator=(const Lease &) = delete;
  ~Lease();

  /// Starts a copy between device memory and the bytes from `offset`, after the
  /// work queued on `stream` so far. The event is the end of that copy.
  Result<std::unique_ptr<Event>> copy(Direction direction, size_t offset,
                                      std::span<std::byte> device,
                                      Stream stream) const;
  Link &link() const { return pool.connection; }

private:
  friend class HostPool;
  Lease(HostPool &pool, std::vector<std::byte *> pages)
      : pool(pool), pages(std::move(pages)) {}

  HostPool &pool;
  std::vector<std::byte *> pages;
};

} // namespace fuser

#endif // FUSER_RUNTIME_HOSTPOOL_H

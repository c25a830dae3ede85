//===- Link.h - Copies beside the work of a stream --------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_LINK_H
#define FUSER_RUNTIME_LINK_H

#include "fuser/Runtime/Allocator.h"

#include <memory>

namespace fuser {

enum class Direction : uint8_t { ToHost, ToDevice };

/// The work that was queued on a stream up to some moment. It may be destroyed
/// before that work is done.
class Event {
public:
  virtual ~Event() = default;
};

/// Joins a device with pinned host memory, by one stream in each direction.
/// Only `pin`, `unpin` and `drain` block the host. Threads may share it.
class Link {
public:
  virtual ~Link() = default;

  virtual Result<void *> pin(size_t bytes) = 0;
  virtual void unpin(void *block, size_t bytes) = 0;

  virtual Result<Stream> stream(Direction direction) = 0;
  /// Queues a copy on the stream of that direction.
  virtual Status copy(Direction direction, void *target, const void *source,
                      size_t bytes) = 0;

  virtual Result<std::unique_ptr<Event>> record(Stream stream) = 0;
  /// Makes the later work of `stream` wait for the event.
  virtual Status wait(Stream stream, const Event &event) = 0;
  /// Waits for all the copies queued so far.
  virtual Status drain() = 0;
};

} // namespace fuser

#endif // FUSER_RUNTIME_LINK_H

//===- DelayedLink.h - Copies that run as late as they may ------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_EMULATOR_DELAYEDLINK_H
#define FUSER_LIB_TARGET_EMULATOR_DELAYEDLINK_H

#include "HostKernel.h"

#include <array>

namespace fuser::emulator {

/// Holds each copy back until something waits for it, so that a missing wait
/// meets poison or freed memory. With a seed, some copies run at once instead.
/// Work on any other stream is done when it is queued, so a copy that does
/// not wait for the last use of its device memory is an error instead.
class DelayedLink final : public Link {
public:
  explicit DelayedLink(DeviceState &device) : device(device) {}

  Result<void *> pin(size_t bytes) override;
  void unpin(void *block, size_t bytes) override;
  Result<Stream> stream(Direction direction) override;
  Status copy(Direction direction, void *target, const void *source,
              size_t bytes) override;
  Result<std::unique_ptr<Event>> record(Stream stream) override;
  Status wait(Stream stream, const Event &event) override;
  Status drain() override;

private:
  struct Queue {
    uint64_t getEnd() const { return done + pending.size(); }
    /// Runs the work up to `end`, and returns the first error.
    Status runTo(uint64_t end);

    std::deque<std::function<Status()>> pending;
    uint64_t done = 0;
    /// By the heap's clock, the latest work of other streams that it waits for.
    uint64_t awaited = 0;
  };
  struct Mark;

  /// Null for a stream that is not the link's.
  Queue *findQueue(Stream stream);

  DeviceState &device;
  std::mutex mutex;
  /// By direction.
  std::array<Queue, 2> queues;
};

} // namespace fuser::emulator

#endif // FUSER_LIB_TARGET_EMULATOR_DELAYEDLINK_H

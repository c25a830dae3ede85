//===- Faults.h - A link and an allocator that fail on cue ------*- C++ -*-===//

#ifndef FUSER_TEST_SUPPORT_FAULTS_H
#define FUSER_TEST_SUPPORT_FAULTS_H

#include "Support/ForwardingLink.h"
#include "fuser/Runtime/Device.h"

#include <atomic>

namespace fuser::test {

/// Lets a number of uses pass, and fails the next.
class Faults final : public ForwardingLink, public Allocator {
public:
  Faults(Device &device, int allowed)
      : ForwardingLink(device.link()), memory(device.allocator()),
        allowed(allowed) {}

  Status use() {
    return allowed-- == 0 ? Error{ErrorKind::OutOfMemory, "injected"}
                          : Status();
  }

  Result<void *> allocate(size_t bytes, Stream stream) override {
    FUSER_CHECK(use());
    return memory.allocate(bytes, stream);
  }
  void deallocate(void *block, size_t bytes, Stream stream) override {
    memory.deallocate(block, bytes, stream);
  }
  Result<void *> pin(size_t bytes) override {
    FUSER_CHECK(use());
    return ForwardingLink::pin(bytes);
  }
  Status copy(Direction direction, void *target, const void *source,
              size_t bytes) override {
    FUSER_CHECK(use());
    return ForwardingLink::copy(direction, target, source, bytes);
  }
  Result<std::unique_ptr<Event>> record(Stream stream) override {
    FUSER_CHECK(use());
    return ForwardingLink::record(stream);
  }
  Status wait(Stream stream, const Event &event) override {
    FUSER_CHECK(use());
    return ForwardingLink::wait(stream, event);
  }

  CountingAllocator memory;
  std::atomic<int> allowed;
};

} // namespace fuser::test

#endif // FUSER_TEST_SUPPORT_FAULTS_H

//===- ForwardingLink.h - A link to override in part ------------*- C++ -*-===//

#ifndef FUSER_TEST_SUPPORT_FORWARDINGLINK_H
#define FUSER_TEST_SUPPORT_FORWARDINGLINK_H

#include "fuser/Runtime/Link.h"

namespace fuser::test {

class ForwardingLink : public Link {
public:
  explicit ForwardingLink(Link &base) : base(base) {}

  Result<void *> pin(size_t bytes) override { return base.pin(bytes); }
  void unpin(void *block, size_t bytes) override { base.unpin(block, bytes); }
  Result<Stream> stream(Direction direction) override {
    return base.stream(direction);
  }
  Status copy(Direction direction, void *target, const void *source,
              size_t bytes) override {
    return base.copy(direction, target, source, bytes);
  }
  Result<std::unique_ptr<Event>> record(Stream stream) override {
    return base.record(stream);
  }
  Status wait(Stream stream, const Event &event) override {
    return base.wait(stream, event);
  }
  Status drain() override { return base.drain(); }

private:
  Link &base;
};

} // namespace fuser::test

#endif // FUSER_TEST_SUPPORT_FORWARDINGLINK_H

//===- DelayedLink.cpp - Copies that run as late as they may --------------===//

#include "DelayedLink.h"

#include <random>

namespace fuser::emulator {

struct DelayedLink::Mark final : Event {
  Mark(Queue *queue, uint64_t now)
      : queue(queue), end(queue ? queue->getEnd() : now) {}
  Status reach() const { return queue ? queue->runTo(end) : Status(); }

  Queue *queue;
  /// In the queue, or without one by the heap's clock.
  uint64_t end;
};

Status DelayedLink::Queue::runTo(uint64_t end) {
  Status outcome;
  while (done < end) {
    std::function<Status()> work = std::move(pending.front());
    pending.pop_front();
    ++done;
    if (Status status = work(); outcome)
      outcome = std::move(status);
  }
  return outcome;
}

DelayedLink::Queue *DelayedLink::findQueue(Stream stream) {
  for (Queue &queue : queues)
    if (stream.handle == &queue)
      return &queue;
  return nullptr;
}

Result<void *> DelayedLink::pin(size_t bytes) {
  return device.heap.allocate(bytes, {});
}

void DelayedLink::unpin(void *block, size_t bytes) {
  device.heap.deallocate(block, bytes, {});
}

Result<Stream> DelayedLink::stream(Direction direction) {
  return Stream{&queues[std::to_underlying(direction)]};
}

Status DelayedLink::copy(Direction direction, void *target, const void *source,
                         size_t bytes) {
  std::scoped_lock lock(mutex);
  Queue &queue = queues[std::to_underlying(direction)];
  if (device.heap.getLastUse(direction == Direction::ToHost ? source : target) >
      queue.awaited)
    return Error{ErrorKind::Device,
                 "a copy does not wait for the last use of its device memory"};
  queue.pending.emplace_back(
      [=, this] { return device.heap.copy(target, source, bytes); });
  uint64_t seed = device.seed;
  if (seed != 0 && std::mt19937_64(seed + queue.getEnd())() % 2)
    return queue.runTo(queue.getEnd());
  return {};
}

Result<std::unique_ptr<Event>> DelayedLink::record(Stream stream) {
  std::scoped_lock lock(mutex);
  return std::make_unique<Mark>(findQueue(stream), device.heap.now());
}

Status DelayedLink::wait(Stream stream, const Event &event) {
  std::scoped_lock lock(mutex);
  const auto &mark = static_cast<const Mark &>(event);
  Queue *queue = findQueue(stream);
  if (!queue)
    return mark.reach();
  if (mark.queue)
    queue->pending.emplace_back([mark] { return mark.reach(); });
  else
    queue->awaited = std::max(queue->awaited, mark.end);
  return {};
}

Status DelayedLink::drain() {
  std::scoped_lock lock(mutex);
  Status first = queues[0].runTo(queues[0].getEnd());
  Status second = queues[1].runTo(queues[1].getEnd());
  return first ? second : first;
}

} // namespace fuser::emulator

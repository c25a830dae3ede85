//===- Queue.h - The launches of a call, on their way -----------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_QUEUE_H
#define FUSER_LIB_RUNTIME_QUEUE_H

#include "fuser/Runtime/Cache.h"
#include "fuser/Runtime/Value.h"

#include <atomic>

namespace fuser {

/// A run of launches at certain addresses, and perhaps a recording of it.
struct Replay {
  mutable std::atomic<uint32_t> runs = 0;
  mutable std::once_flag recording;
  /// Empty if the device could not record it.
  mutable Work work;
};

/// Takes a call's launches and products to its stream. It can hold them back
/// until the host has something else to do. If they and their addresses are
/// then those of earlier calls, one recording stands for them all.
class Queue {
public:
  /// Fewer launches are cheaper one by one.
  static constexpr size_t shortestRun = 3;

  Queue(const CallContext &context, std::pmr::memory_resource &memory)
      : device(context.device), stream(context.stream), commands(&memory),
        parameters(&memory), kept(&memory) {}

  /// For the launches from now on, which must all be those of the plan. Without
  /// `replays` none is held back.
  void start(uint64_t planId, Cache<Replay> *replays);

  Status add(const Kernel &kernel, const Launch &launch);
  Status add(const MatmulPlan &product, const MatmulOperands &operands);
  /// Frees the storage once what is held back has gone to the stream.
  void release(std::shared_ptr<Storage> storage);
  /// Comes before an allocation, so that little is freed late.
  Status reserve(size_t bytes);
  Status flush();

private:
  struct Command {
    /// One of the two is null.
    const Kernel *kernel;
    const MatmulPlan *product;
    MatmulOperands operands;
    /// Its spans only have the sizes of the next parameters and ranges.
    Launch launch;
  };

  static Status run(std::span<const Command> commands,
                    std::span<const std::byte> parameters,
                    std::span<const MemoryRange> accessible, Stream stream);
  Status runOrReplay();

  Device &device;
  Stream stream;
  uint64_t planId = 0;
  Cache<Replay> *replays = nullptr;

  std::pmr::vector<Command> commands;
  std::pmr::vector<std::byte> parameters;
  std::vector<MemoryRange> accessible;
  std::pmr::vector<std::shared_ptr<Storage>> kept;
  size_t reservedBytes = 0;
};

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_QUEUE_H

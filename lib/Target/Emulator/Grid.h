//===- Grid.h - Runs the threads of a launch --------------------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_EMULATOR_GRID_H
#define FUSER_LIB_TARGET_EMULATOR_GRID_H

#include "fuser/Runtime/Device.h"

namespace fuser::emulator {

constexpr uint32_t warpSize = 32;
constexpr uint32_t maxThreads = 1024, maxCluster = 16;

/// What memory holds before it is written and after it is freed.
constexpr std::byte poison{0xFF};

/// A kernel as host code, which runs one GPU thread.
struct HostCode {
  void (*entry)(const std::byte *parameters);
  std::span<const std::span<std::byte>> sharedArrays;
};

/// Runs every thread, in an order that depends on `seed`, and stops at the
/// first fault. Launches from different host threads take turns.
Status runGrid(const HostCode &code, const Launch &launch, uint64_t seed);

// The rest is called by host code, on behalf of the running GPU thread.

uint32_t threadIndex();
uint32_t blockIndex();
uint32_t threadCount();
uint32_t blockCount();

/// Faults unless the address is aligned and the bytes are accessible.
void checkRead(uintptr_t address, uint64_t bytes, uint64_t alignment);
void checkWrite(uintptr_t address, uint64_t bytes, uint64_t alignment);

/// Faults if `failed` is not 0. `what` continues "thread 1 of block 2 ...".
void faultIf(uint32_t failed, const char *what);

/// `site` tells apart the barriers and shuffles of a kernel.
void barrier(uint32_t site);

/// The two halves of a barrier for all threads of a cluster.
void arriveInCluster();
void waitForCluster(uint32_t site);

/// The dynamic shared memory of this block.
std::byte *sharedMemory();
/// The same place in the shared memory of the cluster's block `rank`.
std::byte *mapToBlock(std::byte *address, uint32_t rank);

/// PTX's `cp.async`. It reads `count` bytes, and fills the rest with zeros. The
/// target holds poison until the thread waits for the copy's group.
void copyLater(std::byte *target, const std::byte *source, uint32_t count,
               uint32_t bytes);
void commitCopies();
/// Completes all but the `pending` latest groups.
void waitForCopies(uint32_t pending);

/// How host code receives two results: in two registers.
struct Pair {
  uint64_t first, second;
};

enum class ShuffleMode : uint8_t { Up, Down, Butterfly, Index };

/// PTX's `shfl.sync`. Returns the value and whether the source lane is valid.
Pair shuffle(uint32_t site, uint32_t mode, uint32_t mask, uint32_t value,
             uint32_t operand, uint32_t clamp);

} // namespace fuser::emulator

#endif // FUSER_LIB_TARGET_EMULATOR_GRID_H

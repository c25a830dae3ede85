//===- Grid.cpp - Runs the threads of a launch ----------------------------===//
//
// Clusters run one after another, and the threads of a cluster on fibers:
//
// 1. A fiber starts thread after thread, until one has to wait at a barrier or
//    a shuffle. So a kernel with neither never switches.
// 2. The last thread to arrive wakes the others. The latest woken runs first,
//    so one warp gets as far ahead of the rest as barriers allow.
// 3. If threads still wait when none can run, they have diverged.
//
// A fault abandons all fibers. Their frames own nothing, which is why this uses
// Boost's bare contexts: its `fiber` class would unwind through generated code.
//
//===----------------------------------------------------------------------===//

#include "Grid.h"

#include <boost/context/detail/fcontext.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <random>
#include <vector>

namespace fuser::emulator {
namespace {

using boost::context::detail::fcontext_t;
using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

constexpr size_t stackBytes = 1 << 19;

/// A stack for each thread of a cluster, each above a guard page. Pages are
/// committed when first touched, and kept for later launches.
std::span<std::byte> getStacks(size_t count) {
  constexpr size_t bytes = size_t{maxThreads} * maxCluster * stackBytes;
  static void *memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  static size_t guarded = 0;
  if (memory == MAP_FAILED)
    return {};
  std::span stacks(static_cast<std::byte *>(memory), bytes);
  for (; guarded < count; ++guarded)
    mprotect(&stacks[guarded * stackBytes], getpagesize(), PROT_NONE);
  return stacks;
}

/// The lane that `shfl.sync` reads, if it is within the lane's segment.
std::optional<uint32_t> sourceLane(ShuffleMode mode, int lane, uint32_t operand,
                                   uint32_t clamp) {
  int b = static_cast<int>(operand % warpSize);
  int segment = static_cast<int>((clamp >> 8) % warpSize);
  int bound =
      (lane & segment) | (static_cast<int>(clamp % warpSize) & ~segment);
  if (mode == ShuffleMode::Up)
    return lane - b >= bound ? std::optional(lane - b) : std::nullopt;
  int source = mode == ShuffleMode::Down ? lane + b
               : mode == ShuffleMode::Butterfly
                   ? lane ^ b
                   : (lane & segment) | (b & ~segment);
  return source <= bound ? std::optional(source) : std::nullopt;
}

struct Copy {
  std::byte *target;
  const std::byte *source;
  uint32_t count, bytes, group;
};

struct Thread {
  fcontext_t context;
  /// The shuffle at which it waits, and what it offers and asks for there.
  uint32_t site, mask, value, source;
  uint32_t received;
  std::vector<Copy> copies;
  uint32_t committed;
  bool hasArrived;
};

/// The threads that wait at one.
struct Barrier {
  std::vector<uint32_t> waiting;
  uint32_t site = 0;
};

struct Block {
  /// In words of the widest access.
  std::vector<std::max_align_t> shared;
  Barrier barrier;
  /// For each warp, a bit for each lane that waits at a shuffle.
  std::array<uint32_t, maxThreads / warpSize> atShuffle{};
  uint32_t finished = 0;

  std::byte *getShared() {
    return reinterpret_cast<std::byte *>(shared.data());
  }
};

class Grid {
public:
  Grid(const HostCode &code, const Launch &launch, std::span<std::byte> stacks);

  Status run(uint64_t seed);

  void checkAccess(uintptr_t address, uint64_t bytes, uint64_t alignment,
                   bool write);
  /// Waits until `count` threads do.
  void wait(Barrier &barrier, uint32_t site, uint32_t count);
  uint32_t exchange(uint32_t site, uint32_t mask, uint32_t value,
                    uint32_t source);

  /// Records a fault of the running thread, and never resumes it.
  template <typename... Parts>
  [[noreturn, gnu::cold]] void fault(const Parts &...parts) {
    status = makeError(ErrorKind::Device, "thread ", getThread(), " of block ",
                       getBlockIndex(), " ", parts...);
    suspend();
    std::unreachable();
  }

  uint32_t getThread() const { return current % launch.threads; }
  uint32_t getRank() const { return current / launch.threads; }
  uint32_t getBlockIndex() const { return firstBlock + getRank(); }

  const Launch &launch;
  /// Threads are numbered through the cluster.
  uint32_t firstBlock = 0, current = 0;
  std::vector<Thread> threads;
  std::vector<Block> blocks;
  Barrier clusterBarrier;

private:
  void runCluster();
  fcontext_t makeFiber(size_t index);
  void runNewThreads();
  void suspend() { scheduler = jump_fcontext(scheduler, nullptr).fctx; }
  Error describeDivergence() const;
  [[noreturn]] void faultOutOfBounds(uintptr_t address, uint64_t bytes,
                                     bool write);

  const HostCode &code;
  std::span<std::byte> stacks;
  /// The launch's ranges, then the shared arrays, the stacks, and each block's
  /// dynamic shared memory.
  std::vector<MemoryRange> ranges;
  Status status;

  fcontext_t scheduler = nullptr;
  std::vector<uint32_t> startOrder, ready;
  uint32_t started = 0, finished = 0;
};

/// The launch whose turn it is.
Grid *running = nullptr;

Grid::Grid(const HostCode &code, const Launch &launch,
           std::span<std::byte> stacks)
    : launch(launch), threads(launch.threads * launch.cluster),
      blocks(launch.cluster), code(code), stacks(stacks),
      ranges(launch.accessible.begin(), launch.accessible.end()),
      startOrder(threads.size()) {
  for (std::span<std::byte> array : code.sharedArrays)
    ranges.push_back({array.data(), array.data() + array.size(), true});
  ranges.push_back({stacks.data(), stacks.data() + stacks.size(), true});
  for (Block &block : blocks) {
    block.shared.resize(launch.sharedBytes / sizeof(std::max_align_t) + 1);
    ranges.push_back(
        {block.getShared(), block.getShared() + launch.sharedBytes, true});
  }
}

Status Grid::run(uint64_t seed) {
  std::mt19937_64 random(seed);
  std::iota(startOrder.begin(), startOrder.end(), 0);
  std::ranges::shuffle(startOrder, random);

  // Steps that are coprime with the count reach every cluster once.
  uint64_t count = launch.blocks / launch.cluster;
  uint64_t first = random() % count, step = random() % count;
  while (std::gcd(step, count) != 1)
    ++step;
  for (uint64_t i = 0; i < count && status; ++i) {
    firstBlock = (first + i * step) % count * launch.cluster;
    runCluster();
  }
  return status;
}

void Grid::runCluster() {
  for (std::span<std::byte> array : code.sharedArrays)
    std::ranges::fill(array, poison);
  for (Block &block : blocks) {
    std::fill_n(block.getShared(), launch.sharedBytes, poison);
    block.finished = 0;
  }
  started = finished = 0;
  size_t fibers = 0;
  while (status && finished < threads.size()) {
    fcontext_t next;
    if (!ready.empty()) {
      current = ready.back();
      ready.pop_back();
      next = threads[current].context;
    } else if (started < threads.size()) {
      next = makeFiber(fibers++);
    } else {
      status = describeDivergence();
      return;
    }
    fcontext_t suspended = jump_fcontext(next, nullptr).fctx;
    threads[current].context = suspended;
  }
}

fcontext_t Grid::makeFiber(size_t index) {
  // Staggered, or the tops of all stacks would compete for the same cache sets.
  size_t bytes = stackBytes - index % 128 * 448;
  return make_fcontext(&stacks[index * stackBytes] + bytes, bytes,
                       [](transfer_t from) {
                         running->scheduler = from.fctx;
                         running->runNewThreads();
                         running->suspend();
                       });
}

void Grid::runNewThreads() {
  do {
    current = startOrder[started++];
    threads[current].copies.clear();
    code.entry(launch.parameters.data());
    ++finished;
    // Its neighbours must not read a block's memory once it is gone.
    if (Block &block = blocks[getRank()];
        ++block.finished == launch.threads && launch.cluster > 1)
      std::fill_n(block.getShared(), launch.sharedBytes, poison);
  } while (started < threads.size() && ready.empty());
}

Error Grid::describeDivergence() const {
  for (uint32_t rank = 0; rank < launch.cluster; ++rank) {
    const Block &block = blocks[rank];
    const auto *warp = std::ranges::find_if(block.atShuffle, std::identity());
    if (warp != block.atShuffle.end())
      return makeError(ErrorKind::Device, "warp ",
                       warp - block.atShuffle.begin(), " of block ",
                       firstBlock + rank, " diverges at a shuffle: only ",
                       std::popcount(*warp), " of its lanes reach it");
    if (size_t count = block.barrier.waiting.size())
      return makeError(ErrorKind::Device, "block ", firstBlock + rank,
                       " diverges at a barrier: only ", count, " of ",
                       launch.threads, " threads reach it");
  }
  return makeError(ErrorKind::Device, "the cluster of block ", firstBlock,
                   " diverges at a barrier: only ",
                   clusterBarrier.waiting.size(), " of ", threads.size(),
                   " threads reach it");
}

void Grid::wait(Barrier &barrier, uint32_t site, uint32_t count) {
  if (!barrier.waiting.empty() && site != barrier.site)
    fault("diverges at a barrier: thread ",
          barrier.waiting.front() % launch.threads, " waits at another one");
  if (barrier.waiting.size() + 1 == count) {
    ready.insert(ready.end(), barrier.waiting.begin(), barrier.waiting.end());
    barrier.waiting.clear();
    return;
  }
  barrier.site = site;
  barrier.waiting.push_back(current);
  suspend();
}

uint32_t Grid::exchange(uint32_t site, uint32_t mask, uint32_t value,
                        uint32_t source) {
  uint32_t self = current, lane = getThread() % warpSize, first = self - lane;
  if (!(mask >> lane & 1))
    fault("is missing from the mask of its own shuffle");
  // The last warp of a block may lack some lanes.
  if (uint32_t lanes = launch.threads - (getThread() - lane); lanes < warpSize)
    mask &= (1U << lanes) - 1;
  Thread &own = threads[self];
  std::tie(own.site, own.mask, own.value, own.source) =
      std::tie(site, mask, value, source);

  uint32_t &waiting = blocks[getRank()].atShuffle[getThread() / warpSize];
  waiting |= 1U << lane;
  if ((waiting & mask) != mask) {
    suspend();
    return threads[self].received;
  }

  waiting &= ~mask;
  for (uint32_t lanes = mask; lanes; lanes &= lanes - 1) {
    uint32_t index = first + std::countr_zero(lanes);
    Thread &peer = threads[index];
    if (peer.site != site || peer.mask != mask)
      fault("diverges at a shuffle: thread ", index % launch.threads,
            " waits at another one");
    // A lane outside the mask gives an undefined value.
    peer.received =
        mask >> peer.source & 1 ? threads[first + peer.source].value : ~0U;
    if (index != self)
      ready.push_back(index);
  }
  return threads[self].received;
}

void Grid::checkAccess(uintptr_t address, uint64_t bytes, uint64_t alignment,
                       bool write) {
  if (uint64_t excess = address & (alignment - 1))
    fault("uses a misaligned address: expected a multiple of ", alignment,
          ", got a remainder of ", excess);
  for (const MemoryRange &range : ranges) {
    uint64_t offset = address - reinterpret_cast<uintptr_t>(range.begin);
    uint64_t size = range.end - range.begin;
    if (offset < size && bytes <= size - offset && (range.writable || !write))
      return;
  }
  if (bytes != 0)
    faultOutOfBounds(address, bytes, write);
}

void Grid::faultOutOfBounds(uintptr_t address, uint64_t bytes, bool write) {
  auto offsetIn = [&](const MemoryRange &range) {
    return address - reinterpret_cast<uintptr_t>(range.begin);
  };
  auto nearest = std::ranges::min_element(ranges, {}, [&](MemoryRange range) {
    uint64_t offset = offsetIn(range), size = range.end - range.begin;
    return offset < size ? 0 : std::min(offset - size + 1, -offset);
  });
  uint64_t offset = offsetIn(*nearest), size = nearest->end - nearest->begin;
  size_t index = nearest - ranges.begin(), given = launch.accessible.size();
  bool inside = offset < size && bytes <= size - offset;
  fault(write ? "writes " : "reads ",
        inside ? "read-only memory: " : "out of bounds: ", bytes,
        " bytes at offset ", static_cast<int64_t>(offset), " of ",
        index < given ? "range " : "on-chip array ",
        index < given ? index : index - given, ", which has ", size, " bytes");
}

} // namespace

Status runGrid(const HostCode &code, const Launch &launch, uint64_t seed) {
  static std::mutex turn;
  std::scoped_lock lock(turn);
  std::span<std::byte> stacks = getStacks(launch.threads * launch.cluster);
  if (stacks.empty())
    return makeError(ErrorKind::OutOfMemory, "cannot map the threads' stacks");
  Grid grid(code, launch, stacks);
  running = &grid;
  Status status = grid.run(seed);
  running = nullptr;
  return status;
}

uint32_t threadIndex() { return running->getThread(); }
uint32_t blockIndex() { return running->getBlockIndex(); }
uint32_t threadCount() { return running->launch.threads; }
uint32_t blockCount() { return running->launch.blocks; }

void checkRead(uintptr_t address, uint64_t bytes, uint64_t alignment) {
  running->checkAccess(address, bytes, alignment, /*write=*/false);
}

void checkWrite(uintptr_t address, uint64_t bytes, uint64_t alignment) {
  running->checkAccess(address, bytes, alignment, /*write=*/true);
}

void faultIf(uint32_t failed, const char *what) {
  if (failed)
    running->fault(what);
}

void barrier(uint32_t site) {
  running->wait(running->blocks[running->getRank()].barrier, site,
                threadCount());
}

static Thread &self() { return running->threads[running->current]; }

void arriveInCluster() {
  faultIf(std::exchange(self().hasArrived, true), "arrives at a barrier twice");
}

void waitForCluster(uint32_t site) {
  faultIf(!std::exchange(self().hasArrived, false),
          "waits at a barrier before it arrives");
  running->wait(running->clusterBarrier, site, running->threads.size());
}

std::byte *sharedMemory() {
  return running->blocks[running->getRank()].getShared();
}

std::byte *mapToBlock(std::byte *address, uint32_t rank) {
  faultIf(rank >= running->launch.cluster, "names a block outside its cluster");
  return running->blocks[rank].getShared() + (address - sharedMemory());
}

void copyLater(std::byte *target, const std::byte *source, uint32_t count,
               uint32_t bytes) {
  faultIf(count > bytes, "copies more bytes than its target takes");
  checkWrite(reinterpret_cast<uintptr_t>(target), bytes, bytes);
  checkRead(reinterpret_cast<uintptr_t>(source), count, bytes);
  std::fill_n(target, bytes, poison);
  self().copies.push_back({target, source, count, bytes, self().committed});
}

void commitCopies() { ++self().committed; }

void waitForCopies(uint32_t pending) {
  std::erase_if(self().copies, [&](const Copy &copy) {
    if (self().committed - copy.group <= pending)
      return false;
    std::fill(std::copy_n(copy.source, copy.count, copy.target),
              copy.target + copy.bytes, std::byte{});
    return true;
  });
}

Pair shuffle(uint32_t site, uint32_t mode, uint32_t mask, uint32_t value,
             uint32_t operand, uint32_t clamp) {
  uint32_t lane = running->getThread() % warpSize;
  std::optional<uint32_t> source = sourceLane(
      static_cast<ShuffleMode>(mode), static_cast<int>(lane), operand, clamp);
  return {running->exchange(site, mask, value, source.value_or(lane)),
          source.has_value()};
}

} // namespace fuser::emulator

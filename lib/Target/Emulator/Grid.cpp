//===- Grid.cpp - Runs the threads of a launch ----------------------------===//
//
// Blocks run one after another, and the threads of a block on fibers:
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

constexpr size_t stackBytes = 1 << 20;

/// A stack for each thread of a block, each above a guard page. Pages are
/// committed when first touched, and kept for later launches.
std::span<std::byte> mapStacks() {
  size_t bytes = maxThreads * stackBytes;
  void *memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED)
    return {};
  std::span stacks(static_cast<std::byte *>(memory), bytes);
  for (size_t offset = 0; offset < bytes; offset += stackBytes)
    mprotect(&stacks[offset], getpagesize(), PROT_NONE);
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

struct Thread {
  fcontext_t context;
  /// The shuffle at which it waits, and what it offers and asks for there.
  uint32_t site, mask, value, source;
  uint32_t received;
};

class Grid {
public:
  Grid(const HostCode &code, const Launch &launch, std::span<std::byte> stacks);

  Status run(uint64_t seed);

  void checkAccess(uintptr_t address, uint64_t bytes, uint64_t alignment,
                   bool write);
  void barrier(uint32_t site);
  uint32_t exchange(uint32_t site, uint32_t mask, uint32_t value,
                    uint32_t source);

  /// Records a fault of the running thread, and never resumes it.
  template <typename... Parts>
  [[noreturn, gnu::cold]] void fault(const Parts &...parts) {
    status = makeError(ErrorKind::Device, "thread ", current, " of block ",
                       block, " ", parts...);
    suspend();
    __builtin_unreachable();
  }

  const Launch &launch;
  uint32_t block = 0, current = 0;

private:
  void runBlock();
  fcontext_t makeFiber(size_t index);
  void runNewThreads();
  void suspend() { scheduler = jump_fcontext(scheduler, nullptr).fctx; }
  Error describeDivergence() const;
  [[noreturn]] void faultOutOfBounds(uintptr_t address, uint64_t bytes,
                                     bool write);

  const HostCode &code;
  std::span<std::byte> stacks;
  /// The launch's ranges, then the shared arrays, then the stacks.
  std::vector<MemoryRange> ranges;
  Status status;

  fcontext_t scheduler = nullptr;
  std::vector<Thread> threads;
  std::vector<uint32_t> startOrder, ready, atBarrier;
  uint32_t started = 0, finished = 0, barrierSite = 0;
  /// For each warp, a bit for each lane that waits at a shuffle.
  std::array<uint32_t, maxThreads / warpSize> atShuffle{};
};

/// The launch whose turn it is.
Grid *running = nullptr;

Grid::Grid(const HostCode &code, const Launch &launch,
           std::span<std::byte> stacks)
    : launch(launch), code(code), stacks(stacks),
      ranges(launch.accessible.begin(), launch.accessible.end()),
      threads(launch.threads), startOrder(launch.threads) {
  for (std::span<std::byte> array : code.sharedArrays)
    ranges.push_back({array.data(), array.data() + array.size(), true});
  ranges.push_back({stacks.data(), stacks.data() + stacks.size(), true});
}

Status Grid::run(uint64_t seed) {
  std::mt19937_64 random(seed);
  std::iota(startOrder.begin(), startOrder.end(), 0);
  std::ranges::shuffle(startOrder, random);

  // Steps that are coprime with the count reach every block once.
  uint64_t first = random() % launch.blocks, step = random() % launch.blocks;
  while (std::gcd(step, launch.blocks) != 1)
    ++step;
  for (uint64_t i = 0; i < launch.blocks && status; ++i) {
    block = (first + i * step) % launch.blocks;
    runBlock();
  }
  return status;
}

void Grid::runBlock() {
  for (std::span<std::byte> array : code.sharedArrays)
    std::ranges::fill(array, poison);
  started = finished = 0;
  size_t fibers = 0;
  while (status && finished < launch.threads) {
    fcontext_t next;
    if (!ready.empty()) {
      current = ready.back();
      ready.pop_back();
      next = threads[current].context;
    } else if (started < launch.threads) {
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
    code.entry(launch.parameters.data());
    ++finished;
  } while (started < launch.threads && ready.empty());
}

Error Grid::describeDivergence() const {
  const auto *warp = std::ranges::find_if(atShuffle, std::identity());
  if (warp != atShuffle.end())
    return makeError(ErrorKind::Device, "warp ", warp - atShuffle.begin(),
                     " of block ", block, " diverges at a shuffle: only ",
                     std::popcount(*warp), " of its lanes reach it");
  return makeError(ErrorKind::Device, "block ", block,
                   " diverges at a barrier: only ", atBarrier.size(), " of ",
                   launch.threads, " threads reach it");
}

void Grid::barrier(uint32_t site) {
  if (!atBarrier.empty() && site != barrierSite)
    fault("diverges at a barrier: thread ", atBarrier.front(),
          " waits at another one");
  if (atBarrier.size() + 1 == launch.threads) {
    // No thread is ready, since all the others wait here.
    std::swap(ready, atBarrier);
    return;
  }
  barrierSite = site;
  atBarrier.push_back(current);
  suspend();
}

uint32_t Grid::exchange(uint32_t site, uint32_t mask, uint32_t value,
                        uint32_t source) {
  uint32_t self = current, lane = self % warpSize, first = self - lane;
  if (!(mask >> lane & 1))
    fault("is missing from the mask of its own shuffle");
  // The last warp of a block may lack some lanes.
  if (uint32_t lanes = launch.threads - first; lanes < warpSize)
    mask &= (1U << lanes) - 1;
  threads[self] = {nullptr, site, mask, value, source, 0};

  uint32_t &waiting = atShuffle[self / warpSize];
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
      fault("diverges at a shuffle: thread ", index, " waits at another one");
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
  static const std::span<std::byte> stacks = mapStacks();
  if (stacks.empty())
    return makeError(ErrorKind::OutOfMemory, "cannot map the threads' stacks");
  static std::mutex turn;
  std::scoped_lock lock(turn);
  Grid grid(code, launch, stacks);
  running = &grid;
  Status status = grid.run(seed);
  running = nullptr;
  return status;
}

uint32_t threadIndex() { return running->current; }
uint32_t blockIndex() { return running->block; }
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

void barrier(uint32_t site) { running->barrier(site); }

Pair shuffle(uint32_t site, uint32_t mode, uint32_t mask, uint32_t value,
             uint32_t operand, uint32_t clamp) {
  uint32_t lane = running->current % warpSize;
  std::optional<uint32_t> source = sourceLane(
      static_cast<ShuffleMode>(mode), static_cast<int>(lane), operand, clamp);
  return {running->exchange(site, mask, value, source.value_or(lane)),
          source.has_value()};
}

} // namespace fuser::emulator

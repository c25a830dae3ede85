//===- PlanArena.cpp - Put temporaries into one block ---------------------===//

#include "Plan.h"

#include <algorithm>

namespace fuser {
namespace {

/// Finds each buffer the first gap that holds it.
class FirstFit {
public:
  size_t take(size_t bytes) {
    bytes = roundUp(bytes, unit);
    auto gap = std::ranges::find_if(
        gaps, [&](Gap other) { return other.end - other.begin >= bytes; });
    size_t offset = std::exchange(gap->begin, gap->begin + bytes);
    if (gap->begin == gap->end)
      gaps.erase(gap);
    reach = std::max(reach, offset + bytes);
    return offset;
  }

  void giveBack(size_t offset, size_t bytes) {
    auto gap = std::ranges::upper_bound(gaps, offset, {}, &Gap::begin);
    if (size_t end = offset + roundUp(bytes, unit); end == gap->begin)
      gap->begin = offset;
    else
      gap = gaps.insert(gap, {offset, end});
    if (gap != gaps.begin() && gap[-1].end == offset) {
      gap[-1].end = gap->end;
      gaps.erase(gap);
    }
  }

  size_t bytes() const { return reach; }

private:
  /// Kernels are fastest on whole sectors, and cuBLASLt asks for this much.
  static constexpr size_t unit = 256;

  struct Gap {
    size_t begin, end;
  };
  /// In order. The last has no end.
  std::vector<Gap> gaps{{0, SIZE_MAX}};
  size_t reach = 0;
};

bool suspends(const PlannedStep &step) {
  const auto *call = getIf<PlannedCall>(step);
  return call && !call->function;
}

Workspace *getWorkspace(const PlannedStep &step) {
  if (auto *launch = getIf<PlannedLaunch>(step))
    return &launch->workspace;
  auto *matmul = getIf<PlannedMatmul>(step);
  return matmul ? &matmul->workspace : nullptr;
}

/// Packs the steps between two suspensions, so that no ticket holds an arena.
class ArenaPacker {
public:
  explicit ArenaPacker(size_t numSlots) : temporaries(numSlots) {}

  /// Appends the steps to `packed`.
  void pack(std::span<PlannedStep> steps, std::vector<PlannedStep> &packed) {
    findTemporaries(steps);
    Arena arena;
    for (size_t i = 0; i < steps.size() && arena.fits(); ++i)
      place(steps[i], i, arena);
    bool isUsed = arena.fits() && arena.offsets.size() > 1;
    if (isUsed)
      for (auto [place, offset] : arena.offsets)
        *place = offset;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (isUsed && i == arena.firstStep)
        packed.emplace_back(
            PlannedArena{std::make_shared<const Layout>(Layout::dense(
                DType::U8, {static_cast<int64_t>(arena.space.bytes())}))});
      packed.push_back(std::move(steps[i]));
      if (isUsed && i == arena.lastStep)
        packed.emplace_back(PlannedArena{});
    }
  }

private:
  struct Arena {
    bool fits() const { return space.bytes() < PlannedArena::maxBytes; }

    size_t take(std::optional<size_t> &place, size_t bytes, size_t step) {
      firstStep = std::min(firstStep, step);
      return offsets.emplace_back(&place, space.take(bytes)).second;
    }
    void giveBack(size_t offset, size_t bytes, size_t step) {
      lastStep = step;
      space.giveBack(offset, bytes);
    }

    FirstFit space;
    std::vector<std::pair<std::optional<size_t> *, size_t>> offsets;
    size_t firstStep = SIZE_MAX, lastStep = 0;
  };

  struct Temporary {
    bool isFreed = false;
    /// A function must get a tensor with storage of its own.
    bool isHandedOut = false;
    /// 0 unless it is in the arena.
    size_t bytes = 0;
    size_t offset = 0;
  };

  void findTemporaries(std::span<const PlannedStep> steps) {
    for (const PlannedStep &step : steps) {
      if (const auto *dealloc = std::get_if<PlannedDealloc>(&step))
        temporaries[dealloc->slot].isFreed = true;
      else if (const auto *call = getIf<PlannedCall>(step))
        for (const Place &argument : call->arguments)
          temporaries[argument.root].isHandedOut = true;
    }
  }

  void place(PlannedStep &step, size_t position, Arena &arena) {
    if (auto *alloc = std::get_if<PlannedAlloc>(&step)) {
      Temporary &temporary = temporaries[alloc->slot];
      if (temporary.isFreed && !temporary.isHandedOut)
        temporary.bytes = alloc->footprint.size();
      if (temporary.bytes != 0)
        temporary.offset =
            arena.take(alloc->arenaOffset, temporary.bytes, position);
    } else if (const auto *dealloc = std::get_if<PlannedDealloc>(&step)) {
      if (const Temporary &temporary = temporaries[dealloc->slot];
          temporary.bytes != 0)
        arena.giveBack(temporary.offset, temporary.bytes, position);
    } else if (Workspace *workspace = getWorkspace(step);
               workspace && workspace->bytes != 0) {
      arena.giveBack(
          arena.take(workspace->arenaOffset, workspace->bytes, position),
          workspace->bytes, position);
    }
  }

  /// By slot.
  std::vector<Temporary> temporaries;
};

} // namespace

void packArenas(Plan &plan, size_t numSlots) {
  std::vector<PlannedStep> packed;
  packed.reserve(plan.steps.size() + 2);
  ArenaPacker packer(numSlots);
  for (auto begin = plan.steps.begin(); begin != plan.steps.end();) {
    auto last = std::find_if(begin, plan.steps.end() - 1, suspends);
    packer.pack({begin, last + 1}, packed);
    begin = last + 1;
  }
  plan.steps = std::move(packed);
}

} // namespace fuser

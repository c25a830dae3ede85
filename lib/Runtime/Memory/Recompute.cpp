//===- Recompute.cpp - Run tasks again for what was dropped ---------------===//

#include "Evictions.h"

#include <ranges>

namespace fuser::memory {
namespace {

/// Leaves out the runs whose every write is dropped before it is read, but for
/// the first of each call.
void eraseUnread(const Dataflow &flow, Sequence &sequence) {
  std::vector<uint32_t> runsLeft(flow.tasks.size());
  for (TaskId id : sequence)
    ++runsLeft[id];
  std::vector<bool> isWanted(flow.contents.size());
  for (TaskId &id : std::views::reverse(sequence)) {
    const Task &task = flow.tasks[id];
    bool isNeeded = !task.isRepeatable ||
                    (--runsLeft[id] == 0 && task.kind == Task::Kind::Call);
    for (ContentId written : task.writes) {
      isNeeded |= isWanted[written];
      isWanted[written] = false;
    }
    if (!isNeeded) {
      id = none;
      continue;
    }
    for (ContentId read : task.reads)
      isWanted[read] = true;
  }
  std::erase(sequence, none);
}

class Rewriter {
public:
  explicit Rewriter(const Evictions &evictions)
      : evictions(evictions), flow(evictions.timeline.problem.flow),
        changes(flow.contents.size()) {}

  std::optional<Sequence> run(size_t maxLength) {
    const Sequence &original = evictions.timeline.sequence;
    for (now = 0; now < original.size(); ++now) {
      // Each pending task waits for the one after it.
      pending.assign(1, original[now]);
      while (!pending.empty())
        if (!advance() || sequence.size() + pending.size() > maxLength)
          return std::nullopt;
    }
    eraseUnread(flow, sequence);
    return std::move(sequence);
  }

private:
  /// What the added runs have done to a content since the last original use.
  enum class Change : uint8_t { None, Written, Overwritten };

  bool isPresent(ContentId content) const {
    if (changes[content] != Change::None)
      return changes[content] == Change::Written;
    auto [exists, gap] = evictions.timeline.find(content, now);
    return exists && evictions.get(gap) != Evictions::Way::Dropped;
  }

  /// Runs the last pending task, or else queues the recipe of what it lacks.
  bool advance() {
    const Task &task = flow.tasks[pending.back()];
    for (ContentId read : task.reads) {
      if (isPresent(read))
        continue;
      pending.push_back(flow.contents[read].recipe);
      return flow.tasks[pending.back()].isRepeatable;
    }

    sequence.push_back(pending.back());
    pending.pop_back();
    if (pending.empty()) {
      for (const std::vector<ContentId> *used : {&task.reads, &task.writes})
        for (ContentId content : *used)
          changes[content] = Change::None;
      return true;
    }
    for (ContentId written : task.writes) {
      changes[written] = Change::Written;
      if (ContentId previous = flow.contents[written].previous;
          previous != none)
        changes[previous] = Change::Overwritten;
    }
    return true;
  }

  const Evictions &evictions;
  const Dataflow &flow;
  std::vector<Change> changes;
  Position now = 0;
  Sequence pending, sequence;
};

} // namespace

std::optional<Sequence> recomputeDropped(const Evictions &evictions,
                                         size_t maxLength) {
  return Rewriter(evictions).run(maxLength);
}

} // namespace fuser::memory

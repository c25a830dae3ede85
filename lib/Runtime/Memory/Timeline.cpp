//===- Timeline.cpp - What a sequence of tasks keeps in memory ------------===//

#include "Timeline.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace fuser::memory {

Nanoseconds toNanoseconds(double seconds) {
  // The cap keeps the sum over any sequence from overflowing.
  constexpr double longest = 100;
  return static_cast<Nanoseconds>(std::min(seconds, longest) * 1e9) + 1;
}

Timeline::Timeline(const Problem &problem, Sequence tasks)
    : problem(problem), sequence(std::move(tasks)), live(sequence.size() + 1),
      times(sequence.size() + 1), firstSpans(problem.flow.contents.size() + 1),
      positions(problem.flow.tasks.size()) {
  const Dataflow &flow = problem.flow;
  // At first `live` holds the change from each position to the next.
  auto occupy = [&](Position begin, Position end, int64_t bytes) {
    live[begin] += bytes;
    live[end] -= bytes;
  };
  std::vector<bool> isHandedOut(flow.contents.size());
  std::vector<uint32_t> lastStays(flow.contents.size());
  std::vector<Span> unsorted;
  unsorted.reserve(3 * sequence.size());
  stays.reserve(flow.contents.size());
  gaps.reserve(2 * sequence.size());

  for (Position now = 0; now < sequence.size(); ++now) {
    const Task &task = flow.tasks[sequence[now]];
    const Problem::Cost &cost = problem.costs[sequence[now]];
    positions[sequence[now]] = now;
    times[now + 1] = times[now] + toNanoseconds(cost.seconds);
    occupy(now, now + 1, cost.workspace);
    for (ContentId read : task.reads) {
      if (!flow.contents[read].isOwned)
        continue;
      Stay &stay = stays[lastStays[read]];
      Position idle = std::exchange(stay.last, now) + 1;
      occupy(idle, now + 1, problem.bytes[read]);
      Span &span = unsorted.emplace_back(Span{read, idle - 1, now, none});
      if (idle < now && problem.bytes[read] != 0 &&
          flow.contents[read].isEvictable && !isHandedOut[read]) {
        span.gap = gaps.size();
        gaps.push_back({read, idle, now, stay.first});
      }
      if (task.kind == Task::Kind::Suspend)
        isHandedOut[read] = true;
    }
    for (ContentId written : task.writes) {
      if (!flow.contents[written].isOwned)
        continue;
      stays.push_back({written, now, now});
      lastStays[written] = stays.size() - 1;
      if (flow.contents[written].previous == none)
        occupy(now, now + 1, problem.bytes[written]);
    }
  }
  live.pop_back();
  std::partial_sum(live.begin(), live.end(), live.begin());
  index(unsorted);
}

void Timeline::index(const std::vector<Span> &unsorted) {
  for (const Span &span : unsorted)
    ++firstSpans[span.content];
  std::partial_sum(firstSpans.begin(), firstSpans.end(), firstSpans.begin());
  spans.resize(unsorted.size());
  for (const Span &span : std::views::reverse(unsorted))
    spans[--firstSpans[span.content]] = span;
}

int64_t Timeline::getPeak() const { return std::ranges::max(live); }

std::vector<int64_t> Timeline::getFloors() const {
  std::vector<int64_t> floors(live.size());
  std::adjacent_difference(live.begin(), live.end(), floors.begin());
  for (const Gap &gap : gaps) {
    floors[gap.begin] -= problem.bytes[gap.content];
    floors[gap.end] += problem.bytes[gap.content];
  }
  std::partial_sum(floors.begin(), floors.end(), floors.begin());
  return floors;
}

Timeline::Presence Timeline::find(ContentId id, Position position) const {
  const Content &content = problem.flow.contents[id];
  if (!content.isOwned)
    return {content.overwriter == none ||
            position <= positions[content.overwriter]};
  std::span own(spans.begin() + firstSpans[id],
                spans.begin() + firstSpans[id + 1]);
  auto span = std::ranges::lower_bound(own, position, {}, &Span::to);
  if (span == own.end() || span->from >= position)
    return {};
  return {true, span->gap};
}

} // namespace fuser::memory

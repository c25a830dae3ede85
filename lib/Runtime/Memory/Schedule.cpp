//===- Schedule.cpp - From evictions to a list of actions -----------------===//
//
// A copy out starts as soon as its content is written, and the content's memory
// is freed as late as the budget allows. A copy in starts as early as the
// budget allows. So each has the most time to hide behind tasks.
//
//===----------------------------------------------------------------------===//

#include "Evictions.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

namespace fuser::memory {
namespace {

using Kind = Action::Kind;

/// Collects actions in any order, and lists them by position and kind.
class Agenda {
public:
  explicit Agenda(size_t positions) : starts(positions * numKinds + 1) {
    entries.reserve(4 * positions);
  }

  void add(Position position, Kind kind, uint32_t id) {
    entries.emplace_back(position * numKinds + std::to_underlying(kind),
                         Action{kind, id});
    ++starts[entries.back().first + 1];
  }

  /// Actions of one position and kind stay in the order they were added.
  std::vector<Action> list() && {
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Action> actions(entries.size());
    for (auto [key, action] : entries)
      actions[starts[key]++] = action;
    return actions;
  }

private:
  static constexpr size_t numKinds = static_cast<size_t>(Kind::Free) + 1;
  std::vector<std::pair<uint32_t, Action>> entries;
  std::vector<uint32_t> starts;
};

void addTasks(const Timeline &timeline, Agenda &agenda) {
  const Dataflow &flow = timeline.problem.flow;
  const Sequence &sequence = timeline.sequence;
  for (Position now = 0; now < sequence.size(); ++now)
    agenda.add(now, Kind::Run, sequence[now]);
  for (const Stay &stay : timeline.stays) {
    const Content &content = flow.contents[stay.content];
    bool isLeaving = stay.last + 1 == sequence.size();
    bool isReceived = flow.tasks[content.writer].kind != Task::Kind::Compute;
    if (content.previous == none && !isReceived)
      agenda.add(stay.first, Kind::Allocate, stay.content);
    if (content.overwriter != sequence[stay.last] && !isLeaving)
      agenda.add(stay.last, Kind::Free, stay.content);
  }
}

void addCopies(Evictions &evictions, int64_t limit, Agenda &agenda) {
  const Timeline &timeline = evictions.timeline;
  const std::vector<int64_t> &bytes = timeline.problem.bytes;
  RangeMax &live = evictions.live;
  std::vector<const Gap *> loads, stores;
  std::vector<bool> isStored(bytes.size());
  for (const Gap &gap : timeline.gaps) {
    if (evictions.get(&gap - timeline.gaps.data()) == Evictions::Way::Kept)
      continue;
    loads.push_back(&gap);
    if (isStored[gap.content])
      agenda.add(gap.begin, Kind::Evict, gap.content);
    else
      stores.push_back(&gap);
    isStored[gap.content] = true;
  }

  // The copy that ends last gets the first claim to what room there is.
  std::ranges::sort(stores, {}, [](const Gap *gap) {
    return std::tuple(gap->written, gap->begin, gap->content);
  });
  for (const Gap *store : std::views::reverse(stores)) {
    auto [content, begin, end, written] = *store;
    Position evicted =
        live.findFirstAbove(begin, end, limit - bytes[content]).value_or(begin);
    live.add(begin, evicted, bytes[content]);
    agenda.add(evicted, Kind::Evict, content);
  }
  for (const Gap *store : stores)
    agenda.add(store->written, Kind::Store, store->content);

  // The link serves them in turn, so none may pass one that is needed sooner.
  Position start = 0;
  for (const Gap *load : loads) {
    auto [content, begin, end, written] = *load;
    size_t full =
        live.findLastAbove(begin, end, limit - bytes[content]).value_or(begin);
    start = std::max<Position>(start, full + 1);
    live.add(start, end, bytes[content]);
    agenda.add(start, Kind::Load, content);
    agenda.add(end, Kind::Await, content);
  }
}

/// Places each stored content at the lowest offset that is free until its last
/// copy in has ended.
void layOutHost(const Problem &problem, Schedule &schedule) {
  std::vector<uint32_t> loadsLeft(problem.bytes.size());
  for (auto [kind, id] : schedule.actions)
    if (kind == Kind::Await)
      ++loadsLeft[id];

  schedule.hostOffsets.resize(problem.bytes.size());
  // From the end of each hole to its start.
  std::map<int64_t, int64_t> holes{{INT64_MAX, 0}};
  for (auto [kind, id] : schedule.actions) {
    if (kind == Kind::Store) {
      auto hole = std::ranges::find_if(holes, [&](auto candidate) {
        return candidate.first - candidate.second >= problem.bytes[id];
      });
      schedule.hostOffsets[id] = hole->second;
      hole->second += problem.bytes[id];
      schedule.hostBytes = std::max(schedule.hostBytes, hole->second);
      if (hole->first == hole->second)
        holes.erase(hole);
    } else if (kind == Kind::Await && --loadsLeft[id] == 0) {
      int64_t start = schedule.hostOffsets[id], end = start + problem.bytes[id];
      if (auto below = holes.extract(start))
        start = below.mapped();
      auto above = holes.upper_bound(end);
      holes[above->second == end ? above->first : end] = start;
    }
  }
}

/// Plays the actions on three streams.
double simulate(const Problem &problem, const std::vector<Action> &actions,
                const CostModel &costs) {
  double now = 0, out = 0, in = 0;
  std::vector<double> copied(problem.bytes.size());
  for (auto [kind, id] : actions) {
    if (kind == Kind::Run) {
      now += problem.costs[id].seconds;
    } else if (kind == Kind::Evict || kind == Kind::Await) {
      now = std::max(now, copied[id]);
    } else if (kind == Kind::Store || kind == Kind::Load) {
      auto bytes = static_cast<double>(problem.bytes[id]);
      double &stream = kind == Kind::Store ? out : in;
      copied[id] = stream = std::max(stream, now) + costs.secondsToCopy(bytes);
      // Even a hidden copy takes its share of the device's memory bandwidth.
      now += bytes / costs.memoryBytesPerSecond / 4;
    }
  }
  return now;
}

} // namespace

Schedule makeSchedule(Evictions evictions, const Budget &budget) {
  const Timeline &timeline = evictions.timeline;
  Agenda agenda(timeline.sequence.size());
  addTasks(timeline, agenda);
  addCopies(evictions, static_cast<int64_t>(budget.bytes), agenda);

  Schedule schedule{std::move(agenda).list()};
  layOutHost(timeline.problem, schedule);
  schedule.seconds = simulate(timeline.problem, schedule.actions, budget.costs);
  return schedule;
}

} // namespace fuser::memory

//===- ChooseEvictions.cpp - Evict what costs the least time --------------===//
//
// 1. Find the task at which memory is furthest over the budget.
// 2. Of the contents that are idle there, evict the one that adds the least
//    time for each byte of excess that it removes. Repeat until it fits.
// 3. Go back to 1 until every task fits.
// 4. Undo the evictions that later ones made needless.
//
// An offload costs the part of its copies that cannot hide behind tasks, given
// the copies chosen before it. A drop costs the tasks that must run again.
//
//===----------------------------------------------------------------------===//

#include "Evictions.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>

namespace fuser::memory {
namespace {

/// A recipe is followed through at most this many tasks.
constexpr size_t maxRecipeLength = 32;
/// Makes a copy dearer than any recipe.
constexpr double lastResortPrice = 1e12;

/// The times at which one direction of the link is busy.
class Bookings {
public:
  /// The part of a copy that does not fit between `begin` and `end`.
  Nanoseconds getShortfall(Nanoseconds begin, Nanoseconds end,
                           Nanoseconds duration) const {
    for (auto next = busy.upper_bound(begin);
         next != busy.end() && next->second < end && duration > 0; ++next) {
      duration -= std::max<Nanoseconds>(next->second - begin, 0);
      begin = next->first;
    }
    return std::max<Nanoseconds>(
        duration - std::max<Nanoseconds>(end - begin, 0), 0);
  }

  /// Takes the earliest free time between `begin` and `end`.
  void book(Nanoseconds begin, Nanoseconds end, Nanoseconds duration) {
    Nanoseconds start = begin;
    auto reach = [&] {
      return std::max(begin, std::min(begin + duration, end));
    };
    for (auto next = busy.lower_bound(begin);
         next != busy.end() && next->second <= reach();
         next = busy.erase(next)) {
      start = std::min(start, next->second);
      duration -= std::max<Nanoseconds>(next->second - begin, 0);
      begin = next->first;
    }
    busy[reach()] = start;
  }

private:
  /// From the end of each interval to its start.
  std::map<Nanoseconds, Nanoseconds> busy;
};

/// The cheaper way to evict in one gap.
struct Option {
  /// The time added for each byte of excess removed.
  double score;
  uint32_t gap;
  Position length;
  std::optional<Nanoseconds> dropCost;

  /// Among equal scores, a longer gap relieves more of the other tasks.
  bool operator<(const Option &other) const {
    return std::tie(other.score, length, gap) <
           std::tie(score, other.length, other.gap);
  }
};

/// A factor between 1/2 and 2, which the two numbers decide.
double getJitter(uint64_t seed, uint64_t number) {
  uint64_t bits = seed << 32 | number;
  for (int round = 0; round < 2; ++round)
    bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15;
  double root = 1 + static_cast<double>(bits >> 40) * 0x1p-24;
  return root * root / 2;
}

RangeMax indexByBegin(const std::vector<Gap> &gaps) {
  std::vector<int64_t> negated(gaps.size());
  std::ranges::transform(gaps, negated.begin(),
                         [](const Gap &gap) { return -int64_t{gap.begin}; });
  return RangeMax(negated);
}

class Chooser {
public:
  Chooser(Evictions &evictions, const Budget &budget, const Policy &policy)
      : evictions(evictions), timeline(evictions.timeline),
        problem(timeline.problem), gaps(timeline.gaps), costs(budget.costs),
        policy(policy), limit(static_cast<int64_t>(budget.bytes)),
        begins(indexByBegin(gaps)), isStored(problem.bytes.size()) {}

  bool run() {
    RangeMax &live = evictions.live;
    while (live.max() > limit) {
      excess = live.max() - limit;
      worst = live.findFirstAbove(0, timeline.live.size(), live.max() - 1)
                  .value_or(0);
      if (!relieveWorst())
        return false;
    }
    for (auto id = chosen.rbegin(); id != chosen.rend(); ++id) {
      const Gap &gap = gaps[*id];
      if (!live.findFirstAbove(gap.begin, gap.end, limit - getBytes(gap)))
        evictions.undo(*id);
    }
    return true;
  }

private:
  int64_t getBytes(const Gap &gap) const { return problem.bytes[gap.content]; }

  bool relieveWorst() {
    std::vector<Option> idle;
    size_t next =
        std::ranges::upper_bound(gaps, worst, {}, &Gap::end) - gaps.begin();
    while (auto id =
               begins.findFirstAbove(next, gaps.size(), -int64_t{worst} - 1)) {
      if (!evictions.isEvicted(*id))
        idle.push_back(assess(*id));
      next = *id + 1;
    }

    // Scores only rise, so an option is assessed again when it comes up.
    std::priority_queue options(std::less<>(), std::move(idle));
    while (excess > 0 && !options.empty()) {
      Option best = assess(options.top().gap);
      options.pop();
      if (!options.empty() && best < options.top())
        options.push(best);
      else
        take(best);
    }
    return excess <= 0;
  }

  Option assess(uint32_t id) {
    const Gap &gap = gaps[id];
    Option option{getOffloadCost(gap), id, gap.end - gap.begin};
    if (policy.mayDrop)
      option.dropCost = getDropCost(gap, option.score);
    if (option.dropCost)
      option.score = static_cast<double>(*option.dropCost);
    option.score /= static_cast<double>(std::min(getBytes(gap), excess));
    if (policy.seed)
      option.score *= getJitter(policy.seed, id);
    return option;
  }

  Nanoseconds getCopyTime(const Gap &gap) const {
    return toNanoseconds(
        costs.secondsToCopy(static_cast<double>(getBytes(gap))));
  }

  /// A copy out is hidden between its content's write and the worst task, and a
  /// copy in between that task and the next read.
  double getOffloadCost(const Gap &gap) const {
    const std::vector<Nanoseconds> &times = timeline.times;
    Nanoseconds copy = getCopyTime(gap), busy = copy;
    Nanoseconds stall =
        in.getShortfall(-times[gap.end], -times[worst + 1], copy);
    double price = policy.linkPrice;
    if (!isStored[gap.content]) {
      busy += copy;
      stall += out.getShortfall(times[gap.written + 1], times[worst], copy);
      if (getBytes(gap) > policy.hostBytes - storedBytes)
        price = lastResortPrice;
    }
    return static_cast<double>(stall) + price * static_cast<double>(busy) / 2;
  }

  /// The time to recompute a content at the end of its gap, if that is possible
  /// and below `bound`.
  std::optional<Nanoseconds> getDropCost(const Gap &gap, double bound) {
    const Dataflow &flow = problem.flow;
    Nanoseconds cost = 0;
    recipe.assign(1, flow.contents[gap.content].writer);
    for (size_t i = 0; i < recipe.size(); ++i) {
      const Task &task = flow.tasks[recipe[i]];
      if (!task.isRepeatable || recipe.size() > maxRecipeLength)
        return std::nullopt;
      cost += toNanoseconds(problem.costs[recipe[i]].seconds);
      for (ContentId read : task.reads) {
        TaskId writer = flow.contents[read].writer;
        // An input that is dropped too comes back early, and may have to go
        // again. Counting it keeps runs of drops short.
        if (timeline.holds(read, gap.end))
          cost += evictions.findDrop(read, gap.end).value_or(0);
        else if (std::ranges::find(recipe, writer) == recipe.end())
          recipe.push_back(writer);
      }
      cost = std::min(cost, timeline.times.back());
      if (static_cast<double>(cost) >= bound)
        return std::nullopt;
    }
    return cost;
  }

  void take(const Option &option) {
    const Gap &gap = gaps[option.gap];
    chosen.push_back(option.gap);
    excess -= getBytes(gap);
    if (option.dropCost)
      return evictions.drop(option.gap, *option.dropCost);

    evictions.offload(option.gap);
    const std::vector<Nanoseconds> &times = timeline.times;
    in.book(-times[gap.end], -times[worst + 1], getCopyTime(gap));
    if (isStored[gap.content])
      return;
    out.book(times[gap.written + 1], times[worst], getCopyTime(gap));
    isStored[gap.content] = true;
    storedBytes += getBytes(gap);
  }

  Evictions &evictions;
  const Timeline &timeline;
  const Problem &problem;
  const std::vector<Gap> &gaps;
  const CostModel &costs;
  const Policy &policy;
  int64_t limit;
  /// Finds the gaps that begin by some position.
  RangeMax begins;

  Position worst = 0;
  int64_t excess = 0;
  std::vector<uint32_t> chosen;
  /// Copies in are booked backward from their deadlines, so in negated time.
  Bookings out, in;
  std::vector<bool> isStored;
  int64_t storedBytes = 0;
  std::vector<TaskId> recipe;
};

} // namespace

bool chooseEvictions(Evictions &evictions, const Budget &budget,
                     const Policy &policy) {
  return Chooser(evictions, budget, policy).run();
}

} // namespace fuser::memory

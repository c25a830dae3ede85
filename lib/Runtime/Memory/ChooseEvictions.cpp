//===- ChooseEvictions.cpp - Evict what costs the least time --------------===//
//
// 1. Find the task at which memory is furthest over the budget.
// 2. Of the contents that are idle there, evict the one that adds the least
//    time for each byte of excess that it removes. Repeat until it fits.
// 3. Go back to 1 until every task fits. Each visit takes linear time, so
//    after some the remaining tasks are taken in one sweep instead.
// 4. Undo the evictions that later ones made needless.
//
// An offload costs the part of its copies that cannot hide behind tasks, given
// the copies chosen before it. A drop costs the tasks that must run again.
//
//===----------------------------------------------------------------------===//

#include "Evictions.h"

#include <algorithm>
#include <map>
#include <queue>
#include <ranges>

namespace fuser::memory {
namespace {

using Way = Evictions::Way;

/// A recipe is followed through at most this many tasks.
constexpr size_t maxRecipeLength = 32;
/// The gaps that may be looked at in all, in search of the worst tasks'
/// options.
constexpr size_t minScans = 4, minScannedGaps = 20'000;
/// A drop beside other drops lengthens a run that must be recomputed together,
/// and perhaps repeatedly. This share of the run counts, which spaces them out.
constexpr double runWeight = 0.25;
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

/// Joins drops into runs, in which each needs another to be recomputed.
class Runs {
public:
  explicit Runs(size_t gaps) : members(gaps) {}

  Nanoseconds getTime(uint32_t gap) {
    return gap == none ? 0 : members[find(gap)].time;
  }
  void addTime(uint32_t gap, Nanoseconds time) {
    members[find(gap)].time += time;
  }
  void join(uint32_t gap, uint32_t other) {
    if (other == none || (gap = find(gap)) == (other = find(other)))
      return;
    members[gap].parent = other;
    members[other].time += members[gap].time;
  }

private:
  struct Member {
    uint32_t parent = none;
    Nanoseconds time = 0;
  };

  uint32_t find(uint32_t gap) {
    uint32_t root = gap;
    while (members[root].parent != none)
      root = members[root].parent;
    while (gap != root)
      gap = std::exchange(members[gap].parent, root);
    return root;
  }

  std::vector<Member> members;
};

/// The cheaper way to evict in one gap.
struct Option {
  /// The time added for each byte of excess removed.
  float score;
  uint32_t gap;
  Position length;
  Way way;

  /// Among equal scores, a longer gap relieves more of the other tasks.
  bool operator<(const Option &other) const {
    return std::tie(other.score, length, gap) <
           std::tie(score, other.length, other.gap);
  }
};
using Options = std::priority_queue<Option>;

/// A factor between 1/2 and 2, which the two numbers decide.
double getJitter(uint64_t seed, uint64_t number) {
  uint64_t bits = seed << 32 | number;
  for (int round = 0; round < 2; ++round)
    bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15;
  double root = 1 + static_cast<double>(bits >> 40) * 0x1p-24;
  return root * root / 2;
}

class Chooser {
public:
  Chooser(Evictions &evictions, int64_t limit, const CostModel &costs,
          const Policy &policy)
      : evictions(evictions), live(evictions.live),
        timeline(evictions.timeline), problem(timeline.problem),
        gaps(timeline.gaps), costs(costs), policy(policy), limit(limit),
        isStored(problem.bytes.size()), runs(gaps.size()),
        dependents(gaps.size(), none) {}

  bool run() {
    size_t scans = std::max(minScans, minScannedGaps / (gaps.size() + 1));
    for (; live.max() > limit && scans > 0; --scans)
      if (!relieveWorst())
        return false;
    if (live.max() > limit && !sweep())
      return false;
    for (uint32_t id : std::views::reverse(chosen)) {
      const Gap &gap = gaps[id];
      if (!live.findFirstAbove(gap.begin, gap.end, limit - getBytes(gap)))
        evictions.set(id, Way::Kept);
    }
    return true;
  }

private:
  int64_t getBytes(const Gap &gap) const { return problem.bytes[gap.content]; }

  bool isOption(uint32_t gap) const {
    return gaps[gap].begin <= worst && worst < gaps[gap].end &&
           evictions.get(gap) == Way::Kept;
  }

  /// Moves to the first task above `level`, and returns whether there is one.
  bool moveAbove(int64_t level) {
    std::optional<size_t> found =
        live.findFirstAbove(0, timeline.live.size(), level);
    worst = found.value_or(0);
    excess = live.get(worst) - limit;
    return found.has_value();
  }

  bool relieveWorst() {
    moveAbove(live.max() - 1);
    std::vector<Option> idle;
    for (uint32_t gap = 0; gap < gaps.size(); ++gap)
      if (isOption(gap))
        idle.push_back(assess(gap));
    Options options({}, std::move(idle));
    return relieve(options);
  }

  bool sweep() {
    isSweeping = true;
    std::vector<std::pair<Position, uint32_t>> waiting;
    for (uint32_t gap = 0; gap < gaps.size(); ++gap)
      if (evictions.get(gap) == Way::Kept)
        waiting.emplace_back(gaps[gap].begin, gap);
    std::ranges::sort(waiting, std::greater());
    Options options;
    while (moveAbove(limit)) {
      for (; !waiting.empty() && waiting.back().first <= worst;
           waiting.pop_back())
        if (isOption(waiting.back().second))
          options.push(assess(waiting.back().second));
      if (!relieve(options))
        return false;
    }
    return true;
  }

  /// Scores rise with each choice, so an option is assessed again in its turn.
  bool relieve(Options &options) {
    while (excess > 0 && !options.empty()) {
      Option known = options.top();
      options.pop();
      if (!isOption(known.gap))
        continue;
      // Without some slack, each small rise would cycle through all options.
      Option fresh = assess(known.gap);
      if (fresh.score > known.score * 1.05F && !options.empty() &&
          fresh < options.top())
        options.push(fresh);
      else
        take(fresh);
    }
    return excess <= 0;
  }

  Option assess(uint32_t id) {
    const Gap &gap = gaps[id];
    double cost = getOffloadCost(gap);
    Way way = Way::Offloaded;
    if (policy.mayDrop && findRecipe(gap, cost)) {
      Nanoseconds beside = runs.getTime(dependents[id]);
      for (uint32_t input : inputs)
        beside +=
            evictions.get(input) == Way::Dropped ? runs.getTime(input) : 0;
      if (double drop = static_cast<double>(recipeTime) +
                        runWeight * static_cast<double>(beside);
          drop < cost)
        std::tie(cost, way) = std::pair(drop, Way::Dropped);
    }
    // In a sweep the score must last beyond this task's excess.
    cost /= static_cast<double>(isSweeping ? getBytes(gap)
                                           : std::min(getBytes(gap), excess));
    if (policy.seed)
      cost *= getJitter(policy.seed, id);
    return {static_cast<float>(cost), id, gap.end - gap.begin, way};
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

  /// Whether a content can be recomputed at the end of its gap, in less time
  /// than `bound`. Sets `recipe`, `recipeTime` and `inputs`.
  bool findRecipe(const Gap &gap, double bound) {
    const Dataflow &flow = problem.flow;
    recipe.assign(1, flow.contents[gap.content].recipe);
    recipeTime = 0;
    inputs.clear();
    for (size_t i = 0; i < recipe.size(); ++i) {
      const Task &task = flow.tasks[recipe[i]];
      recipeTime += toNanoseconds(problem.costs[recipe[i]].seconds);
      if (!task.isRepeatable || recipe.size() > maxRecipeLength ||
          static_cast<double>(recipeTime) >= bound)
        return false;
      for (ContentId read : task.reads) {
        TaskId writer = flow.contents[read].recipe;
        auto [exists, inputGap] = timeline.find(read, gap.end);
        if (inputGap != none)
          inputs.push_back(inputGap);
        if (!exists && !std::ranges::contains(recipe, writer))
          recipe.push_back(writer);
      }
    }
    return true;
  }

  /// Must follow the option's assessment.
  void take(const Option &option) {
    chosen.push_back(option.gap);
    evictions.set(option.gap, option.way);
    excess -= getBytes(gaps[option.gap]);
    if (option.way == Way::Dropped)
      joinRuns(option.gap);
    else
      bookCopies(gaps[option.gap]);
  }

  void joinRuns(uint32_t gap) {
    runs.addTime(gap, recipeTime);
    runs.join(gap, dependents[gap]);
    for (uint32_t input : inputs) {
      if (evictions.get(input) == Way::Dropped)
        runs.join(gap, input);
      else
        dependents[input] = gap;
    }
  }

  void bookCopies(const Gap &gap) {
    const std::vector<Nanoseconds> &times = timeline.times;
    in.book(-times[gap.end], -times[worst + 1], getCopyTime(gap));
    if (isStored[gap.content])
      return;
    out.book(times[gap.written + 1], times[worst], getCopyTime(gap));
    isStored[gap.content] = true;
    storedBytes += getBytes(gap);
  }

  Evictions &evictions;
  RangeMax &live;
  const Timeline &timeline;
  const Problem &problem;
  const std::vector<Gap> &gaps;
  const CostModel &costs;
  const Policy &policy;
  int64_t limit;

  Position worst = 0;
  int64_t excess = 0;
  bool isSweeping = false;
  std::vector<uint32_t> chosen;
  /// Copies in are booked backward from their deadlines, so in negated time.
  Bookings out, in;
  std::vector<bool> isStored;
  int64_t storedBytes = 0;
  Runs runs;
  /// By gap, a drop whose recipe reads the content there.
  std::vector<uint32_t> dependents;

  std::vector<TaskId> recipe;
  Nanoseconds recipeTime = 0;
  /// The gaps in which the recipe finds what it reads.
  std::vector<uint32_t> inputs;
};

} // namespace

bool chooseEvictions(Evictions &evictions, int64_t limit,
                     const CostModel &costs, const Policy &policy) {
  return Chooser(evictions, limit, costs, policy).run();
}

} // namespace fuser::memory

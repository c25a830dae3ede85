//===- StepOrder.cpp - Order steps for a low peak -------------------------===//
//
// List scheduling makes three orders, and the first with the lowest estimated
// peak wins:
//
// 1. As written.
// 2. As written, but a step that frees as much as it allocates runs at once.
// 3. Likewise, but depth first. As in Sethi-Ullman numbering, a step's operands
//    go in the order of how much more memory they need than they leave behind.
//
// In each, a step that would best write over a buffer waits for that buffer's
// other readers, as long as anything else can run.
//
//===----------------------------------------------------------------------===//

#include "fuser/Runtime/Memory/StepOrder.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <queue>
#include <span>
#include <tuple>
#include <utility>

namespace fuser::memory {
namespace {

using Buffer = StepGraph::Buffer;

struct Order {
  std::vector<unsigned> steps;
  double peak = 0;
};

/// Runs the ready step of the lowest rank, again and again.
class ListScheduler {
public:
  ListScheduler(const StepGraph &graph, std::span<const unsigned> ranks,
                bool isEager)
      : graph(graph), ranks(ranks), isEager(isEager) {
    for (const StepGraph::Step &step : graph.steps)
      states.push_back({step.predecessors.size()});
    for (const Buffer &buffer : graph.buffers)
      readersLeft.push_back(buffer.readers.size());
  }

  Order run() {
    for (unsigned buffer = 0; buffer < graph.buffers.size(); ++buffer)
      noteLastReader(buffer);
    for (unsigned step = 0; step < states.size(); ++step)
      offer(step);
    while (!ready.empty()) {
      unsigned step = std::get<2>(ready.top());
      ready.pop();
      if (!std::exchange(states[step].isDone, true))
        execute(step);
    }
    return std::move(order);
  }

private:
  enum Urgency : uint8_t { Frees, Normal, Waits };
  using Entry = std::tuple<Urgency, unsigned, unsigned>;

  struct State {
    size_t predecessorsLeft;
    double freed = 0;
    bool isDone = false;
  };

  /// Queues a step that is ready. It is offered again when it gets more urgent.
  void offer(unsigned number) {
    const StepGraph::Step &step = graph.steps[number];
    const State &state = states[number];
    if (state.predecessorsLeft)
      return;
    Urgency urgency = Normal;
    if (std::ranges::any_of(step.overwrites, [&](unsigned buffer) {
          return readersLeft[buffer] > 1;
        }))
      urgency = Waits;
    else if (isEager && state.freed > 0 && state.freed >= step.allocated)
      urgency = Frees;
    ready.emplace(urgency, ranks[number], number);
  }

  void noteLastReader(unsigned buffer) {
    if (readersLeft[buffer] != 1)
      return;
    for (unsigned reader : graph.buffers[buffer].readers) {
      if (states[reader].isDone)
        continue;
      states[reader].freed += graph.buffers[buffer].bytes;
      offer(reader);
    }
  }

  void execute(unsigned number) {
    const StepGraph::Step &step = graph.steps[number];
    order.steps.push_back(number);
    order.peak = std::max(order.peak, live + step.allocated);
    live += step.allocated - states[number].freed;
    for (unsigned buffer : step.reads) {
      --readersLeft[buffer];
      noteLastReader(buffer);
    }
    for (unsigned successor : step.successors) {
      --states[successor].predecessorsLeft;
      offer(successor);
    }
  }

  const StepGraph &graph;
  std::span<const unsigned> ranks;
  bool isEager;

  std::vector<State> states;
  std::vector<size_t> readersLeft;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  Order order;
  double live = 0;
};

/// For each step, its predecessors with the hungriest first.
std::vector<StepGraph::Numbers>
sortPredecessors(const StepGraph &graph,
                 std::span<const unsigned> topological) {
  std::vector<StepGraph::Numbers> sorted(graph.steps.size());
  std::vector<double> needed(sorted.size()), left(sorted.size());
  for (unsigned number : topological) {
    const StepGraph::Step &step = graph.steps[number];
    sorted[number] = step.predecessors;
    std::sort(sorted[number].begin(), sorted[number].end(),
              [&](unsigned a, unsigned b) {
                return std::pair(left[a] - needed[a], a) <
                       std::pair(left[b] - needed[b], b);
              });
    double held = 0;
    for (unsigned predecessor : sorted[number]) {
      needed[number] = std::max(needed[number], held + needed[predecessor]);
      held += left[predecessor];
    }
    needed[number] = std::max(needed[number], held + step.allocated);
    // A step that allocates nothing, such as a view, passes its operand on.
    left[number] = step.allocated ? step.allocated : held;
  }
  return sorted;
}

/// Each step's position in a postorder from the terminator.
std::vector<unsigned> rankDepthFirst(const StepGraph &graph,
                                     std::span<const unsigned> topological) {
  auto predecessors = sortPredecessors(graph, topological);
  std::vector<unsigned> ranks(predecessors.size()), visited(ranks.size());
  std::vector<unsigned> stack(1, ranks.size() - 1);
  for (unsigned rank = 1; !stack.empty();) {
    unsigned step = stack.back();
    if (visited[step] == predecessors[step].size()) {
      ranks[step] = rank++;
      stack.pop_back();
    } else if (unsigned next = predecessors[step][visited[step]++];
               !ranks[next]) {
      stack.push_back(next);
    }
  }
  return ranks;
}

/// Adds the step that is being described to a list, unless it is there already.
bool addOnce(StepGraph::Numbers &steps, unsigned step) {
  bool isNew = steps.empty() || steps.back() != step;
  if (isNew)
    steps.push_back(step);
  return isNew;
}

} // namespace

void StepGraph::addEdge(unsigned earlier, unsigned step) {
  if (earlier != step && addOnce(steps[earlier].successors, step))
    steps[step].predecessors.push_back(earlier);
}

void StepGraph::addRead(unsigned buffer, unsigned step) {
  if (addOnce(buffers[buffer].readers, step))
    steps[step].reads.push_back(buffer);
}

std::vector<unsigned> orderSteps(const StepGraph &graph) {
  std::vector<unsigned> written(graph.steps.size());
  std::iota(written.begin(), written.end(), 0);
  Order best = ListScheduler(graph, written, /*isEager=*/false).run();
  std::vector<unsigned> depthFirst = rankDepthFirst(graph, best.steps);
  for (const std::vector<unsigned> *ranks : {&written, &depthFirst})
    if (Order order = ListScheduler(graph, *ranks, /*isEager=*/true).run();
        order.peak < best.peak)
      best = std::move(order);
  return std::move(best.steps);
}

} // namespace fuser::memory

//===- StepOrder.cpp - Order the steps for a low peak ---------------------===//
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

#include "StepOrder.h"

#include <queue>

using namespace mlir;

namespace fuser::fusion::segmentation {

namespace {

/// Buffers have the numbers of their nodes.
struct Step {
  SmallVector<unsigned, 2> predecessors, successors, reads, overwrites;
  double allocated = 0;
};

struct Buffer {
  /// What its last reader frees.
  double bytes = 0;
  SmallVector<unsigned, 2> readers;
};

struct Order {
  std::vector<unsigned> steps;
  double peak = 0;
};

/// Steps are numbered as written, and the last one is the terminator.
struct Program {
  Program(const Graph &graph, const Grouping &grouping);

  std::vector<Step> steps;
  std::vector<Buffer> buffers;
};

/// Runs the ready step of the lowest rank, again and again.
class ListScheduler {
public:
  ListScheduler(const Program &program, ArrayRef<unsigned> ranks, bool isEager)
      : program(program), ranks(ranks), isEager(isEager) {
    for (const Step &step : program.steps)
      states.push_back({step.predecessors.size()});
    for (const Buffer &buffer : program.buffers)
      readersLeft.push_back(buffer.readers.size());
  }

  Order run() {
    for (unsigned buffer : llvm::seq(program.buffers.size()))
      noteLastReader(buffer);
    for (unsigned step : llvm::seq(states.size()))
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
    const Step &step = program.steps[number];
    const State &state = states[number];
    if (state.predecessorsLeft)
      return;
    Urgency urgency = Normal;
    if (llvm::any_of(step.overwrites,
                     [&](unsigned buffer) { return readersLeft[buffer] > 1; }))
      urgency = Waits;
    else if (isEager && state.freed > 0 && state.freed >= step.allocated)
      urgency = Frees;
    ready.emplace(urgency, ranks[number], number);
  }

  void noteLastReader(unsigned buffer) {
    if (readersLeft[buffer] != 1)
      return;
    for (unsigned reader : program.buffers[buffer].readers) {
      if (states[reader].isDone)
        continue;
      states[reader].freed += program.buffers[buffer].bytes;
      offer(reader);
    }
  }

  void execute(unsigned number) {
    const Step &step = program.steps[number];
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

  const Program &program;
  ArrayRef<unsigned> ranks;
  bool isEager;

  std::vector<State> states;
  std::vector<size_t> readersLeft;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  Order order;
  double live = 0;
};

/// Adds the step that is being described to a list, unless it is there already.
bool addOnce(SmallVectorImpl<unsigned> &steps, unsigned step) {
  bool isNew = steps.empty() || steps.back() != step;
  if (isNew)
    steps.push_back(step);
  return isNew;
}

} // namespace

Program::Program(const Graph &graph, const Grouping &grouping)
    : steps(grouping.groups.size()), buffers(graph.nodes.size()) {
  for (auto [number, group, step] : llvm::enumerate(grouping.groups, steps)) {
    auto allocate = [&](const Node *node) {
      step.allocated += node->bytes;
      buffers[node->index].bytes = node->isTemporary ? node->bytes : 0;
    };
    auto read = [&](const Node *buffer) {
      if (grouping.groupOf[buffer->index] != number &&
          addOnce(buffers[buffer->index].readers, number))
        step.reads.push_back(buffer->index);
    };
    for (const Anchor &anchor : group.plan.anchors)
      if (anchor.isStored)
        allocate(anchor.node);
    for (const Node *node : group.nodes) {
      if (node->kind == Node::Host && node->op && node->buffer == node)
        allocate(node);
      for (const Read &operand : node->reads)
        read(operand.source->buffer);
      if (node->overwrites) {
        read(node->overwrites);
        step.overwrites.push_back(node->overwrites->index);
      }
      for (const Node *predecessor : node->predecessors)
        if (unsigned earlier = grouping.groupOf[predecessor->index];
            predecessor->op && earlier != number &&
            addOnce(steps[earlier].successors, number))
          step.predecessors.push_back(earlier);
    }
  }
}

/// For each step, its predecessors with the hungriest first.
static std::vector<SmallVector<unsigned, 2>>
sortPredecessors(const Program &program, ArrayRef<unsigned> topological) {
  std::vector<SmallVector<unsigned, 2>> sorted(program.steps.size());
  std::vector<double> needed(sorted.size()), left(sorted.size());
  for (unsigned number : topological) {
    const Step &step = program.steps[number];
    sorted[number] = step.predecessors;
    llvm::sort(sorted[number], [&](unsigned a, unsigned b) {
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
static std::vector<unsigned> rankDepthFirst(const Program &program,
                                            ArrayRef<unsigned> topological) {
  auto predecessors = sortPredecessors(program, topological);
  std::vector<unsigned> ranks(predecessors.size()), visited(ranks.size());
  SmallVector<unsigned> stack(1, ranks.size() - 1);
  for (unsigned rank = 1; !stack.empty();) {
    unsigned step = stack.back();
    if (visited[step] == predecessors[step].size())
      ranks[stack.pop_back_val()] = rank++;
    else if (unsigned next = predecessors[step][visited[step]++]; !ranks[next])
      stack.push_back(next);
  }
  return ranks;
}

std::vector<unsigned> orderSteps(const Graph &graph, const Grouping &grouping) {
  Program program(graph, grouping);
  auto written = llvm::to_vector(llvm::seq<unsigned>(program.steps.size()));
  Order best = ListScheduler(program, written, /*isEager=*/false).run();
  std::vector<unsigned> depthFirst = rankDepthFirst(program, best.steps);
  for (ArrayRef<unsigned> ranks : {ArrayRef(written), ArrayRef(depthFirst)})
    if (Order order = ListScheduler(program, ranks, /*isEager=*/true).run();
        order.peak < best.peak)
      best = std::move(order);
  return std::move(best.steps);
}

} // namespace fuser::fusion::segmentation

//===- StepOrder.cpp - Order the groups for a low peak --------------------===//

#include "StepOrder.h"

#include "fuser/Runtime/Memory/StepOrder.h"

namespace fuser::fusion::segmentation {

std::vector<unsigned> orderSteps(const Graph &graph, const Grouping &grouping) {
  // Steps have the numbers of their groups, and buffers those of their nodes.
  memory::StepGraph steps(grouping.groups.size(), graph.nodes.size());
  for (auto [number, group, step] :
       llvm::enumerate(grouping.groups, steps.steps)) {
    auto allocate = [&](const Node *node) {
      step.allocated += node->bytes;
      steps.buffers[node->index].bytes = node->isTemporary ? node->bytes : 0;
    };
    auto read = [&](const Node *buffer) {
      if (grouping.groupOf[buffer->index] != number)
        steps.addRead(buffer->index, number);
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
        if (predecessor->op)
          steps.addEdge(grouping.groupOf[predecessor->index], number);
    }
  }
  return memory::orderSteps(steps);
}

} // namespace fuser::fusion::segmentation

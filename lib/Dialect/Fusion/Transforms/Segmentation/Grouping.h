//===- Grouping.h - Merge nodes into kernels --------------------*- C++ -*-===//

#ifndef FUSER_LIB_SEGMENTATION_GROUPING_H
#define FUSER_LIB_SEGMENTATION_GROUPING_H

#include "KernelPlan.h"

namespace fuser::fusion::segmentation {

/// One step of the program: the nodes of a kernel, or a single host node.
struct Group {
  /// In the graph's order.
  llvm::SmallVector<const Node *, 2> nodes;
  KernelPlan plan;

  bool isKernel() const { return nodes.front()->kind != Node::Host; }
};

struct Grouping {
  /// In the order of their last nodes. The edges between them form no cycle.
  std::vector<Group> groups;
  /// For each node, the number of its group.
  std::vector<unsigned> groupOf;
  /// For each kernel and each kernel that it reads from, why they are two.
  llvm::DenseMap<std::pair<unsigned, unsigned>, Refusal> refusals;
};

Grouping groupNodes(Graph &graph);

} // namespace fuser::fusion::segmentation

#endif // FUSER_LIB_SEGMENTATION_GROUPING_H

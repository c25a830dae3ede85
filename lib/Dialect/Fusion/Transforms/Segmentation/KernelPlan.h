//===- KernelPlan.h - Whether nodes can be one kernel, and how --*- C++ -*-===//

#ifndef FUSER_LIB_SEGMENTATION_KERNELPLAN_H
#define FUSER_LIB_SEGMENTATION_KERNELPLAN_H

#include "Graph.h"

#include <variant>

namespace fuser::fusion::segmentation {

/// Why two groups of nodes stay apart.
enum class Refusal : uint8_t {
  Cycle,
  Distance,
  Size,
  Rows,
  Elements,
  Orientation,
  Proportion,
  Scatter,
  Recomputation,
  Memory,
};

llvm::StringRef describe(Refusal refusal);

/// What a kernel costs. All figures are estimates, in bytes.
struct Summary {
  /// Read and written.
  double traffic = 0;
  /// What the device could move in the time of the kernel.
  double time = 0;
  /// Temporaries that it reads.
  double held = 0;
  /// Temporaries that it writes only for later steps.
  double produced = 0;
};

struct Anchor {
  const Node *node;
  PlaceAttr place;
  bool isStored;
};

struct KernelPlan {
  llvm::SmallVector<Anchor, 2> anchors;
  Summary summary;
};

class KernelPlanner {
public:
  explicit KernelPlanner(Graph &graph);
  ~KernelPlanner();

  /// Places the nodes, which are in the graph's order, in one kernel. A single
  /// node is never refused.
  std::variant<KernelPlan, Refusal> plan(llvm::ArrayRef<const Node *> nodes);

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace fuser::fusion::segmentation

#endif // FUSER_LIB_SEGMENTATION_KERNELPLAN_H

//===- Graph.h - The places where a program may be cut ----------*- C++ -*-===//
//
// Most ops are never worth storing. They float: each node that needs one has a
// copy of it inlined. So the graph has a node only for what must be in memory,
// or could be the best place for a cut.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_SEGMENTATION_GRAPH_H
#define FUSER_LIB_SEGMENTATION_GRAPH_H

#include "Paths.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <deque>

namespace fuser::fusion::segmentation {

struct Node;

/// A node's result that another node reads, through the ops inlined there.
struct Read {
  Value value;
  Node *source;
  const Path *path;
  double bytes;
};

/// An op together with the floating ops above it.
struct Expression {
  llvm::SmallVector<Read, 2> reads;
  unsigned numOps = 1;
  /// For each element.
  double instructions = 0;
};

struct Node : Expression {
  enum Kind : uint8_t {
    /// An argument, or an op that stays outside of kernels.
    Host,
    /// Can be evaluated at any index.
    Pointwise,
    /// A reduction or a scan.
    Accumulation,
    Scatter,
  };

  Kind kind;
  /// The position in the graph, which is a topological order.
  unsigned index;
  /// Null for an argument.
  mlir::Operation *op;
  /// The nodes that must run earlier, and later. Each appears once.
  llvm::SmallVector<Node *, 2> predecessors, successors;

  /// The node that owns the memory: another one for a view or a cut.
  Node *buffer = this;
  /// Of the results.
  double bytes = 0;
  /// Whether the memory can be freed before the function returns.
  bool isTemporary = true;
  /// The node whose memory this one would best write over, or null.
  Node *overwrites = nullptr;

  // Only for nodes that are in kernels.
  PlaceAttr defaultPlace;
  /// Of the domain.
  double elements = 0;
  /// For a reduction, the path from its result to its input.
  const Path *reduction = nullptr;
  bool hasInnerRows = false;
  /// Whether it is a reduction, or follows from one element by element.
  bool isStatistic = false;
};

/// Whether this is the tensor that a scatter writes into.
inline bool isScatterInput(mlir::OpOperand &operand) {
  return llvm::isa<ScatterOp>(operand.getOwner()) &&
         operand.getOperandNumber() == 0;
}

struct Graph {
  /// The function must hold no dead op. Its terminator is the last node.
  explicit Graph(mlir::func::FuncOp func);

  Estimates estimates;
  Paths paths{estimates};
  std::deque<Node> nodes;
};

} // namespace fuser::fusion::segmentation

#endif // FUSER_LIB_SEGMENTATION_GRAPH_H

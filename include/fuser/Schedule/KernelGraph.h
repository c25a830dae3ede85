//===- KernelGraph.h - A kernel as a function of its position ---*- C++ -*-===//
//
// The scheduler and the emitter both work on this form of a kernel. It has no
// tensors or shapes: each node is one element, at the current row and column.
// Ops that only move elements are gone into the offsets of loads and stores.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_SCHEDULE_KERNELGRAPH_H
#define FUSER_SCHEDULE_KERNELGRAPH_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Schedule/IndexSpace.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <deque>

namespace fuser::fusion {

/// The columns of some ops. Ops with equal counts share them.
struct Columns {
  Size variable, count;
};

struct Node {
  enum Kind : uint8_t {
    Constant, ///< `value`.
    Scalar,   ///< The scalar argument `number`.
    Index,    ///< `index`, as an i64.
    Holds,    ///< Whether `conditions` hold.
    Load,     ///< From operand `number` at offset `index`, under `conditions`.
    Cast,     ///< The operand, converted.
    Select,   ///< The second operand where the first holds, or else the third.
    Apply,    ///< The math or comparison `op`.
    Check,    ///< The operand if it is below `index` and not negative, or -1.
    Random,   ///< Element `index` of `op`, whose seed is the operand.
    Reduce,   ///< `op`, of the operand; an argmax adds the element's position.
    Group,    ///< The same, in this column's group of `number` neighbours.
    Total,    ///< `op`, of the operand in all rows.
    Scan,     ///< The operand's sum up to this column.
    Store,    ///< As `Load`. `op` is the scatter, if there is one.
  };

  Kind kind;
  /// The element type, as tensors have it.
  mlir::Type type;
  llvm::SmallVector<const Node *, 3> operands;
  /// For a `Reduce` it may be an `exp`: the node is then the *online* sum of
  /// `exp(x - max(x))`, for which one sweep is enough.
  mlir::Operation *op = nullptr;
  mlir::TypedAttr value;
  /// The launch's operand, or for `Check` the launch's check.
  unsigned number = 0;
  /// Its only operation on variables is `floordiv`.
  Size index;
  /// They hold if none is negative. A `Check` is reported only where they hold.
  Sizes conditions;

  /// The checked indices that `index` and `conditions` use as variables.
  llvm::SmallVector<const Node *, 1> lookups;
  /// Whether it changes with the row.
  bool onRow = false;
  /// The columns with which it changes. Those that a `Reduce` combines are in
  /// its sweep.
  const Columns *columns = nullptr;
  /// Whether it waits for a total.
  bool afterRows = false;
  /// The longest chain of reductions that it waits for.
  unsigned stage = 0;
  /// Its position in the graph.
  unsigned id = 0;

  auto getInputs() const {
    return llvm::concat<const Node *const>(operands, lookups);
  }
  bool isAccess() const { return kind == Load || kind == Store; }
};

using Nodes = llvm::SmallVector<const Node *>;

/// One walk over the columns of a row.
struct Sweep {
  /// Null for the last sweep, which stores what has one value in each row.
  const Columns *columns;
  /// Its reductions, totals and stores.
  Nodes roots;
  /// What the roots need, in order, back to earlier sweeps' reductions.
  Nodes needs;

  bool hasReduction() const {
    return llvm::any_of(
        roots, [](const Node *root) { return root->kind == Node::Reduce; });
  }
};

struct KernelGraph {
  /// Checks the kernel's function and expands it, or reports why it cannot.
  /// `tile` and `isOnline` are those of the schedule.
  static std::unique_ptr<KernelGraph>
  expand(mlir::func::FuncOp kernel, PlaceAttr tile = {}, bool isOnline = false);

  KernelGraph(mlir::func::FuncOp kernel, PlaceAttr tile, bool isOnline)
      : kernel(kernel), tile(tile), isOnline(isOnline), space(kernel) {}

  /// The columns of the widest `Group`, or 1.
  int64_t getGroupSize() const;
  /// The store of a scatter that needs one thread to walk the columns in order,
  /// or null.
  const Node *getOrderedStore() const;
  bool has(Node::Kind kind) const {
    return llvm::any_of(nodes,
                        [&](const Node &node) { return node.kind == kind; });
  }

  mlir::func::FuncOp kernel;
  PlaceAttr tile;
  bool isOnline;
  IndexSpace space;
  /// The variable, and its extent.
  Size row, numRows;
  std::deque<Columns> columns;
  /// Inputs come before their users.
  std::deque<Node> nodes;
  /// The `Check` that each remaining variable stands for.
  llvm::DenseMap<Atom, const Node *> lookups;
  /// A result is stored in the last sweep over its columns, since it may
  /// overwrite an argument that the earlier ones read.
  llvm::SmallVector<Sweep> sweeps;
  /// These follow the last row, and store what waits for totals.
  llvm::SmallVector<Sweep, 1> closingSweeps;
};

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_KERNELGRAPH_H

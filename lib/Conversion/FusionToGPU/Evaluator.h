//===- Evaluator.h - The values of nodes in a thread's tile -----*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_EVALUATOR_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_EVALUATOR_H

#include "Indices.h"
#include "Memory.h"

namespace fuser::fusion {

/// One of the rows and one of the columns that a thread handles in a step.
struct Slot {
  int64_t row = 0, column = 0;
};

/// A thread's position along an axis, in the first lane.
struct Coordinate {
  Reg value;
  /// Whether it may lie outside.
  bool mayOverrun;
};

/// Emits each node at most once for the slots in which it differs.
class Evaluator {
public:
  Evaluator(KernelBuilder &builder, KernelGraph &graph, Lanes &lanes)
      : builder(builder), graph(graph), lanes(lanes) {}
  Evaluator(const Evaluator &) = delete;

  /// Starts at other rows, and forgets all values. Rows that are `alike` have
  /// the same phases, and let a loop compute what follows from those only once.
  void setRows(llvm::ArrayRef<Coordinate> rows,
               llvm::ArrayRef<Coordinate> alike = {});
  /// Starts a step, and forgets the values at these columns' earlier ones. With
  /// a phase, the positions move back to where the row is aligned.
  void setColumns(const Columns &columns, llvm::ArrayRef<Coordinate> positions);
  /// How far that is; null without a phase.
  Reg getShift(Slot slot) { return shifts.empty() ? Reg() : shifts[slot.row]; }
  /// Which lanes are inside; null for all.
  Reg getRowMask(Slot slot) { return cells[nullptr][slot.row].rowMask; }
  Reg getColumnMask(const Columns &columns, Slot slot) {
    return getCell(&columns, slot).columnMask;
  }
  /// The same for a node, under its conditions too.
  Reg getMask(const Node &node, Slot slot);
  /// `columns` is null for indices in the row alone.
  Indices &getIndices(const Columns *columns, Slot slot) {
    return getCell(columns, slot).indices;
  }

  /// Null if the node has no value there yet.
  Reg get(const Node &node, Slot slot);
  void set(const Node &node, Slot slot, Reg value);
  /// Gives a value to a node that needs no other thread. Its inputs have one.
  void evaluate(const Node &node, Slot slot);
  /// Starts a load, for which only `evaluate` waits.
  void issue(const Node &load, Slot slot);
  /// `mask` may narrow down the threads that store.
  void store(const Node &node, Slot slot, Reg mask);

private:
  struct Cell {
    Indices indices;
    Reg rowMask, columnMask;
    llvm::DenseMap<const Node *, Reg> values{};
    llvm::DenseMap<const Node *, Window> windows{};
  };

  Cell makeCell(Slot slot, Reg column);
  Cell &getCell(const Columns *columns, Slot slot);
  Cell &getCell(const Node &node, Slot slot) {
    // Each peeled row has other columns.
    bool onRow = node.onRow || (node.columns && lanes.getPhase());
    return getCell(node.columns, {onRow ? slot.row : 0, slot.column});
  }
  Reg getInside(Reg first, Size variable, Size count);
  Access getAccess(const Node &node, Slot slot, bool asRun);
  Reg compute(const Node &node, Slot slot);
  Reg check(const Node &node, Slot slot);

  KernelBuilder &builder;
  KernelGraph &graph;
  Lanes &lanes;
  llvm::SmallVector<Coordinate> rows;
  Regs shifts;
  /// By column and then by row. Null holds what does not depend on a column.
  llvm::DenseMap<const Columns *, std::vector<Cell>> cells;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_EVALUATOR_H

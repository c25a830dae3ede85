//===- Stage.h - Rows that wait in shared memory ----------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_STAGE_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_STAGE_H

#include "ThreadBlock.h"

namespace fuser::fusion {

/// Each thread copies the elements that it will read to places of its own, so
/// it waits for no other. A *buffer* holds one step: of the walk over a long
/// row, or of the rows in flight where one step covers all columns.
class Stage {
public:
  explicit Stage(ThreadBlock &block);

  bool holds(const Node &load) const { return regions.contains(&load); }

  /// Starts the copies for a tile of rows, which may not exist, as one group.
  void fill(Reg rowTile, Reg buffer);
  /// The next `await` must wait for all but that many of the latest fills. It
  /// need not if that is negative.
  void expect(int64_t fills) { pending = fills; }
  void await();
  /// `buffer` is as it was for `fill`, and below the schedule's `stages`.
  Reg read(const Node &load, Slot slot, Step step, Reg buffer) const;

private:
  /// A vector of over 16 bytes is copied in pieces.
  int64_t getPieceWidth(const Node &load) const;
  Access locate(const Node &load, Slot slot, int64_t lane, Reg buffer) const;
  /// If `isExact`, no piece reaches past its row.
  void copy(Evaluator &evaluator, const Node &load, Slot slot, Reg buffer,
            bool isExact);
  void copyRows(Reg rowTile, Reg buffer, bool isExact);

  ThreadBlock &block;
  llvm::MapVector<const Node *, Size> regions;
  int64_t pending = -1;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_STAGE_H

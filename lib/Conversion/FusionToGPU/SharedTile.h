//===- SharedTile.h - An access that changes hands in a block ---*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_SHAREDTILE_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_SHAREDTILE_H

#include "ThreadBlock.h"
#include "fuser/Schedule/Accesses.h"

namespace fuser::fusion {

/// One step's elements of a load or a store, in shared memory. The block moves
/// them from or to the tensor in whichever way is contiguous there.
class SharedTile {
public:
  /// The bytes that `memory` must have.
  static int64_t getBytes(ScheduleAttr schedule, const Node &access,
                          Exchange how);

  SharedTile(ThreadBlock &block, const Node &access, Exchange how, Size memory,
             Reg rowStart, Reg columnStart);

  /// From the tensor. What it starts asynchronously is not committed.
  void fill();
  /// To the tensor.
  void drain();
  /// The lanes of this thread's slot.
  Access at(Slot slot) const;

private:
  /// A vector of the tile, as the tensor has it.
  struct Chunk {
    std::unique_ptr<Evaluator> evaluator;
    Access shared;
  };

  Reg getOffset(Reg line, Reg position) const;
  /// Emits `body` for this thread's chunks, by their first element, in batches.
  void forEachBatch(llvm::function_ref<void(llvm::ArrayRef<Reg>)> body);
  Chunk getChunk(Reg first);
  /// For a flat tile: the run that starts at `first`, and how much of it
  /// exists.
  std::pair<Access, Reg> getRun(Reg first);

  ThreadBlock &block;
  const Node &access;
  Exchange how;
  Lanes lanes;
  Reg memory, rowStart, columnStart;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_SHAREDTILE_H

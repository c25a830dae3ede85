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
  /// `memory` has `getTileBytes`.
  SharedTile(ThreadBlock &block, const Node &access, Exchange how, Size memory,
             Reg rowStart, Reg columnStart);

  /// From the tensor. What it starts asynchronously is not committed.
  void fill();
  /// To the tensor.
  void drain();
  /// The lanes of this thread's slot, which a peeled row has moved back by
  /// `shift`.
  Access at(Slot slot, Reg shift = {}) const;

private:
  /// A vector of the tile that this thread moves, by its first element.
  struct Share {
    Reg first;
    /// Null if it always does.
    Reg exists;
  };
  /// A vector of the tile, as the tensor has it.
  struct Chunk {
    std::unique_ptr<Evaluator> evaluator;
    Access shared;
  };

  Reg getOffset(Reg line, Reg position) const;
  llvm::SmallVector<Share> getShares() const;
  Chunk getChunk(Share share);
  /// For a flat tile: the run that starts at `own`, and how much of it
  /// exists.
  std::pair<Access, Reg> getRun(Reg own);

  ThreadBlock &block;
  const Node &access;
  Exchange how;
  Lanes lanes;
  Reg memory, rowStart, columnStart;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_SHAREDTILE_H

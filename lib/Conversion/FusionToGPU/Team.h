//===- Team.h - The threads that share a row --------------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_TEAM_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_TEAM_H

#include "Combiner.h"
#include "KernelBuilder.h"

namespace fuser::fusion {

/// A thread's share of a reduction, in scalars.
struct Partial {
  Combiner combiner;
  Regs state;
};

/// A block has a team for each of its row threads, with a member for each of
/// its column threads. A team also spans the blocks of a cluster. Every thread
/// must run the same exchanges.
class Team {
public:
  /// Neighbouring threads lie along `inner`.
  Team(KernelBuilder &builder, Axis inner, int64_t numTeams, int64_t numMembers,
       int64_t cluster = 1);

  /// Which team of the block this thread is in, and which member it is there.
  Reg getNumber() const { return number; }
  Reg getMember() const { return member; }

  /// Gives each member the same combination of all members' states.
  void allReduce(llvm::MutableArrayRef<Partial> partials);
  /// The same within each aligned group of that many members of a warp.
  void reduceInWarp(Partial &partial, int64_t members);

  struct Prefix {
    /// The sums over the earlier members, and over all.
    Reg before, total;
  };
  Prefix scan(Reg value);

  /// The members' earlier accesses that a barrier makes visible.
  enum class Fence : uint8_t { None, Shared, All };
  /// Waits for all members.
  void synchronize(Fence fence = Fence::All);
  /// In a loop, the exchanges take turns between two places by this bit. A
  /// member can then start a round while others still read the last one's.
  void alternate(Reg bit) { parity = bit; }
  /// Keeps the blocks of a cluster alive while others read their exchanges.
  void finishExchanges();

private:
  Reg shuffle(Reg value, Reg operand, mlir::gpu::ShuffleMode mode);
  void combineWarps(llvm::MutableArrayRef<Partial> partials, Reg words);
  void reduceAcrossWarps(llvm::MutableArrayRef<Partial> partials);
  int64_t countWords(llvm::ArrayRef<Reg> values) const;
  Reg reserve(int64_t words);
  Reg publish(llvm::ArrayRef<Reg> values);
  Regs fetch(Reg words, int64_t &position, llvm::ArrayRef<Reg> like, Reg warp);

  KernelBuilder &builder;
  int64_t numTeams, numMembers, cluster;
  int64_t wordsUsed = 0;
  /// Null until `teamWords` are used up.
  Size overflow;
  /// The distance between neighbouring members, in threads.
  int64_t stride;
  /// The members in one warp, and the warps that a team spans.
  int64_t inWarp, numWarps;
  Reg thread, number, member, parity;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_TEAM_H

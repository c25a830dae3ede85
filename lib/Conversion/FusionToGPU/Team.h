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
/// its column threads. Every thread of the block must run the same exchanges.
class Team {
public:
  Team(KernelBuilder &builder, ScheduleAttr schedule);

  /// Which team of the block this thread is in, and which member it is.
  Reg getNumber() const { return number; }
  Reg getMember() const { return member; }

  /// Gives each member the same combination of all members' states.
  void allReduce(llvm::MutableArrayRef<Partial> partials);

  struct Prefix {
    /// The sums over the earlier members, and over all.
    Reg before, total;
  };
  Prefix scan(Reg value);

private:
  Reg shuffle(Reg value, Reg operand, mlir::gpu::ShuffleMode mode);
  void reduceInWarp(Partial &partial, int64_t members);
  void reduceAcrossWarps(llvm::MutableArrayRef<Partial> partials);
  int64_t countWords(llvm::ArrayRef<Reg> values) const;
  int64_t publish(llvm::ArrayRef<Reg> values);
  Regs fetch(int64_t &position, llvm::ArrayRef<Reg> like, Reg warp);

  KernelBuilder &builder;
  int64_t numTeams, numMembers;
  /// The distance between neighbouring members, in threads.
  int64_t stride;
  /// The members in one warp, and the warps that a team spans.
  int64_t inWarp, numWarps;
  Reg thread, number, member;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_TEAM_H

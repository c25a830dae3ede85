//===- Lanes.h - How values change across a vector --------------*- C++ -*-===//

#ifndef FUSER_SCHEDULE_LANES_H
#define FUSER_SCHEDULE_LANES_H

#include "fuser/Schedule/Guards.h"
#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

/// The widest access that a thread can make.
constexpr int64_t maxAccessBytes = 16;
/// The width of a register.
constexpr int64_t wordBytes = 4;
/// The neighbouring elements that one run of Philox serves.
constexpr int64_t randomBlockSize = 4;

/// A thread handles `width` neighbours along one axis at once, starting at a
/// multiple of `width`. This analysis tells what those lanes have in common.
/// Its questions about sizes and addresses go to the guards.
class Lanes {
public:
  /// With a `phase`, the first column plus that is the multiple.
  Lanes(KernelGraph &graph, Guards &guards, Axis axis, int64_t width,
        Size phase = {});
  /// Those of a schedule.
  Lanes(KernelGraph &graph, Guards &guards, ScheduleAttr schedule);

  Axis getAxis() const { return axis; }
  int64_t getWidth() const { return width; }
  Size getPhase() const { return phase; }

  /// Whether all lanes have the same value.
  bool isUniform(Size index);
  bool isUniform(Atom atom) { return classify(atom) == Pattern::Uniform; }
  /// Whether an index is negative in all lanes or in none.
  bool hasUniformSign(Size index);
  /// Whether a variable is below `count` in all lanes or in none.
  bool endsEvenly(Size variable, Size count) {
    return hasUniformSign(count - 1 - variable);
  }
  /// Whether the lanes count up by one, from a multiple of `alignment`.
  bool isRun(Size index, int64_t alignment);
  /// Whether a load or store can move its lanes in aligned vectors.
  bool isVectorAccess(const Node &access);
  /// Whether the lanes make up whole registers, and none takes more than one.
  bool fillsWords(const Node &access) const {
    int64_t bytes = getByteWidth(access.type);
    return bytes <= wordBytes && width * bytes >= wordBytes && width > 1;
  }
  /// For a load of a run that is not aligned: an index that is as far past an
  /// aligned one, in elements. Null if the load does not gain from reading the
  /// aligned vectors around it. Whole words of one row gain nothing.
  Size getMisalignment(const Node &load);
  /// Whether the access is about as fast as a vector: it is one, or loads a
  /// run.
  bool movesInVectors(const Node &access) {
    return isVectorAccess(access) || getMisalignment(access) ||
           (access.kind == Node::Load && fillsWords(access) &&
            isRun(access.index, 1));
  }

private:
  /// A run counts up by one.
  enum class Pattern : uint8_t { Uniform, Run, Other };

  Pattern classify(Size index);
  Pattern classify(Atom atom);
  bool startsAtMultiple(Size index, int64_t factor);
  bool isUniform(const Node &node);

  KernelGraph &graph;
  Guards &guards;
  Axis axis;
  int64_t width;
  Size phase;
  llvm::DenseMap<Atom, Pattern> patterns;
  /// By node id, and only as far as lookups need it.
  llvm::SmallVector<bool> uniformNodes;
};

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_LANES_H

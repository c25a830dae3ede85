//===- Timeline.h - What a sequence of tasks keeps in memory ----*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_MEMORY_TIMELINE_H
#define FUSER_LIB_RUNTIME_MEMORY_TIMELINE_H

#include "fuser/Runtime/Memory/Planner.h"

namespace fuser::memory {

/// Tasks in the order in which they run. Some may run several times, and each
/// read is of the latest write before it.
using Sequence = std::vector<TaskId>;
/// A place in a sequence.
using Position = uint32_t;
/// Times are integers, so that equal costs tie.
using Nanoseconds = int64_t;

Nanoseconds toNanoseconds(double seconds);

/// From one write of an owned content to the last read of that write.
struct Stay {
  ContentId content;
  Position first, last;
};

/// The positions between two uses of a content, where it could be evicted.
struct Gap {
  ContentId content;
  Position begin, end;
  /// Where its stay began.
  Position written;
};

/// A sequence in which nothing is evicted.
struct Timeline {
  Timeline(const Problem &problem, Sequence sequence);

  int64_t getPeak() const;
  /// The bytes at each position if every gap were evicted.
  std::vector<int64_t> getFloors() const;

  struct Presence {
    bool exists = false;
    /// The gap that it is in, or `none`.
    uint32_t gap = none;
  };
  /// Where a content is just before a position.
  Presence find(ContentId content, Position position) const;

  const Problem &problem;
  Sequence sequence;
  /// The bytes in use at each position.
  std::vector<int64_t> live;
  /// When each position starts, and then when the last one ends.
  std::vector<Nanoseconds> times;
  std::vector<Stay> stays;
  /// By rising `end`.
  std::vector<Gap> gaps;

private:
  /// From one use of a content to the next read.
  struct Span {
    ContentId content;
    Position from, to;
    uint32_t gap;
  };

  void index(const std::vector<Span> &unsorted);

  /// By content, and then by position.
  std::vector<Span> spans;
  /// By content, where its spans start; and then where the last ones end.
  std::vector<uint32_t> firstSpans;
  /// By task, where it last runs.
  std::vector<Position> positions;
};

} // namespace fuser::memory

#endif // FUSER_LIB_RUNTIME_MEMORY_TIMELINE_H

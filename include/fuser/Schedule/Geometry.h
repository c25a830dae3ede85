//===- Geometry.h - The tiles and blocks of a schedule ----------*- C++ -*-===//

#ifndef FUSER_SCHEDULE_GEOMETRY_H
#define FUSER_SCHEDULE_GEOMETRY_H

#include "fuser/Schedule/Guards.h"
#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

constexpr int64_t warpSize = ScheduleAttr::warpSize;
constexpr int64_t maxThreads = ScheduleAttr::maxThreads;
/// The words of shared memory in which the threads of a block combine their
/// results. Past that many, all further exchanges share the overflow.
constexpr int64_t teamWords = 4096, overflowWords = 6 * maxThreads;

/// The lanes of a thread along an axis.
inline int64_t getWidth(ScheduleAttr schedule, Axis axis) {
  return schedule.getInner() == axis ? schedule.getVector() : 1;
}

/// The rows or the columns that a block handles in one step.
inline int64_t getTileExtent(ScheduleAttr schedule, Axis axis) {
  return getWidth(schedule, axis) *
         (axis == Axis::Rows
              ? schedule.getRowThreads() * schedule.getRowUnroll()
              : schedule.getColumnThreads() * schedule.getColumnUnroll());
}

/// How far before its row a first step may start.
inline int64_t getMaxShift(ScheduleAttr schedule) {
  return schedule.getPeel() ? schedule.getVector() - 1 : 0;
}

/// The most columns that a held row can have.
inline int64_t getCapacity(ScheduleAttr schedule) {
  return getTileExtent(schedule, Axis::Columns) * schedule.getCluster() -
         getMaxShift(schedule);
}

/// The outputs for each block of a pass that finishes reductions.
int64_t getFinishingTeams(ScheduleAttr schedule, Guards &guards, Size outputs);

/// The grid has `numParts` blocks for each of `numRowBlocks`. It runs through
/// all rows in a band of `bandParts` neighbouring parts before it starts the
/// next.
struct Geometry {
  Geometry(const KernelGraph &graph, ScheduleAttr schedule);

  Size getNumSteps(const Columns &columns) const {
    return ceilDiv(columns.count + getMaxShift(schedule),
                   getTileExtent(schedule, Axis::Columns));
  }

  ScheduleAttr schedule;
  Size numRowTiles, numRowBlocks, numParts, bandParts;
};

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_GEOMETRY_H

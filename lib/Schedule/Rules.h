//===- Rules.h - What the rules for schedules share -------------*- C++ -*-===//

#ifndef FUSER_LIB_SCHEDULE_RULES_H
#define FUSER_LIB_SCHEDULE_RULES_H

#include "Draft.h"
#include "fuser/Schedule/Accesses.h"

#include <bit>

namespace fuser::fusion {

constexpr int64_t usualThreads = 128;
/// The bytes that each thread should have on their way from memory.
constexpr int64_t bytesInFlight = 64;
/// Several blocks of this size share a multiprocessor, so that some load while
/// others compute.
constexpr int64_t stagedBytes = 64 << 10;
/// Up to this length, misaligned rows move as one run of neighbouring rows.
constexpr int64_t maxFlatLength = 256;
/// The most inputs of a concat that one thread computes together.
constexpr int64_t maxParts = 4;

inline int64_t roundUpToPowerOfTwo(int64_t number) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(number, 1)));
}

inline int64_t roundDownToPowerOfTwo(int64_t number) {
  return static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::max<int64_t>(number, 1)));
}

class Scheduler {
public:
  Scheduler(KernelGraph &graph, Guards &guards, const DeviceLimits &device);

  Draft run();

private:
  void spread();
  int64_t countStagedBytes();
  int64_t countTileBytes();
  Nodes getContiguous(Axis axis);
  int64_t getFullVector();
  int64_t chooseVector(bool mayShift, Size phase = {});
  int64_t chooseUnroll(int64_t wanted = 1);
  int64_t findCapacity(int64_t most, int64_t maxOddFactor = 7);
  int64_t findPowerAbove(Size size, int64_t most);
  bool isMostlyFlat(Axis axis);
  void handleMisalignment();
  void tryPeeling(int64_t aligned);

  // ElementRules.cpp
  void spreadElements();
  void spreadParts();
  void spreadTile();
  void spreadOrdered();

  // RowRules.cpp
  void spreadAlongRows();
  void spreadAlongColumns();
  void spreadFlatRows();
  void spreadShortRows(int64_t capacity, int64_t unroll);
  void spreadLongRows();
  bool spreadInCluster();
  int64_t countInvariants();

  // LoopRules.cpp
  void spreadInLoop();
  void spreadLoopColumns();
  void spreadRound(int64_t capacity);
  int64_t countResidentThreads();

  /// Whether tiles of this many rows leave some multiprocessors underfed.
  bool hasFewTiles(int64_t rows, int64_t tilesEach) {
    return guards.isAtMost(graph.numRows,
                           rows * tilesEach * device.multiprocessors);
  }
  bool hasAtMost(int64_t columns) {
    return hasAtMostColumns(graph, guards, columns);
  }
  /// Whether that many vectors cover a row.
  bool fits(int64_t vectors) {
    return hasAtMost(vectors * draft.vector -
                     (draft.peel ? draft.vector - 1 : 0));
  }

  KernelGraph &graph;
  Guards &guards;
  const DeviceLimits &device;
  Nodes bulk;
  /// The bytes that are read for each element.
  int64_t loaded;
  bool rereads;
  /// Whether several blocks can work on one row.
  bool canShare;
  bool mayExchange = true;
  Draft draft;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_SCHEDULE_RULES_H

//===- Stats.h - Counters for the whole process -----------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_STATS_H
#define FUSER_RUNTIME_STATS_H

#include <cstdint>

namespace fuser {

struct Stats {
  /// Runs of generated kernels.
  uint64_t launches = 0;
  uint64_t matmuls = 0;
  uint64_t externalCalls = 0;
  /// Runs of recordings, each of which stands for several launches and
  /// products.
  uint64_t replays = 0;
  uint64_t kernelsCompiled = 0;
  /// Those that came from the cache on disk instead.
  uint64_t kernelsRead = 0;
  /// One for each function and layout class of its arguments.
  uint64_t programsCompiled = 0;
  /// One for each program and set of sizes, strides and alignments.
  uint64_t plansMade = 0;
  /// What budgets have copied to the host, and back.
  uint64_t offloadedBytes = 0, reloadedBytes = 0;
  /// The launches and products that budgets have added.
  uint64_t recomputed = 0;
  /// The most bytes that any one call held at once: results, temporaries,
  /// workspaces and donated arguments. What lies idle in an arena is left out.
  uint64_t peakBytes = 0;
  /// The same, for the call that ended last.
  uint64_t lastCallPeakBytes = 0;
};

Stats stats();
void resetStats();

/// Adds to one counter, as in `count(&Stats::launches)`.
void count(uint64_t Stats::*counter, uint64_t amount = 1);
/// Notes the peak of a call that has ended.
void countPeakBytes(uint64_t bytes);

} // namespace fuser

#endif // FUSER_RUNTIME_STATS_H

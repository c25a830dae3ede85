//===- Stats.cpp - Counters for the whole process -------------------------===//

#include "fuser/Runtime/Stats.h"

#include <atomic>
#include <iterator>

namespace fuser {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr uint64_t Stats::*counters[] = {
    &Stats::launches,         &Stats::matmuls,         &Stats::externalCalls,
    &Stats::replays,          &Stats::kernelsCompiled, &Stats::kernelsRead,
    &Stats::programsCompiled, &Stats::plansMade,       &Stats::offloadedBytes,
    &Stats::reloadedBytes,    &Stats::recomputed,      &Stats::peakBytes,
    &Stats::lastCallPeakBytes};
static_assert(sizeof(Stats) == std::size(counters) * sizeof(uint64_t));

std::atomic_ref<uint64_t> total(uint64_t Stats::*counter) {
  static Stats totals;
  return std::atomic_ref(totals.*counter);
}

} // namespace

Stats stats() {
  Stats copy;
  for (auto counter : counters)
    copy.*counter = total(counter).load(relaxed);
  return copy;
}

void resetStats() {
  for (auto counter : counters)
    total(counter).store(0, relaxed);
}

void count(uint64_t Stats::*counter, uint64_t amount) {
  if (amount != 0)
    total(counter).fetch_add(amount, relaxed);
}

void countPeakBytes(uint64_t bytes) {
  total(&Stats::lastCallPeakBytes).store(bytes, relaxed);
  std::atomic_ref peak = total(&Stats::peakBytes);
  uint64_t seen = peak.load(relaxed);
  while (seen < bytes && !peak.compare_exchange_weak(seen, bytes, relaxed))
    ;
}

} // namespace fuser

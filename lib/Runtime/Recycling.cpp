//===- Recycling.cpp - Host memory for repeated calls ---------------------===//

#include "fuser/Runtime/Recycling.h"

namespace fuser {

std::pmr::memory_resource &recycledMemory() {
  // Never destroyed, since tensors may live in static objects.
  static auto *pool = new std::pmr::synchronized_pool_resource(
      {.max_blocks_per_chunk = 16, .largest_required_pool_block = 1 << 18});
  return *pool;
}

} // namespace fuser

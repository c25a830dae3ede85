//===- Environment.cpp - What holds for all tests -------------------------===//

#include <cstdlib>

/// Tests count compilations, so they keep away from the cache on disk.
[[maybe_unused]] static const int failure = setenv("FUSER_CACHE_SIZE", "0", 1);

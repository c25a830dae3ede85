//===- Main.cpp - Checks a range of random graphs -------------------------===//

#include "random/RandomGraphs.h"

#include <cstdlib>
#include <iostream>

using namespace fuser;
using test::Focus;

int main(int argc, char **argv) {
  uint64_t first = 0, count = 0;
  std::string_view flag = argc == 4 ? argv[3] : "";
  Focus focus = flag == "--budgets"  ? Focus::Budgets
                : flag == "--saving" ? Focus::Saving
                                     : Focus::Kernels;
  if (argc != (focus == Focus::Kernels ? 3 : 4) ||
      !(std::istringstream(argv[1]) >> first) ||
      !(std::istringstream(argv[2]) >> count)) {
    std::cerr << "usage: fuser-random-graphs FIRST_SEED COUNT [--budgets | "
                 "--saving]\n";
    return 2;
  }
  // A kernel from the disk would not test the compiler.
  setenv("FUSER_CACHE_SIZE", "0", 1);
  Device &device = *defaultDevice().value();
  uint64_t failures = 0;
  for (uint64_t seed = first; seed - first < count; ++seed) {
    // Should the process die, this names the seed.
    std::cerr << seed << '\r';
    if (Status status = test::checkSeed(seed, device, focus); !status) {
      std::cout << status.error().message << "\n\n" << std::flush;
      ++failures;
    }
  }
  std::cout << count - failures << " of " << count << " graphs from seed "
            << first << " agree on " << device.info().name << ", in "
            << stats().launches << " launches of " << stats().kernelsCompiled
            << " kernels\n";
  if (focus == Focus::Budgets)
    std::cout << "Budgets offloaded " << stats().offloadedBytes
              << " bytes, and recomputed " << stats().recomputed << " steps\n";
  return failures != 0;
}

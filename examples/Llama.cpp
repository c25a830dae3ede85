//===- Llama.cpp - Checks a Llama block against the interpreter -----------===//

#include "LlamaBlock.h"

#include <iostream>

using namespace fuser;

int main() try {
  for (DType dtype : {DType::F32, DType::BF16}) {
    Function block = llama::Block::compile({.dtype = dtype,
                                            .groups = 2,
                                            .queries = 2,
                                            .headSize = 16,
                                            .feedForward = 176})
                         .value();
    // A gradient passes through some twenty roundings, and each may fall the
    // other way. Such errors add up as the square root of their number.
    double limit = 4 * Tolerance::of(dtype).relative;
    for (auto [batch, length] : {std::pair{2, 32}, {3, 13}, {1, 1}}) {
      resetStats();
      double error = check(block, llama::makeArguments(block, batch, length),
                           Tolerance{.relative = limit, .scaled = limit})
                         .value();
      std::cout << dtype << ", batch " << batch << ", sequence " << length
                << ": " << stats().launches << " launches, " << stats().matmuls
                << " matrix products, a peak of " << stats().peakBytes
                << " bytes, error " << error << " of " << limit << " allowed\n";
    }
  }
} catch (const Exception &exception) {
  std::cerr << "error: " << exception.what() << '\n';
  return 1;
}

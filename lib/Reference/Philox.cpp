//===- Philox.cpp - The numbers of fusion.random --------------------------===//

#include "Evaluate.h"

#include <cmath>
#include <numbers>

namespace fuser::reference {

using Block = std::array<uint32_t, 4>;

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
static Block philox(uint64_t key, uint64_t number, uint64_t stream) {
  using llvm::Hi_32, llvm::Lo_32;
  Block x{Lo_32(number), Hi_32(number), Lo_32(stream), Hi_32(stream)};
  uint32_t low = Lo_32(key), high = Hi_32(key);
  for (int round = 0; round < 10; ++round) {
    uint64_t first = uint64_t{0xD2511F53} * x[0];
    uint64_t second = uint64_t{0xCD9E8D57} * x[2];
    x = {Hi_32(second) ^ x[1] ^ low, Lo_32(second), Hi_32(first) ^ x[3] ^ high,
         Lo_32(first)};
    low += 0x9E3779B9;
    high += 0xBB67AE85;
  }
  return x;
}

/// The top bits of a word, as a fraction.
static double toFraction(uint64_t word, int bits) {
  return std::ldexp(static_cast<double>(word >> (64 - bits)), -bits);
}

static int getPrecision(DType dtype) {
  int bits = 1;
  while (roundTo(dtype, 1 + std::ldexp(1, -bits)) != 1)
    ++bits;
  return bits;
}

void evaluateRandom(fusion::Distribution distribution, uint64_t seed,
                    uint64_t stream, Array &result) {
  bool isWide = result.dtype == DType::F64;
  int precision = getPrecision(result.dtype);
  for (auto [i, element] : llvm::enumerate(result.elements)) {
    Block block = philox(seed, isWide ? i : i / 4, stream);
    // An f64 has the block's two halves to itself; other types take a word.
    size_t lane = isWide ? 0 : i % 4;
    auto draw = [&](size_t word, int bits) {
      return toFraction(
          isWide ? llvm::Make_64(block[2 * word + 1], block[2 * word])
                 : llvm::Make_64(block[word], 0),
          bits);
    };
    if (distribution == fusion::Distribution::Uniform) {
      element.real = draw(lane, precision);
      continue;
    }
    int bits = isWide ? 53 : 24;
    double radius = std::sqrt(-2 * std::log1p(-draw(lane & 2, bits)));
    double angle = 2 * std::numbers::pi * draw(lane | 1, bits);
    element.real = roundTo(
        result.dtype, radius * (lane % 2 ? std::sin(angle) : std::cos(angle)));
  }
}

} // namespace fuser::reference

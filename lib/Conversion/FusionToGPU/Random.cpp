//===- Random.cpp - Philox, as `fusion.random` defines it -----------------===//
//
// Philox4x32-10 is from Salmon, Moraes, Dror and Shaw, "Parallel random
// numbers: as easy as 1, 2, 3" (SC 2011).
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"

#include "fuser/Schedule/Lanes.h"

#include <numbers>

using namespace mlir;

namespace fuser::fusion {

using Words = std::array<Reg, randomBlockSize>;

static std::pair<Reg, Reg> splitWords(Reg wide) {
  Type word = wide.getBuilder().getI32Type();
  return {wide.resize(word), (wide >> 32).resize(word)};
}

static Words runPhilox(Reg seed, Reg block, int64_t stream) {
  auto multiply = [&](Reg word, uint32_t factor) {
    return splitWords(word.resize(seed.getElementType(), /*isUnsigned=*/true) *
                      factor);
  };
  auto [key0, key1] = splitWords(seed);
  Words x;
  std::tie(x[0], x[1]) = splitWords(block);
  std::tie(x[2], x[3]) = splitWords(seed.like(stream));
  for (int round = 0; round < 10; ++round) {
    auto [low0, high0] = multiply(x[0], 0xD2511F53);
    auto [low1, high1] = multiply(x[2], 0xCD9E8D57);
    x = {high1 ^ x[1] ^ key0, low1, high0 ^ x[3] ^ key1, low0};
    key0 = key0 + 0x9E3779B9;
    key1 = key1 + 0xBB67AE85;
  }
  return x;
}

/// The top bits of an integer, as many as `type` holds, as a fraction.
static Reg toFraction(Reg bits, Type type) {
  auto precision = static_cast<int>(cast<FloatType>(type).getFPMantissaWidth());
  return (bits >> (bits.getBits() - precision))
             .castTo<arith::UIToFPOp>(getComputeType(type)) *
         std::ldexp(1.0, -precision);
}

/// Box and Muller's transform, with the sine where `odd` holds.
static Reg toNormal(Reg u, Reg v, Reg odd) {
  auto call = [](MathFunction function, Reg x) {
    return emitMath(function, x.getElementType(), x);
  };
  Reg radius =
      call(MathFunction::Sqrt, call(MathFunction::Log, u.like(1) - u) * -2);
  Reg angle = v * (2 * std::numbers::pi);
  Reg cosine = call(MathFunction::Cos, angle);
  return radius *
         (odd ? call(MathFunction::Sin, angle).where(odd, cosine) : cosine);
}

static Reg drawF64(RandomOp op, const Words &words) {
  auto fraction = [&](Reg low, Reg high) {
    Type wide = low.getBuilder().getI64Type();
    return toFraction(low.resize(wide, /*isUnsigned=*/true) |
                          high.resize(wide, /*isUnsigned=*/true) << 32,
                      op.getType().getElementType());
  };
  Reg u = fraction(words[0], words[1]);
  if (op.getDistribution() == Distribution::Uniform)
    return u;
  return toNormal(u, fraction(words[2], words[3]), {});
}

static Reg draw(RandomOp op, const Words &words, Reg index) {
  Type type = op.getType().getElementType(), f32 = getComputeType(type);
  Reg odd = (index & 1).ne(0), late = (index & 2).ne(0);
  Reg first = words[2].where(late, words[0]);
  Reg second = words[3].where(late, words[1]);
  Reg value =
      op.getDistribution() == Distribution::Uniform
          ? toFraction(second.where(odd, first), type)
          : toNormal(toFraction(first, f32), toFraction(second, f32), odd);
  return emitCast(value, f32, type);
}

Reg emitRandom(RandomOp op, Reg seed, Reg index, int64_t run) {
  auto stream = static_cast<int64_t>(op.getStream());
  index = index.resize(seed.getElementType());
  Regs lanes;
  Words words;
  for (int64_t lane : llvm::seq(run)) {
    if (op.getType().getElementType().isF64()) {
      lanes.push_back(drawF64(op, runPhilox(seed, index + lane, stream)));
      continue;
    }
    if (lane % randomBlockSize == 0)
      words = runPhilox(seed, (index + lane) >> 2, stream);
    lanes.push_back(draw(op, words, run > 1 ? index.like(lane) : index));
  }
  return Reg::join(lanes);
}

} // namespace fuser::fusion

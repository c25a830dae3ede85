//===- Casts.cpp - Conversions between element types ----------------------===//

#include "Arithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace fuser::fusion {

constexpr int64_t f32Mantissa = 23, f32Bias = 127;
/// Without the sign, in both 8-bit floats.
constexpr int64_t fp8NaN = 0x7f;

Type getRegisterType(Type type) {
  if (type.getIntOrFloatBitWidth() == 8)
    return IntegerType::get(type.getContext(), 8);
  return type;
}

Type getComputeType(Type type) {
  if (isa<FloatType>(type) && !type.isF64())
    return Float32Type::get(type.getContext());
  return type;
}

Reg callIntrinsic(StringRef name, Reg operand, Type result) {
  ImplicitLocOpBuilder &builder = operand.getBuilder();
  return Reg::mapLanes(operand, [&](ArrayRef<Reg> lane) {
    return operand.wrap(
        LLVM::CallIntrinsicOp::create(
            builder, result, builder.getStringAttr(name), Value(lane.front()))
            .getResult(0));
  });
}

/// `f8E5M2` is the upper byte of an f16, and `f8E4M3FN` is one scaled by 2^8.
static Reg decodeFp8(Reg byte, Type type) {
  Builder &builder = byte.getBuilder();
  Reg bits = byte.resize(builder.getI16Type(), /*isUnsigned=*/true);
  auto asHalf = [&](Reg half) {
    return half.bitcast(builder.getF16Type())
        .castTo<arith::ExtFOp>(builder.getF32Type());
  };
  if (isa<Float8E5M2Type>(type))
    return asHalf(bits << 8);
  Reg magnitude = bits & fp8NaN;
  return (asHalf((bits & 0x80) << 8 | magnitude << 7) * 256)
      .where(magnitude.ne(fp8NaN), std::numeric_limits<double>::quiet_NaN());
}

static Reg encodeFp8(Reg value, Type type) {
  Builder &builder = value.getBuilder();
  bool hasInfinity = isa<Float8E5M2Type>(type);
  int64_t dropped = f32Mantissa - (hasInfinity ? 2 : 3);
  int64_t bias = hasInfinity ? 15 : 7;

  Reg bits = value.bitcast(builder.getI32Type());
  Reg magnitude = bits & INT32_MAX;
  // Adding just under a half, and the last kept bit, rounds ties to even.
  Reg rounded = magnitude + (magnitude >> dropped & 1) +
                ((1 << (dropped - 1)) - 1 - ((f32Bias - bias) << f32Mantissa));
  Reg normal =
      (rounded >> dropped).apply<arith::MinUIOp>(hasInfinity ? 0x7c : fp8NaN);
  // Beside this number, the last bit of an f32 is worth one subnormal.
  Reg anchor =
      value.like(std::ldexp(1.0, static_cast<int>(dropped + 1 - bias)));
  Reg subnormal = (magnitude.bitcast(builder.getF32Type()) + anchor)
                      .bitcast(builder.getI32Type()) -
                  anchor.bitcast(builder.getI32Type());

  Reg code = subnormal.where(magnitude.lt((f32Bias + 1 - bias) << f32Mantissa),
                             normal);
  code = code.like(fp8NaN).where(value.isNaN(), code);
  return (code | (bits >> 24 & 0x80)).resize(builder.getI8Type());
}

/// Left to ptxas, the upper half of a word takes two instructions.
static Reg widenPairs(Reg value) {
  Builder &builder = value.getBuilder();
  Reg words = value.regroup(builder.getI32Type());
  Regs lanes;
  for (int64_t word : llvm::seq(words.getWidth()))
    for (Reg bits : {words.lane(word) << 16, words.lane(word) & ~0xffff})
      lanes.push_back(bits.bitcast(builder.getF32Type()));
  return Reg::join(lanes);
}

static Reg toFloat(Reg value, Type from, Type to) {
  Type wide = getComputeType(to);
  if (isUnsigned(from))
    value = value.castTo<arith::UIToFPOp>(wide);
  else if (from.isInteger())
    value = value.castTo<arith::SIToFPOp>(wide);
  else if (wide.isF64())
    value = value.castTo<arith::ExtFOp>(wide);
  else
    value = value.castTo<arith::TruncFOp>(wide);
  return to.getIntOrFloatBitWidth() == 8 ? encodeFp8(value, to)
                                         : value.castTo<arith::TruncFOp>(to);
}

Reg emitCast(Reg value, Type from, Type to) {
  if (from == to)
    return value;
  if (from.isBF16() && value.getWidth() % 2 == 0)
    value = widenPairs(value);
  else if (Type wide = getComputeType(from); wide != from)
    value = from.getIntOrFloatBitWidth() == 8
                ? decodeFp8(value, from)
                : value.castTo<arith::ExtFOp>(wide);
  if (to.isInteger(1))
    return value.ne(0);
  if (isa<FloatType>(to))
    return toFloat(value, from, to);
  if (from.isInteger())
    return value.resize(getRegisterType(to), isUnsigned(from));
  return callIntrinsic(isUnsigned(to) ? "llvm.fptoui.sat" : "llvm.fptosi.sat",
                       value, getRegisterType(to));
}

Reg emitFp8Cast(Reg value, Type from, Type to) {
  ImplicitLocOpBuilder &builder = value.getBuilder();
  Type wide = builder.getF32Type();
  value = emitCast(value, from, wide);
  Reg magnitudes = value.apply<math::AbsFOp>(), largest = magnitudes.lane(0);
  for (int64_t lane : llvm::seq<int64_t>(1, value.getWidth()))
    largest = largest.apply<arith::MaximumFOp>(magnitudes.lane(lane));

  bool hasInfinity = isa<Float8E5M2Type>(to);
  auto convertPairs = [&] {
    Regs pairs;
    for (int64_t lane = 0; lane < value.getWidth(); lane += 2)
      pairs.push_back(value.wrap(
          LLVM::CallIntrinsicOp::create(
              builder, builder.getI16Type(),
              builder.getStringAttr(hasInfinity ? "llvm.nvvm.ff.to.e5m2x2.rn"
                                                : "llvm.nvvm.ff.to.e4m3x2.rn"),
              ValueRange{value.lane(lane + 1), value.lane(lane)})
              .getResult(0)));
    return Regs{Reg::join(pairs).regroup(builder.getI8Type())};
  };
  // The instruction saturates where a cast overflows.
  return branch(largest.lt(hasInfinity ? 61440 : 464), convertPairs,
                [&] { return Regs{encodeFp8(value, to)}; })[0];
}

} // namespace fuser::fusion

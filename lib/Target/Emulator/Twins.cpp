//===- Twins.cpp - Host versions of GPU instructions ----------------------===//
//
// These cover what kernels and libdevice's elementary functions use. The twin
// of an approximate instruction is as exact as the host's math library, but it
// flushes subnormals where the instruction does.
//
//===----------------------------------------------------------------------===//

#include "Twins.h"

#include "Grid.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>

namespace fuser::emulator {
namespace {

template <typename T>
T flush(T x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(T{0}, x) : x;
}

/// The `.ftz` form of an instruction.
template <auto Function, typename... T>
auto flushed(T... operands) {
  return flush(Function(flush(operands)...));
}

template <int Mode, typename T>
T fmaRounded(T a, T b, T c) {
  // GCC would otherwise move the arithmetic out from between the two calls.
  volatile T pinned = a;
  std::fesetround(Mode);
  pinned = std::fma(pinned, b, c);
  std::fesetround(FE_TONEAREST);
  return pinned;
}

template <typename T>
T addTowardZero(T a, T b) {
  return fmaRounded<FE_TOWARDZERO, T>(a, 1, b);
}

template <typename T>
T reciprocal(T x) {
  return 1 / x;
}

template <typename T>
T reciprocalRoot(T x) {
  return static_cast<T>(1 / std::sqrt(static_cast<double>(x)));
}

/// Multiplies by a reciprocal, which is zero for a divisor above 2^126.
float divideApproximately(float a, float b) {
  return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}

float divide(float a, float b) { return a / b; }

template <typename T>
int32_t roundToInt(T x) {
  int32_t result;
  storeElement(DType::I32, std::rint(x),
               reinterpret_cast<std::byte *>(&result));
  return result;
}

/// Narrow floats travel in float registers, as `_Float16` does.
template <DType Type, typename T>
_Float16 narrow(T x) {
  _Float16 result;
  storeElement(Type, x, reinterpret_cast<std::byte *>(&result));
  return result;
}

template <typename T>
T widenHalf(_Float16 x) {
  return loadElement(DType::F16, reinterpret_cast<std::byte *>(&x));
}

/// `Largest` is the type's, to which the instruction saturates.
template <DType Type, int Largest>
uint16_t narrowPair(float high, float low) {
  std::array<std::byte, 2> pair;
  storeElement(Type, std::clamp<float>(low, -Largest, Largest), &pair[0]);
  storeElement(Type, std::clamp<float>(high, -Largest, Largest), &pair[1]);
  return std::bit_cast<uint16_t>(pair);
}

template <uint32_t Bytes>
void copyOf(std::byte *target, const std::byte *source, uint32_t count) {
  copyLater(target, source, count, Bytes);
}

using Wide = unsigned __int128;

Wide join(uint64_t low, uint64_t high) { return Wide{high} << 64 | low; }

Pair split(Wide x) {
  return {static_cast<uint64_t>(x), static_cast<uint64_t>(x >> 64)};
}

} // namespace

std::span<const Twin> intrinsicTwins() {
  auto zero = [] { return 0; };
  auto one = [] { return 1; };
  static const Twin twins[]{
      {"read.ptx.sreg.tid.x", threadIndex},
      {"read.ptx.sreg.tid.y", zero},
      {"read.ptx.sreg.tid.z", zero},
      {"read.ptx.sreg.ctaid.x", blockIndex},
      {"read.ptx.sreg.ctaid.y", zero},
      {"read.ptx.sreg.ctaid.z", zero},
      {"read.ptx.sreg.ntid.x", threadCount},
      {"read.ptx.sreg.ntid.y", one},
      {"read.ptx.sreg.ntid.z", one},
      {"read.ptx.sreg.nctaid.x", blockCount},
      {"read.ptx.sreg.nctaid.y", one},
      {"read.ptx.sreg.nctaid.z", one},
      {"read.ptx.sreg.laneid", [] { return threadIndex() % warpSize; }},
      {"read.ptx.sreg.warpsize", [] { return warpSize; }},

      {"barrier.cluster.arrive.aligned", arriveInCluster},
      {"barrier.cluster.arrive.relaxed.aligned", arriveInCluster},
      {"fence.release.sync_restrict.space.cta.scope.cluster", [] {}},
      {"mapa.shared.cluster", mapToBlock},
      {"cp.async.ca.shared.global.4.s", copyOf<4>},
      {"cp.async.ca.shared.global.8.s", copyOf<8>},
      {"cp.async.cg.shared.global.16.s", copyOf<16>},
      {"cp.async.commit.group", commitCopies},
      {"cp.async.wait.group", waitForCopies},

      {"cos.approx.f", cosf},
      {"cos.approx.ftz.f", flushed<cosf, float>},
      {"div.approx.f", divideApproximately},
      {"div.approx.ftz.f", flushed<divideApproximately, float, float>},
      {"div.full", divide},
      {"div.full.ftz", flushed<divide, float, float>},
      {"ex2.approx.f32", exp2f},
      {"ex2.approx.ftz.f32", flushed<exp2f, float>},
      {"lg2.approx.f", log2f},
      {"lg2.approx.ftz.f", flushed<log2f, float>},
      {"rcp.approx.ftz.d", flushed<reciprocal<double>, double>},
      {"rcp.approx.ftz.f", flushed<reciprocal<float>, float>},
      {"rsqrt.approx.d", reciprocalRoot<double>},
      {"rsqrt.approx.f", reciprocalRoot<float>},
      {"rsqrt.approx.ftz.f", flushed<reciprocalRoot<float>, float>},
      {"sin.approx.f", sinf},
      {"sin.approx.ftz.f", flushed<sinf, float>},
      {"sqrt.approx.f", sqrtf},
      {"sqrt.approx.ftz.f", flushed<sqrtf, float>},

      {"add.rn.d", [](double a, double b) { return a + b; }},
      {"add.rn.f", [](float a, float b) { return a + b; }},
      {"add.rz.d", addTowardZero<double>},
      {"add.rz.f", addTowardZero<float>},
      {"div.rn.f", divide},
      {"fabs.f32", fabsf},
      {"fabs.f64", [](double x) { return std::abs(x); }},
      {"fma.rm.f", fmaRounded<FE_DOWNWARD, float>},
      {"fma.rz.f", fmaRounded<FE_TOWARDZERO, float>},
      {"mul.rn.d", [](double a, double b) { return a * b; }},
      {"mul.rn.f", [](float a, float b) { return a * b; }},
      {"round.d", [](double x) { return std::rint(x); }},
      {"round.f", rintf},
      {"saturate.f", [](float x) { return x > 0 ? std::min(x, 1.0F) : 0; }},
      {"sqrt.rn.d", [](double x) { return std::sqrt(x); }},
      {"sqrt.rn.f", sqrtf},

      {"d2i.hi", [](double x) { return std::bit_cast<uint64_t>(x) >> 32; }},
      {"d2i.lo", [](double x) { return std::bit_cast<uint64_t>(x); }},
      {"d2i.rn", roundToInt<double>},
      {"f2i.rn", roundToInt<float>},
      {"ff.to.e4m3x2.rn", narrowPair<DType::F8E4M3, 448>},
      {"ff.to.e5m2x2.rn", narrowPair<DType::F8E5M2, 57344>},
      {"lohi.i2d",
       [](uint32_t low, uint32_t high) {
         return std::bit_cast<double>(uint64_t{high} << 32 | low);
       }},
  };
  return twins;
}

std::span<const Twin> assemblyTwins() {
  static const Twin twins[]{
      {"rcp.approx.ftz.f32 $0,$1;", flushed<reciprocal<float>, float>},
      {"rsqrt.approx.ftz.f64 $0, $1;", flushed<reciprocalRoot<double>, double>},
      {"sub.rn.f32 $0, $1, $2;", [](float a, float b) { return a - b; }},
      {"setp.equ.f64 __$$temp3, $1, $2;",
       [](double a, double b, double equal, double unequal) {
         return std::islessgreater(a, b) ? unequal : equal;
       }},
      // Multiword arithmetic, for the argument reduction of sin and cos.
      {"mad.lo.cc.u32   $0, $2, $3, $4;",
       [](uint32_t a, uint32_t b, uint32_t c) {
         uint64_t sum = uint64_t{a} * b + c;
         return Pair{sum, sum >> 32};
       }},
      {"mul.lo.u32      r0, alo, blo;",
       [](uint64_t a, uint64_t b) { return split(Wide{a} * b); }},
      {"mad.lo.cc.u32   r0, alo, blo, clo;",
       [](uint64_t a, uint64_t b, uint64_t c) {
         return split(Wide{a} * b + c);
       }},
      {"add.cc.u32      r0, a0, b0;",
       [](uint64_t aLow, uint64_t aHigh, uint64_t bLow, uint64_t bHigh) {
         return split(join(aLow, aHigh) + join(bLow, bHigh));
       }},
      {"sub.cc.u32      r0, a0, b0;",
       [](uint64_t aLow, uint64_t aHigh, uint64_t bLow, uint64_t bHigh) {
         return split(join(aLow, aHigh) - join(bLow, bHigh));
       }},
  };
  return twins;
}

std::span<const Twin> conversionRoutines() {
  static const Twin twins[]{
      {"__extendhfdf2", widenHalf<double>},
      {"__extendhfsf2", widenHalf<float>},
      {"__truncdfbf2", narrow<DType::BF16, double>},
      {"__truncdfhf2", narrow<DType::F16, double>},
      {"__truncsfbf2", narrow<DType::BF16, float>},
      {"__truncsfhf2", narrow<DType::F16, float>},
  };
  return twins;
}

} // namespace fuser::emulator

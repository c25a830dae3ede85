//===- DType.cpp - Element types ------------------------------------------===//

#include "fuser/Runtime/DType.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>

namespace fuser {
namespace {

template <typename T>
T read(const std::byte *element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

template <typename T>
void write(T value, std::byte *element) {
  std::memcpy(element, &value, sizeof(T));
}

struct BoolCodec {
  using Storage = uint8_t;
  static double decode(Storage bits) { return bits != 0; }
  static Storage encode(double value) { return value != 0; }
};

template <typename T>
struct NativeCodec {
  using Storage = T;
  static double decode(T value) { return static_cast<double>(value); }
  static T encode(double value) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::is_integer) {
      if (std::isnan(value))
        return 0;
      if (value <= static_cast<double>(Limits::min()))
        return Limits::min();
      if (value >= static_cast<double>(Limits::max()))
        return Limits::max();
    }
    return static_cast<T>(value);
  }
};

/// A float narrower than f32, which is reached through f32. Without infinities,
/// the top exponent holds numbers too, and only the code of all ones is NaN.
template <typename T, int FractionBits, bool HasInfinity = true>
struct NarrowFloatCodec {
  using Storage = T;
  static constexpr unsigned sign = 1U << (8 * sizeof(T) - 1);
  static constexpr unsigned nan = sign - 1;
  static constexpr unsigned implicitOne = 1U << FractionBits;
  /// The lowest code that is not a finite number.
  static constexpr unsigned overflow = HasInfinity ? sign - implicitOne : nan;
  static constexpr int minExponent =
      2 - static_cast<int>(sign / implicitOne / 2);

  static double decode(T bits) {
    return std::copysign(decodeMagnitude(bits & ~sign), bits & sign ? -1 : 1);
  }

  static T encode(double value) {
    return (std::signbit(value) ? sign : 0) |
           encodeMagnitude(std::abs(static_cast<float>(value)));
  }

private:
  static double decodeMagnitude(unsigned code) {
    if (code >= overflow)
      return HasInfinity && code == overflow ? INFINITY : NAN;
    // Subnormals have the spacing of the lowest normal binade.
    unsigned binade = std::max(code / implicitOne, 1U) - 1;
    return std::ldexp(code - binade * implicitOne,
                      static_cast<int>(binade) + minExponent - FractionBits);
  }

  static unsigned encodeMagnitude(double value) {
    if (!std::isfinite(value))
      return std::isnan(value) ? nan : overflow;
    int exponent = std::max(std::ilogb(value), minExponent);
    // Codes are ordered as their values, so rounding up carries by itself.
    auto units = static_cast<unsigned>(
        std::nearbyint(std::ldexp(value, FractionBits - exponent)));
    return std::min((exponent - minExponent) * implicitOne + units, overflow);
  }
};

struct Description {
  std::string_view name;
  double (*load)(const std::byte *);
  void (*store)(double, std::byte *);
};

template <typename Codec>
constexpr Description describe(std::string_view name) {
  using Storage = Codec::Storage;
  return {name,
          [](const std::byte *element) {
            return Codec::decode(read<Storage>(element));
          },
          [](double value, std::byte *element) {
            write(Codec::encode(value), element);
          }};
}

const Description &descriptionOf(DType type) {
  // In the order of the enumerators.
  static constexpr std::array descriptions{
      describe<BoolCodec>("i1"),
      describe<NativeCodec<uint8_t>>("ui8"),
      describe<NativeCodec<int8_t>>("i8"),
      describe<NativeCodec<int16_t>>("i16"),
      describe<NativeCodec<int32_t>>("i32"),
      describe<NativeCodec<int64_t>>("i64"),
      describe<NarrowFloatCodec<uint8_t, 3, false>>("f8E4M3FN"),
      describe<NarrowFloatCodec<uint8_t, 2>>("f8E5M2"),
      describe<NarrowFloatCodec<uint16_t, 10>>("f16"),
      describe<NarrowFloatCodec<uint16_t, 7>>("bf16"),
      describe<NativeCodec<float>>("f32"),
      describe<NativeCodec<double>>("f64"),
  };
  return descriptions[static_cast<size_t>(type)];
}

} // namespace

bool isFloat(DType type) { return type >= DType::F8E4M3; }

std::string_view nameOf(DType type) { return descriptionOf(type).name; }

std::ostream &operator<<(std::ostream &stream, DType type) {
  return stream << nameOf(type);
}

double loadElement(DType type, const std::byte *element) {
  return descriptionOf(type).load(element);
}

void storeElement(DType type, double value, std::byte *element) {
  descriptionOf(type).store(value, element);
}

} // namespace fuser

//===- DType.h - Element types ----------------------------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_DTYPE_H
#define FUSER_RUNTIME_DTYPE_H

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace fuser {

/// `Bool` takes a byte that holds 0 or 1. `F8E4M3` is the variant without
/// infinities, PyTorch's `float8_e4m3fn`.
enum class DType : uint8_t {
  Bool,
  U8,
  I8,
  I16,
  I32,
  I64,
  F8E4M3,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64,
};

/// The bytes of one element.
constexpr size_t sizeOf(DType type) {
  using enum DType;
  switch (type) {
  case Bool:
  case U8:
  case I8:
  case F8E4M3:
  case F8E5M2:
    return 1;
  case I16:
  case F16:
  case BF16:
    return 2;
  case I32:
  case F32:
    return 4;
  case I64:
  case F64:
    break;
  }
  return 8;
}
bool isFloat(DType type);

/// The spelling in IR, such as `bf16`, `i1` or `ui8`.
std::string_view nameOf(DType type);
std::ostream &operator<<(std::ostream &stream, DType type);

/// Reads one element from host memory.
double loadElement(DType type, const std::byte *element);

/// Writes one element to host memory, as `fusion.cast` from f64 would.
void storeElement(DType type, double value, std::byte *element);

} // namespace fuser

#endif // FUSER_RUNTIME_DTYPE_H

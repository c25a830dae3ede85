//===- Variant.h - A segment, compiled for some sizes -----------*- C++ -*-===//

#ifndef FUSER_RUNTIME_VARIANT_H
#define FUSER_RUNTIME_VARIANT_H

#include "fuser/Runtime/SizeTable.h"

namespace fuser {

/// What the runtime passes for one parameter of a kernel.
struct KernelParameter {
  enum class Kind : uint8_t {
    Operand,    ///< The address or the 64 bits of launch operand `index`.
    Size,       ///< Size `index`, truncated.
    Multiplier, ///< With `Shift`, what divides by size `index`.
    Shift,
    Status,    ///< The address of `Device::statusWord`.
    Check,     ///< The code of the launch's check `index`.
    Workspace, ///< The address of the workspace.
    Pass,      ///< How many passes have come before.
  };
  Kind kind;
  uint32_t index = 0;
  /// 4 or 8.
  uint32_t bytes = 8;
};

/// How to launch a kernel, and where it is valid.
struct Variant {
  /// Its symbols are those of the segment, followed by the address of each
  /// launch operand modulo `Allocator::alignment`.
  SizeTable sizes;
  std::vector<SizeRange> guards;
  /// The kernel is launched once for each pass, on that many blocks if any. So
  /// a pass sees all that the earlier ones have left in the workspace.
  std::vector<SizeId> passes;
  uint32_t threads = 1;
  /// Only the first pass runs in clusters.
  uint32_t cluster = 1;
  std::optional<SizeId> sharedBytes;
  std::vector<KernelParameter> parameters;
  /// The bytes of scratch memory, allocated around each launch.
  std::optional<SizeId> workspace;
};

struct LoadedVariant {
  Variant variant;
  std::unique_ptr<Kernel> kernel;
};

/// For `0 <= n < 2^(bits - 1)`, `n / divisor` is
/// `(mulhi(n, multiplier) + n) >> shift` in unsigned integers of `bits` bits.
struct FastDivisor {
  uint64_t multiplier, shift;

  /// A divisor below 1 counts as 1.
  static FastDivisor of(int64_t divisor, unsigned bits);
};

} // namespace fuser

#endif // FUSER_RUNTIME_VARIANT_H

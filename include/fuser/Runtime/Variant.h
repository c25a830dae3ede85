//===- Variant.h - A segment, compiled for some sizes -----------*- C++ -*-===//

#ifndef FUSER_RUNTIME_VARIANT_H
#define FUSER_RUNTIME_VARIANT_H

#include "fuser/Runtime/SizeTable.h"

#include <algorithm>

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
  /// If set, the kernel takes a `BatchTable` for up to this many launches.
  size_t batch = 0;
};

/// The only parameter of a kernel that runs several launches in one grid: the
/// first block of each in 32 bits, and then the parameters of each. Places that
/// are not used start past all blocks.
struct BatchTable {
  /// The most that a kernel's parameters can take.
  static constexpr size_t maxBytes = 32760;

  BatchTable(size_t launches, size_t parameterBytes)
      : stride((parameterBytes + 7) / 8 * 8),
        capacity(
            std::clamp<size_t>((maxBytes - 4) / (stride + 4), 1, launches)) {}

  /// Where the parameters of a launch lie.
  size_t offset(size_t launch) const {
    return (capacity + 1) / 2 * 8 + launch * stride;
  }
  size_t bytes() const { return offset(capacity); }

  size_t stride, capacity;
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

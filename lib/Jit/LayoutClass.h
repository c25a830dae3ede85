//===- LayoutClass.h - What a host program assumes of a call ----*- C++ -*-===//

#ifndef FUSER_LIB_JIT_LAYOUTCLASS_H
#define FUSER_LIB_JIT_LAYOUTCLASS_H

#include "fuser/Runtime/Cache.h"
#include "fuser/Runtime/Signature.h"

#include "llvm/ADT/ArrayRef.h"

namespace fuser {

/// The facts about one argument that change the host program. Neither sizes
/// nor addresses are among them.
struct ArgumentClass {
  static constexpr size_t maxRank = 32;
  enum class Stride : uint8_t {
    Packed, ///< It steps over the axes inside it, other than `Zero` ones.
    Zero,
    Free,
  };

  /// Whether the tensor is dense and row-major, or no tensor at all. If so,
  /// `order` and `strides` are left zero.
  bool isRowMajor = true;
  bool isDonated = false;
  /// The axes, outermost first.
  std::array<uint8_t, maxRank> order{};
  /// By axis.
  std::array<Stride, maxRank> strides{};
  /// The same for arguments that may share memory with a written one.
  std::optional<uint32_t> overlapGroup;
};

/// The class of a call's arguments, followed by its given outputs.
class LayoutClass {
public:
  /// `isWritten` says which values the function stores into, and `isOffered`
  /// which ones the caller would donate. The values need not be valid.
  LayoutClass(std::span<const Value> values,
              llvm::function_ref<bool(size_t)> isWritten,
              llvm::function_ref<bool(size_t)> isOffered);

  llvm::ArrayRef<ArgumentClass> get() const { return arguments; }
  void addTo(CacheKey &key) const;

private:
  InlineMemory<2048> memory;
  std::pmr::vector<ArgumentClass> arguments;
};

} // namespace fuser

#endif // FUSER_LIB_JIT_LAYOUTCLASS_H

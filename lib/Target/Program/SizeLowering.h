//===- SizeLowering.h - From polynomials to a size table --------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_PROGRAM_SIZELOWERING_H
#define FUSER_LIB_TARGET_PROGRAM_SIZELOWERING_H

#include "fuser/Dialect/Fusion/IR/Size.h"
#include "fuser/Runtime/SizeTable.h"

namespace fuser {

/// Adds sizes to a table, each of them once.
class SizeLowering {
public:
  explicit SizeLowering(SizeTable &table) : table(table) {}

  /// Gives a symbol its number, and its node.
  void bind(mlir::StringAttr symbol, int64_t number);
  bool isBound(mlir::StringAttr symbol) const { return known.contains(symbol); }

  SizeId lower(int64_t constant);
  /// A size that cannot be evaluated counts as 0, and sets `status`.
  SizeId lower(fusion::Size size);
  std::vector<SizeId> lower(llvm::ArrayRef<fusion::Size> sizes);
  SizeRange lower(fusion::RangeAttr range);

  const Status &status() const { return outcome; }

private:
  SizeId lower(const fusion::Term &term);
  SizeId lower(fusion::Atom atom);
  SizeId fail(const llvm::Twine &message);

  SizeTable &table;
  /// By size, or by the name of a symbol.
  llvm::DenseMap<mlir::Attribute, SizeId> known;
  std::unordered_map<int64_t, SizeId> constants;
  Status outcome;
};

} // namespace fuser

#endif // FUSER_LIB_TARGET_PROGRAM_SIZELOWERING_H

//===- Symbols.h - The values of symbols in one call ------------*- C++ -*-===//

#ifndef FUSER_LIB_REFERENCE_SYMBOLS_H
#define FUSER_LIB_REFERENCE_SYMBOLS_H

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/SizeFacts.h"
#include "fuser/Runtime/Signature.h"

namespace fuser::reference {

/// A value that enters the program, and what the program says of it.
struct Entering {
  const Value &value;
  const Port &port;
  mlir::Type type;
  /// Those of an argument, or null.
  mlir::DictionaryAttr attributes;
};

class Symbols {
public:
  explicit Symbols(mlir::func::FuncOp func) : facts(func) {}

  /// Checks the symbol's range and divisor.
  Status set(mlir::StringAttr symbol, int64_t value);
  /// Binds the symbols that the values determine, and checks their sizes. The
  /// values must fit their ports.
  Status bind(llvm::ArrayRef<Entering> entering);

  /// These fail for an unbound symbol, and on overflow.
  Result<int64_t> evaluate(fusion::Size size) const;
  Result<Dims> evaluate(llvm::ArrayRef<fusion::Size> sizes) const;
  /// A row-major layout, with no sizes for a scalar.
  Result<Layout> getLayout(mlir::Type type) const;

private:
  /// Binds a symbol so that `size` equals `value`, if that determines one.
  Status solve(fusion::Size size, int64_t value);

  fusion::SizeFacts facts;
  llvm::DenseMap<mlir::StringAttr, int64_t> values;
};

} // namespace fuser::reference

#endif // FUSER_LIB_REFERENCE_SYMBOLS_H

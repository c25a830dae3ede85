//===- Recorder.h - The IR behind a graph -----------------------*- C++ -*-===//
//
// Each function of the builder does its work inside `Recorder::record`. There
// the helpers below may throw an `Exception`, which becomes the graph's error,
// so the work reads as if nothing could fail. None passes through MLIR's code.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_BUILDER_RECORDER_H
#define FUSER_LIB_BUILDER_RECORDER_H

#include "fuser/Builder/Ops.h"
#include "fuser/Dialect/Fusion/IR/FusionTypes.h"
#include "fuser/Support/DiagnosticCapture.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuser {

class Recorder : public std::enable_shared_from_this<Recorder> {
public:
  explicit Recorder(std::string_view name);

  using Work = llvm::function_ref<Expr(Recorder &)>;
  /// Does the work of the function `name`, unless there is an error already.
  Expr run(llvm::StringRef name, llvm::ArrayRef<Expr> operands, Work work);
  /// The same, in the graph of the operands.
  static Expr record(llvm::StringRef name, llvm::ArrayRef<Expr> operands,
                     Work work);
  /// Without such an operand, a new graph whose error says so.
  static std::shared_ptr<Recorder> findGraph(llvm::StringRef name,
                                             llvm::ArrayRef<Expr> operands);

  template <typename... Parts>
  [[noreturn]] static void reject(const Parts &...parts) {
    throw Exception(makeError(ErrorKind::InvalidProgram, parts...));
  }

  // Between the builder's handles and MLIR's.

  static Extent toExtent(fusion::Size size);
  static fusion::Size getSize(Extent extent);
  /// These reject a size that has overflowed.
  static fusion::Size toSize(Extent extent);
  static fusion::Sizes toSizes(const Shape &shape);
  /// Null unless `x` is a number.
  static mlir::TypedAttr getNumber(const Expr &x);
  /// Null unless `x` is a value of a graph.
  static mlir::Value getValue(const Expr &x);
  Expr toExpr(mlir::Value value, bool isScalar = false);

  /// An f64, an i64 or an i1, or a tensor as it is.
  mlir::Value toValue(const Expr &x);
  /// A scalar becomes a tensor of rank 0.
  mlir::Value toTensor(const Expr &x);
  /// Converts and broadcasts.
  mlir::Value toTensor(const Expr &x, const Shape &shape, DType dtype);

  // Making IR.

  fusion::Size declare(std::string_view symbol, const SymbolRange &range);
  fusion::TensorType getType(const Shape &shape, DType dtype);
  mlir::Type getScalarType(DType dtype);
  mlir::NamedAttribute getDim(int64_t dim, int64_t rank);
  mlir::NamedAttribute getFlag(llvm::StringRef name);

  /// Appends and verifies the op `fusion.<name>`.
  mlir::Operation *createOp(llvm::StringRef name, mlir::ValueRange operands,
                            llvm::ArrayRef<mlir::NamedAttribute> attributes,
                            mlir::TypeRange types,
                            std::optional<Caller> caller = {});
  /// For one result. Without a type, the op infers it.
  mlir::Value create(llvm::StringRef name, mlir::ValueRange operands,
                     llvm::ArrayRef<mlir::NamedAttribute> attributes = {},
                     mlir::Type type = {}, std::optional<Caller> caller = {});

  mlir::OpBuilder builder;
  /// It gets its type and its terminator when it is compiled.
  mlir::OwningOpRef<mlir::func::FuncOp> func;
  llvm::SmallVector<mlir::DictionaryAttr> argumentAttributes, resultAttributes;
  llvm::SmallVector<mlir::Value> results;
  Status status;
  /// Null unless `Graph::locate` has given one.
  mlir::LocationAttr location;

private:
  mlir::OperationState
  describeOp(llvm::StringRef name, mlir::ValueRange operands,
             llvm::ArrayRef<mlir::NamedAttribute> attributes,
             mlir::TypeRange types, const std::optional<Caller> &caller);
  /// Throws what MLIR has reported.
  [[noreturn]] void rejectDiagnosed() const;
  mlir::Type inferType(const mlir::OperationState &state);

  DiagnosticCapture *diagnostics = nullptr;
  /// All symbols, and those of them that `fusion.symbols` must list.
  mlir::NamedAttrList declared, restricted;
};

/// Counts a negative dimension from the end, and rejects one out of range.
int64_t normalizeDim(int64_t dim, int64_t rank);
Dims normalizeDims(Dims dims, int64_t rank);

/// The type that PyTorch computes these operands in.
DType promote(llvm::ArrayRef<Expr> operands);

/// Prints like `[n, 4096]`.
std::string toString(const Shape &shape);

} // namespace fuser

#endif // FUSER_LIB_BUILDER_RECORDER_H

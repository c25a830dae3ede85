//===- Array.h - The interpreter's values -----------------------*- C++ -*-===//

#ifndef FUSER_LIB_REFERENCE_ARRAY_H
#define FUSER_LIB_REFERENCE_ARRAY_H

#include "fuser/Runtime/Value.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace fuser::reference {

/// A float of any type as a `real`, or an integer or a bool as an `integer`.
/// It always holds a value of its type. All bits clear are zero in each.
union Element {
  int64_t integer;
  double real;
};

/// Rounds to a float type, through f32 unless that is f64.
double roundTo(DType dtype, double value);
/// Keeps the bits that an integer type or a bool holds.
int64_t wrapTo(DType dtype, uint64_t value);
/// As `fusion.cast`.
Element convert(Element element, DType from, DType to);

/// A row-major tensor on the host. A scalar has rank 0.
struct Array {
  /// Filled with one element.
  Array(DType dtype, Dims sizes, Element fill = {});

  /// Reads a tensor or a scalar.
  static Result<Array> from(const Value &value);
  Result<Tensor> toTensor(Device &device, const Layout &layout) const;
  Result<Tensor> toTensor(Device &device) const;
  Value toScalar() const;

  int64_t size() const { return std::ssize(elements); }
  Dims strides() const { return Layout::dense(dtype, sizes).strides; }

  /// The elements of a view, whose strides and offset count elements.
  Array read(Dims viewSizes, const Dims &viewStrides, int64_t offset) const;
  /// Overwrites the block that starts at the index `corner`.
  void write(const Array &block, const Dims &corner);
  Array transpose(llvm::ArrayRef<int64_t> permutation) const;
  Array cast(DType to) const;

  DType dtype;
  Dims sizes;
  std::vector<Element> elements;
};

/// Visits each index of `sizes` in row-major order, with its offset.
void forEachOffset(const Dims &sizes, const Dims &strides,
                   llvm::function_ref<void(int64_t position, int64_t)> visit);

/// Calls `work`, and returns a failure to allocate as an error.
Result<Values> guardMemory(llvm::function_ref<Result<Values>()> work);

} // namespace fuser::reference

#endif // FUSER_LIB_REFERENCE_ARRAY_H

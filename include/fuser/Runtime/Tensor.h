//===- Tensor.h - A strided view of device memory ---------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_TENSOR_H
#define FUSER_RUNTIME_TENSOR_H

#include "fuser/Runtime/Device.h"

#include <vector>

namespace fuser {

using Dims = std::vector<int64_t>;

/// The type and arrangement of a tensor's elements. Strides count elements, and
/// may be zero or negative.
struct Layout {
  DType dtype = DType::F32;
  Dims sizes;
  Dims strides;

  /// Packs the axes in `order`, outermost first; row-major if that is empty.
  /// An order that does not name each axis once gives no strides.
  static Layout dense(DType dtype, Dims sizes, const Dims &order = {});

  /// Fails for a negative size, a stride count that is not the rank, or a byte
  /// count that overflows. The other members assume that this has passed.
  Status verify() const;
  int64_t elements() const;

  /// The bytes that the elements cover, relative to the first element.
  struct Footprint {
    int64_t begin, end;

    size_t size() const { return end - begin; }
    /// Whether `inner` lies within, if it starts `offset` elements further on.
    bool holds(Footprint inner, int64_t offset, int64_t width) const {
      return offset >= (begin - inner.begin) / width &&
             offset <= (end - inner.end) / width;
    }
    bool operator==(const Footprint &) const = default;
  };
  Footprint footprint() const;
};

/// False where each element provably has an address of its own: each stride
/// must step over all that the smaller ones reach.
bool mayOverlapItself(const Layout &layout);

/// Whether each element lies where `Layout::dense` puts it. The order is empty,
/// or names each axis once.
bool isDense(const Layout &layout, std::span<const int64_t> order = {});

/// Whether two layouts of the same sizes put each element at the same offset.
bool placesAlike(const Layout &lhs, const Layout &rhs);

/// Where a new tensor's memory comes from, and the stream that will use it.
struct AllocationOptions {
  /// Null means the device's own.
  Allocator *allocator = nullptr;
  Stream stream;
};

/// A handle: copies share the elements and keep the storage alive.
class Tensor {
public:
  /// Wraps memory. Without `storage` the caller keeps it alive.
  Tensor(Device &device, void *data, std::shared_ptr<const Layout> layout,
         std::shared_ptr<Storage> storage = nullptr);
  Tensor(Device &device, void *data, Layout layout,
         std::shared_ptr<Storage> storage = nullptr);

  /// Allocates without initializing.
  static Result<Tensor> empty(Device &device, Layout layout,
                              const AllocationOptions &options = {});
  /// Copies elements of type `layout.dtype`, given in row-major order.
  static Result<Tensor> fromBytes(Device &device, const Layout &layout,
                                  std::span<const std::byte> elements,
                                  const AllocationOptions &options = {});
  /// Converts and copies values, given in row-major order.
  static Result<Tensor> fromValues(Device &device, DType dtype, Dims sizes,
                                   const std::vector<double> &values,
                                   const AllocationOptions &options = {});

  /// Wait for the stream, and read the elements in row-major order.
  Result<std::vector<std::byte>> toBytes(Stream stream = {}) const;
  Result<std::vector<double>> toValues(Stream stream = {}) const;

  /// Other elements of the same memory, from `offset` elements past the first.
  /// Fails if they reach outside this tensor's footprint.
  Result<Tensor> view(Dims sizes, Dims strides, int64_t offset = 0) const;

  Device &device() const { return *owner; }
  std::byte *data() const { return first; }
  const Layout &layout() const { return *shape; }
  DType dtype() const { return shape->dtype; }
  const Dims &sizes() const { return shape->sizes; }
  const Dims &strides() const { return shape->strides; }
  const std::shared_ptr<Storage> &storage() const { return memory; }

private:
  Device *owner;
  std::byte *first;
  std::shared_ptr<const Layout> shape;
  std::shared_ptr<Storage> memory;
};

/// Whether the ranges of addresses that two tensors span have a byte in common.
bool mayOverlap(const Tensor &lhs, const Tensor &rhs);

/// Prints like `[2, 3]`.
std::string toString(const Dims &dims);

} // namespace fuser

#endif // FUSER_RUNTIME_TENSOR_H

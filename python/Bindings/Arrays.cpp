//===- Arrays.cpp - Calls on the arrays of any library --------------------===//
//
// The library's stream and allocator are unknown. So arguments are ordered
// before the default stream, results come from the device's own allocator, and
// Python gets nothing until the stream is done.
//
//===----------------------------------------------------------------------===//

#include "DLPack.h"
#include "Exchange.h"

#include <algorithm>
#include <set>

namespace fuser::python {
namespace {

/// It outlives the exchange if a result is a view of an argument.
struct ArrayStorage final : Storage {
  nb::ndarray<nb::ro> array;
};

bool isCompact(const Layout &layout) {
  return std::ranges::min(layout.strides) >= 0 && !mayOverlapItself(layout) &&
         layout.footprint().size() == layout.elements() * sizeOf(layout.dtype);
}

class ArrayExchange final : public Exchange {
public:
  ArrayExchange(Device &device, nb::object fromDLPack)
      : Exchange(device), fromDLPack(std::move(fromDLPack)) {}

  Result<void *> allocate(size_t bytes, Stream on) override {
    return device.allocator().allocate(bytes, on);
  }
  void deallocate(void *block, size_t bytes, Stream on) override {
    device.allocator().deallocate(block, bytes, on);
  }
  Result<Allocation> allocateTensor(const std::shared_ptr<const Layout> &layout,
                                    Stream on) override {
    return device.allocator().allocateTensor(layout, on);
  }
  size_t granularity() const override {
    return device.allocator().granularity();
  }

  Status finish() override { return device.synchronize(stream); }

private:
  Tensor importTensor(nb::handle object) override {
    auto storage = std::make_shared<ArrayStorage>();
    nb::object capsule =
        nb::module_::import_("fuser._arrays").attr("to_capsule")(object);
    if (!isWritable(capsule))
      readOnly.insert(storage.get());
    const auto &array = storage->array = nb::cast<nb::ndarray<nb::ro>>(capsule);
    Layout layout{toDType(array.dtype()),
                  {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                  {array.stride_ptr(), array.stride_ptr() + array.ndim()}};
    return {toDevice({array.device_type(), array.device_id()}),
            const_cast<void *>(array.data()), std::move(layout), storage};
  }

  nb::object exportTensor(const Tensor &tensor) override {
    // Some libraries take no other strides.
    bool fits = tensor.layout().elements() <= 1 || isCompact(tensor.layout());
    bool isReadOnly = readOnly.contains(tensor.storage().get());
    auto *held = new Tensor(fits && !isReadOnly ? tensor : pack(tensor));
    nb::capsule owner(held, [](void *pointer) noexcept {
      delete static_cast<Tensor *>(pointer);
    });
    std::vector<size_t> sizes(std::from_range, held->sizes());
    nb::dlpack::device place = fromDevice(device);
    return fromDLPack(nb::ndarray<nb::array_api>(
        held->data(), sizes.size(), sizes.data(), owner,
        held->layout().elements() > 1 ? held->strides().data() : nullptr,
        fromDType(held->dtype()), place.device_type, place.device_id));
  }

  nb::object fromDLPack;
  /// Libraries could write to a view of these.
  std::set<const Storage *> readOnly;
};

} // namespace

std::shared_ptr<Exchange> makeArrayExchange(Device &device,
                                            nb::object fromDLPack) {
  return std::make_shared<ArrayExchange>(device, std::move(fromDLPack));
}

} // namespace fuser::python

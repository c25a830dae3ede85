//===- Tensor.cpp - A strided view of device memory -----------------------===//

#include "fuser/Runtime/Tensor.h"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace fuser {
namespace {

int64_t elementBytes(const Layout &layout) {
  return static_cast<int64_t>(sizeOf(layout.dtype));
}

/// Whether the element count or the footprint, in bytes, exceeds an int64.
/// Empty axes do not excuse the others, whose dense strides must fit too.
bool overflows(const Layout &layout) {
  int64_t dense = elementBytes(layout), reach = dense;
  for (size_t axis = 0; axis < layout.sizes.size(); ++axis) {
    int64_t size = std::max<int64_t>(layout.sizes[axis], 1);
    int64_t stride = layout.strides[axis], span;
    if (__builtin_mul_overflow(dense, size, &dense) ||
        __builtin_mul_overflow((size - 1) * elementBytes(layout) *
                                   (stride < 0 ? -1 : 1),
                               stride, &span) ||
        __builtin_add_overflow(reach, span, &reach))
      return true;
  }
  return false;
}

/// Calls `visit(packed, strided)` with each element's byte offsets in a
/// row-major array and in the layout's footprint.
template <typename Visit>
void forEachElement(const Layout &layout, Visit visit) {
  int64_t width = elementBytes(layout), end = layout.elements() * width;
  int64_t strided = -layout.footprint().begin;
  Dims index(layout.sizes.size());
  for (int64_t packed = 0; packed < end; packed += width) {
    visit(packed, strided);
    for (size_t axis = index.size(); axis-- > 0;) {
      if (index[axis] + 1 < layout.sizes[axis]) {
        ++index[axis];
        strided += layout.strides[axis] * width;
        break;
      }
      strided -= std::exchange(index[axis], 0) * layout.strides[axis] * width;
    }
  }
}

} // namespace

std::string toString(const Dims &dims) {
  std::string text = "[";
  for (int64_t dim : dims)
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(dim));
  return text + "]";
}

Layout Layout::dense(DType dtype, Dims sizes, const Dims &order) {
  Dims axes(sizes.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!order.empty()) {
    if (!std::ranges::is_permutation(order, axes))
      return {dtype, std::move(sizes), {}};
    axes = order;
  }
  Dims strides(sizes.size());
  // Unsigned, since sizes that overflow are for `verify` to report.
  uint64_t stride = 1;
  for (size_t i = axes.size(); i-- > 0;) {
    strides[axes[i]] = static_cast<int64_t>(stride);
    stride *= sizes[axes[i]];
  }
  return {dtype, std::move(sizes), std::move(strides)};
}

Status Layout::verify() const {
  if (strides.size() != sizes.size())
    return makeError(ErrorKind::InvalidArgument, "expected ", sizes.size(),
                     " strides for sizes ", toString(sizes), ", got ",
                     toString(strides));
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    return makeError(ErrorKind::InvalidArgument,
                     "expected sizes of 0 or more, got ", toString(sizes));
  if (overflows(*this))
    return makeError(ErrorKind::InvalidArgument, "the byte count of sizes ",
                     toString(sizes), " with strides ", toString(strides),
                     " overflows 64 bits");
  return {};
}

int64_t Layout::elements() const {
  return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

Layout::Footprint Layout::footprint() const {
  if (elements() == 0)
    return {0, 0};
  int64_t width = elementBytes(*this);
  Footprint bytes{0, width};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    int64_t span = (sizes[axis] - 1) * strides[axis] * width;
    (span < 0 ? bytes.begin : bytes.end) += span;
  }
  return bytes;
}

bool mayOverlapItself(const Layout &layout) {
  if (layout.elements() == 0)
    return false;
  boost::container::small_vector<std::pair<int64_t, int64_t>, 8> axes;
  for (size_t axis = 0; axis < layout.sizes.size(); ++axis)
    if (layout.sizes[axis] > 1)
      axes.emplace_back(std::abs(layout.strides[axis]), layout.sizes[axis]);
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (auto [stride, size] : axes) {
    if (stride <= reach)
      return true;
    reach += stride * (size - 1);
  }
  return false;
}

bool isDense(const Layout &layout, std::span<const int64_t> order) {
  if (layout.strides.size() != layout.sizes.size())
    return false;
  // Unsigned, since sizes that overflow are for `verify` to report.
  uint64_t packed = 1;
  for (size_t i = layout.sizes.size(); i-- > 0;) {
    size_t axis = order.empty() ? i : order[i];
    if (layout.sizes[axis] != 1 &&
        layout.strides[axis] != static_cast<int64_t>(packed))
      return std::ranges::count(layout.sizes, 0) != 0;
    packed *= layout.sizes[axis];
  }
  return true;
}

bool placesAlike(const Layout &lhs, const Layout &rhs) {
  for (size_t axis = 0; axis < lhs.sizes.size(); ++axis)
    if (lhs.sizes[axis] > 1 && lhs.strides[axis] != rhs.strides[axis])
      return lhs.elements() == 0;
  return true;
}

Tensor::Tensor(Device &device, void *data, std::shared_ptr<const Layout> layout,
               std::shared_ptr<Storage> storage)
    : owner(&device), first(static_cast<std::byte *>(data)),
      shape(std::move(layout)), memory(std::move(storage)) {}

Tensor::Tensor(Device &device, void *data, Layout layout,
               std::shared_ptr<Storage> storage)
    : Tensor(device, data, std::make_shared<const Layout>(std::move(layout)),
             std::move(storage)) {}

bool mayOverlap(const Tensor &lhs, const Tensor &rhs) {
  Layout::Footprint x = lhs.layout().footprint(), y = rhs.layout().footprint();
  auto distance = reinterpret_cast<intptr_t>(rhs.data()) -
                  reinterpret_cast<intptr_t>(lhs.data());
  return x.begin < distance + y.end && distance + y.begin < x.end;
}

Result<Tensor> Tensor::empty(Device &device, Layout layout,
                             const AllocationOptions &options) {
  FUSER_CHECK(layout.verify());
  auto [begin, end] = layout.footprint();
  auto shape = std::make_shared<const Layout>(std::move(layout));
  Allocator &allocator =
      options.allocator ? *options.allocator : device.allocator();
  Result<Allocation> block =
      begin == end ? Allocation{}
                   : allocator.allocateTensor(shape, options.stream);
  FUSER_CHECK(block);
  return Tensor(device, block->data - begin, std::move(shape),
                std::move(block->storage));
}

Result<Tensor> Tensor::fromBytes(Device &device, const Layout &layout,
                                 std::span<const std::byte> elements,
                                 const AllocationOptions &options) {
  FUSER_CHECK(layout.verify());
  size_t width = sizeOf(layout.dtype), expected = layout.elements() * width;
  if (elements.size() != expected)
    return makeError(ErrorKind::InvalidArgument, "expected ", expected,
                     " bytes for ", layout.dtype, " elements of sizes ",
                     toString(layout.sizes), ", got ", elements.size());
  Result<Tensor> tensor = empty(device, layout, options);
  if (!tensor || elements.empty())
    return tensor;

  auto [begin, end] = layout.footprint();
  std::vector<std::byte> image;
  if (!isDense(layout)) {
    image.resize(end - begin);
    forEachElement(layout, [&](int64_t packed, int64_t strided) {
      std::memcpy(&image[strided], &elements[packed], width);
    });
    elements = image;
  }
  FUSER_CHECK(device.copyToDevice(tensor->data() + begin, elements.data(),
                                  elements.size(), options.stream));
  return tensor;
}

Result<Tensor> Tensor::fromValues(Device &device, DType dtype, Dims sizes,
                                  const std::vector<double> &values,
                                  const AllocationOptions &options) {
  Layout layout = Layout::dense(dtype, std::move(sizes));
  FUSER_CHECK(layout.verify());
  if (std::ssize(values) != layout.elements())
    return makeError(ErrorKind::InvalidArgument, "expected ", layout.elements(),
                     " values for sizes ", toString(layout.sizes), ", got ",
                     values.size());
  size_t width = sizeOf(dtype);
  std::vector<std::byte> elements(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i)
    storeElement(dtype, values[i], &elements[i * width]);
  return fromBytes(device, layout, elements, options);
}

Result<std::vector<std::byte>> Tensor::toBytes(Stream stream) const {
  FUSER_CHECK(shape->verify());
  FUSER_CHECK(owner->synchronize(stream));
  auto [begin, end] = shape->footprint();
  std::vector<std::byte> image(end - begin);
  if (image.empty())
    return image;
  FUSER_CHECK(
      owner->copyToHost(image.data(), first + begin, image.size(), stream));
  if (isDense(*shape))
    return image;

  size_t width = sizeOf(dtype());
  std::vector<std::byte> elements(shape->elements() * width);
  forEachElement(*shape, [&](int64_t packed, int64_t strided) {
    std::memcpy(&elements[packed], &image[strided], width);
  });
  return elements;
}

Result<std::vector<double>> Tensor::toValues(Stream stream) const {
  Result<std::vector<std::byte>> elements = toBytes(stream);
  FUSER_CHECK(elements);
  size_t width = sizeOf(dtype());
  std::vector<double> values(shape->elements());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = loadElement(dtype(), &(*elements)[i * width]);
  return values;
}

Result<Tensor> Tensor::view(Dims sizes, Dims strides, int64_t offset) const {
  Layout layout{dtype(), std::move(sizes), std::move(strides)};
  FUSER_CHECK(shape->verify());
  FUSER_CHECK(layout.verify());
  if (layout.elements() == 0)
    return Tensor(*owner, first, std::move(layout), memory);

  int64_t width = elementBytes(layout);
  if (!shape->footprint().holds(layout.footprint(), offset, width))
    return makeError(
        ErrorKind::InvalidArgument, "a view of sizes ", toString(layout.sizes),
        " and strides ", toString(layout.strides), " at offset ", offset,
        " reaches outside the tensor of sizes ", toString(shape->sizes),
        " and strides ", toString(shape->strides));
  return Tensor(*owner, first + offset * width, std::move(layout), memory);
}

} // namespace fuser

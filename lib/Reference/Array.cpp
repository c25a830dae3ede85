//===- Array.cpp - The interpreter's values -------------------------------===//

#include "Array.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <numeric>

namespace fuser::reference {

// A double holds the values of every type but i64.

static Element load(DType dtype, const std::byte *bytes) {
  Element element;
  if (dtype == DType::I64)
    std::memcpy(&element, bytes, sizeof(element));
  else if (isFloat(dtype))
    element.real = loadElement(dtype, bytes);
  else
    element.integer = static_cast<int64_t>(loadElement(dtype, bytes));
  return element;
}

static void store(DType dtype, Element element, std::byte *bytes) {
  if (dtype == DType::I64)
    std::memcpy(bytes, &element, sizeof(element));
  else if (isFloat(dtype))
    storeElement(dtype, element.real, bytes);
  else
    storeElement(dtype, static_cast<double>(element.integer), bytes);
}

static Element convertReal(double value, DType to) {
  std::byte bytes[sizeof(Element)];
  storeElement(to, value, bytes);
  return load(to, bytes);
}

double roundTo(DType dtype, double value) {
  if (dtype == DType::F32)
    return static_cast<float>(value);
  return convertReal(value, dtype).real;
}

int64_t wrapTo(DType dtype, uint64_t value) {
  if (dtype == DType::Bool)
    return static_cast<int64_t>(value & 1);
  if (dtype == DType::U8)
    return static_cast<uint8_t>(value);
  return llvm::SignExtend64(value, 8 * sizeOf(dtype));
}

Element convert(Element element, DType from, DType to) {
  if (isFloat(from))
    return convertReal(element.real, to);
  if (to == DType::Bool)
    return {.integer = element.integer != 0};
  if (!isFloat(to))
    return {.integer = wrapTo(to, element.integer)};
  if (to == DType::F64)
    return {.real = static_cast<double>(element.integer)};
  return {.real = roundTo(to, static_cast<float>(element.integer))};
}

Array::Array(DType dtype, Dims sizes, Element fill)
    : dtype(dtype), sizes(std::move(sizes)),
      elements(Layout{dtype, this->sizes}.elements(), fill) {}

Result<Array> Array::from(const Value &value) {
  if (const auto *flag = value.getIf<bool>())
    return Array(DType::Bool, {}, {.integer = *flag});
  if (const auto *integer = value.getIf<int64_t>())
    return Array(DType::I64, {}, {.integer = *integer});
  if (const auto *real = value.getIf<double>())
    return Array(DType::F64, {}, {.real = *real});
  const auto *tensor = value.getIf<Tensor>();
  if (!tensor)
    return makeError(ErrorKind::InvalidArgument,
                     "expected a tensor or a scalar, got ", value.describe());

  Result<std::vector<std::byte>> bytes = tensor->toBytes();
  FUSER_CHECK(bytes);
  Array array(tensor->dtype(), tensor->sizes());
  const std::byte *next = bytes->data();
  size_t width = sizeOf(array.dtype);
  for (Element &element : array.elements)
    element = load(array.dtype, std::exchange(next, next + width));
  return array;
}

Result<Tensor> Array::toTensor(Device &device, const Layout &layout) const {
  size_t width = sizeOf(dtype);
  std::vector<std::byte> bytes(elements.size() * width);
  std::byte *next = bytes.data();
  for (Element element : elements)
    store(dtype, element, std::exchange(next, next + width));
  return Tensor::fromBytes(device, layout, bytes);
}

Result<Tensor> Array::toTensor(Device &device) const {
  return toTensor(device, Layout::dense(dtype, sizes));
}

Value Array::toScalar() const {
  Element element = elements.front();
  if (dtype == DType::Bool)
    return element.integer != 0;
  return isFloat(dtype) ? Value(element.real) : Value(element.integer);
}

Array Array::read(Dims viewSizes, const Dims &viewStrides,
                  int64_t offset) const {
  Array view(dtype, std::move(viewSizes));
  forEachOffset(view.sizes, viewStrides, [&](int64_t to, int64_t from) {
    view.elements[to] = elements[offset + from];
  });
  return view;
}

void Array::write(const Array &block, const Dims &corner) {
  Dims steps = strides();
  int64_t offset = std::inner_product(corner.begin(), corner.end(),
                                      steps.begin(), int64_t{0});
  forEachOffset(block.sizes, steps, [&](int64_t from, int64_t to) {
    elements[offset + to] = block.elements[from];
  });
}

Array Array::transpose(llvm::ArrayRef<int64_t> permutation) const {
  Dims steps = strides(), viewSizes, viewStrides;
  for (int64_t dim : permutation) {
    viewSizes.push_back(sizes[dim]);
    viewStrides.push_back(steps[dim]);
  }
  return read(std::move(viewSizes), viewStrides, 0);
}

Array Array::cast(DType to) const {
  Array result = *this;
  result.dtype = to;
  for (Element &element : result.elements)
    element = convert(element, dtype, to);
  return result;
}

void forEachOffset(const Dims &sizes, const Dims &strides,
                   llvm::function_ref<void(int64_t, int64_t)> visit) {
  if (sizes.empty())
    return visit(0, 0);
  int64_t count = Layout{.sizes = sizes}.elements();
  int64_t length = sizes.back(), step = strides.back();
  for (int64_t position = 0; position < count; position += length) {
    int64_t offset = 0, row = position / length;
    for (size_t dim = sizes.size() - 1; dim-- > 0; row /= sizes[dim])
      offset += row % sizes[dim] * strides[dim];
    for (int64_t column = 0; column < length; ++column)
      visit(position + column, offset + column * step);
  }
}

Result<Values> guardMemory(llvm::function_ref<Result<Values>()> work) {
  Error exhausted{ErrorKind::OutOfMemory,
                  "the host has too little memory for tensors of these sizes"};
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return exhausted;
  } catch (const std::length_error &) {
    return exhausted;
  }
}

} // namespace fuser::reference

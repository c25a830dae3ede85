//===- Npy.cpp - Tensors in NumPy's file format ---------------------------===//
//
// xtensor parses and prints the header. Its loader is not used: it needs the
// element type when compiled, and does not notice a file that ends early.
//
//===----------------------------------------------------------------------===//

#include "Npy.h"

#include <xtensor/xnpy.hpp>

namespace fuser {
namespace {

using Bytes = std::vector<std::byte>;

DType getStoredType(DType dtype) {
  bool isMissing =
      dtype == DType::BF16 || (isFloat(dtype) && sizeOf(dtype) == 1);
  return isMissing ? DType::F32 : dtype;
}

/// As in `<f4`.
std::string getDescription(DType stored) {
  char kind = isFloat(stored)         ? 'f'
              : stored == DType::Bool ? 'b'
              : stored == DType::U8   ? 'u'
                                      : 'i';
  return std::string{sizeOf(stored) == 1 ? '|' : '<', kind} +
         std::to_string(sizeOf(stored));
}

Bytes convert(Bytes bytes, DType from, DType to) {
  if (from == to)
    return bytes;
  size_t count = bytes.size() / sizeOf(from);
  Bytes converted(count * sizeOf(to));
  for (size_t i = 0; i < count; ++i)
    storeElement(to, loadElement(from, &bytes[i * sizeOf(from)]),
                 &converted[i * sizeOf(to)]);
  return converted;
}

void swapByteOrder(std::span<std::byte> bytes, size_t width) {
  for (size_t offset = 0; offset < bytes.size(); offset += width)
    std::ranges::reverse(bytes.subspan(offset, width));
}

struct Header {
  std::string description;
  bool isFortran = false;
  std::vector<size_t> shape;
};

/// Throws what it cannot read.
Header readHeader(std::istream &file) {
  unsigned char major = 0, minor = 0;
  xt::detail::read_magic(file, &major, &minor);
  if (major < 1 || major > 3)
    throw std::runtime_error("unknown format version " + std::to_string(major));
  uint32_t length = 0;
  file.read(reinterpret_cast<char *>(&length), major == 1 ? 2 : 4);
  std::string text(std::min(length, 1U << 16), '\0');
  if (!file.read(text.data(), std::ssize(text)) || !text.starts_with('{'))
    throw std::runtime_error("the header is incomplete");
  Header header;
  xt::detail::parse_header(text, header.description, &header.isFortran,
                           header.shape);
  return header;
}

Status writeFile(const std::filesystem::path &path, DType dtype,
                 const Dims &sizes, std::span<const std::byte> elements) {
  std::ofstream file(path, std::ios::binary);
  xt::detail::write_header(file, getDescription(dtype), false, sizes);
  file.write(reinterpret_cast<const char *>(elements.data()),
             std::ssize(elements));
  if (!file.flush())
    return makeError(ErrorKind::InvalidArgument, "cannot write ", path.string(),
                     ": ", std::strerror(errno));
  return {};
}

} // namespace

Result<Tensor> loadNpy(const std::filesystem::path &path, DType dtype,
                       Device &device) {
  auto reject = [&](const auto &...parts) {
    return makeError(ErrorKind::InvalidArgument, path.string(), ": ", parts...);
  };
  std::error_code failure;
  uintmax_t fileSize = std::filesystem::file_size(path, failure);
  std::ifstream file(path, std::ios::binary);
  if (failure || !file)
    return reject(failure ? failure.message() : std::strerror(errno));
  Header header;
  try {
    header = readHeader(file);
  } catch (const std::runtime_error &error) {
    return reject("expected a .npy file of numbers: ", error.what());
  }

  DType stored = getStoredType(dtype);
  bool isBigEndian = header.description.starts_with('>');
  if (header.description.substr(1) != getDescription(stored).substr(1))
    return reject("expected NumPy's type '", getDescription(stored), "' for ",
                  dtype, ", got '", header.description, "'");
  // An array in Fortran order is the transpose of one in C order.
  auto flip = [&](Dims dims) {
    if (header.isFortran)
      std::ranges::reverse(dims);
    return dims;
  };
  Dims sizes(std::from_range, header.shape);
  Layout layout = Layout::dense(stored, flip(sizes));
  if (Status valid = layout.verify(); !valid)
    return reject(valid.error().message);
  uintmax_t expected = layout.elements() * sizeOf(stored);
  if (uintmax_t left = fileSize - file.tellg(); left != expected)
    return reject("expected ", expected, " bytes of elements for sizes ",
                  toString(sizes), ", got ", left);

  Bytes bytes(expected);
  if (!file.read(reinterpret_cast<char *>(bytes.data()), std::ssize(bytes)))
    return reject(std::strerror(errno));
  if (isBigEndian)
    swapByteOrder(bytes, sizeOf(stored));
  layout.dtype = dtype;
  Result<Tensor> tensor = Tensor::fromBytes(
      device, layout, convert(std::move(bytes), stored, dtype));
  FUSER_CHECK(tensor);
  return tensor->view(sizes, flip(layout.strides));
}

Status saveNpy(const std::filesystem::path &path, const Value &value) {
  auto writeScalar = [&](DType dtype, const auto *scalar) {
    return writeFile(path, dtype, {}, std::as_bytes(std::span(scalar, 1)));
  };
  if (const auto *flag = value.getIf<bool>())
    return writeScalar(DType::Bool, flag);
  if (const auto *integer = value.getIf<int64_t>())
    return writeScalar(DType::I64, integer);
  if (const auto *real = value.getIf<double>())
    return writeScalar(DType::F64, real);
  const Tensor &tensor = value.tensor();
  Result<Bytes> bytes = tensor.toBytes();
  FUSER_CHECK(bytes);
  DType stored = getStoredType(tensor.dtype());
  return writeFile(path, stored, tensor.sizes(),
                   convert(std::move(*bytes), tensor.dtype(), stored));
}

} // namespace fuser

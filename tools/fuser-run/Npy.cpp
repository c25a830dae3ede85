//===- Npy.cpp - Tensors in NumPy's file format ---------------------------===//

#include "Npy.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <fstream>
#include <regex>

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

constexpr std::string_view magic = "\x93NUMPY";

struct Header {
  std::string description;
  bool isFortran = false;
  Dims sizes;
};

/// The header is a Python dictionary, and then spaces.
Result<Header> readHeader(std::istream &file) {
  auto refuse = [](const auto &...parts) {
    return makeError(ErrorKind::InvalidArgument, parts...);
  };
  std::string start(magic.size() + 2, '\0');
  if (!file.read(start.data(), std::ssize(start)) || !start.starts_with(magic))
    return refuse("it does not start as one");
  int major = static_cast<unsigned char>(start[magic.size()]);
  if (major < 1 || major > 3)
    return refuse("unknown format version ", major);
  uint32_t length = 0;
  file.read(reinterpret_cast<char *>(&length), major == 1 ? 2 : 4);
  // That holds the highest rank, and keeps a search's recursion shallow.
  std::string text(std::min(length, 1024U), '\0');
  if (!file.read(text.data(), std::ssize(text))
           .seekg(length - std::ssize(text), std::ios::cur))
    return refuse("the header is incomplete");

  std::smatch description, order, shape;
  if (!std::regex_search(text, description,
                         std::regex(R"('descr': *'(.\w+)')")) ||
      !std::regex_search(text, order,
                         std::regex("'fortran_order': *(True|False)")) ||
      !std::regex_search(text, shape, std::regex(R"('shape': *\(([\d, ]*)\))")))
    return refuse("the header lacks a simple type, an order or a shape");
  Header header{description[1], order[1] == "True"};
  std::string list = shape[1];
  std::ranges::replace(list, ',', ' ');
  for (std::istringstream numbers(list); !(numbers >> std::ws).eof();)
    if (!(numbers >> header.sizes.emplace_back()))
      return refuse("a size overflows 64 bits");
  return header;
}

std::string makeHeader(DType dtype, const Dims &sizes) {
  constexpr size_t startBytes = magic.size() + 4, alignment = 64;
  std::string text = std::format(
      "{{'descr': '{}', 'fortran_order': False, 'shape': ({:n}{}), }}",
      getDescription(dtype), sizes, sizes.size() == 1 ? "," : "");
  size_t length = roundUp(startBytes + text.size() + 1, alignment) - startBytes;
  return std::format("{}\x01{}{}{}{:{}}\n", magic, '\0',
                     static_cast<char>(length), static_cast<char>(length >> 8),
                     text, length - 1);
}

Status writeFile(const std::filesystem::path &path, DType dtype,
                 const Dims &sizes, std::span<const std::byte> elements) {
  std::ofstream file(path, std::ios::binary);
  file << makeHeader(dtype, sizes);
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
  Result<Header> parsed = readHeader(file);
  if (!parsed)
    return reject("expected a .npy file of numbers: ", parsed.error().message);
  const auto &[description, isFortran, sizes] = *parsed;

  DType stored = getStoredType(dtype);
  bool isBigEndian = description.starts_with('>');
  if (description.substr(1) != getDescription(stored).substr(1))
    return reject("expected NumPy's type '", getDescription(stored), "' for ",
                  dtype, ", got '", description, "'");
  // An array in Fortran order is the transpose of one in C order.
  auto flip = [&](Dims dims) {
    if (isFortran)
      std::ranges::reverse(dims);
    return dims;
  };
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

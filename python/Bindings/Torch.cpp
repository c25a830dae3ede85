//===- Torch.cpp - Calls on PyTorch's tensors -----------------------------===//
//
// Nothing here links libtorch. Tensors are read through DLPack's table of C
// functions, and made through the Python functions in `fuser._torch.private`.
// Each buffer of a call is a `torch.Tensor`, so a result needs no conversion.
//
//===----------------------------------------------------------------------===//

#include "Torch.h"

#include "DLPack.h"

#include <boost/container_hash/hash.hpp>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace fuser::python {
namespace {

/// The layout of `DLPackExchangeAPI`, as of DLPack 1.3.
struct ExchangeTable {
  uint32_t major, minor;
  void *older, *allocate, *exportOwning, *importOwning;
  int (*describe)(void *object, nb::dlpack::dltensor *tensor);
  int (*getStream)(int32_t deviceType, int32_t deviceId, void **stream);
};

struct Torch {
  explicit Torch(nb::handle hooks)
      : table(static_cast<const ExchangeTable *>(
            nb::capsule(hooks.attr("EXCHANGE_TABLE"))
                .data("dlpack_exchange_api"))),
        tensorType(hooks.attr("Tensor")),
        outOfMemory(hooks.attr("OutOfMemoryError")),
        dtypes(nb::cast<std::vector<nb::object>>(hooks.attr("DTYPES"))),
        emptyOnHost(hooks.attr("empty_strided_cpu")),
        emptyOnGpu(hooks.attr("empty_strided_cuda")),
        reinterpret(hooks.attr("reinterpret")),
        enterDevice(hooks.attr("enter_device")),
        leaveDevice(hooks.attr("leave_device")),
        isNegated(hooks.attr("is_neg")), isZeros(hooks.attr("is_zeros")),
        isGradEnabled(hooks.attr("is_grad_enabled")),
        countGpus(hooks.attr("count_gpus")),
        writeBack(hooks.attr("write_back")) {}

  nb::dlpack::dltensor describe(nb::handle tensor) const {
    nb::dlpack::dltensor described;
    if (table->describe(tensor.ptr(), &described) != 0)
      throw nb::python_error();
    return described;
  }

  bool isLazy(nb::handle tensor) const {
    return isNegated(tensor).is(Py_True) || isZeros(tensor).is(Py_True);
  }

  bool needsGrad(nb::handle tensor) const {
    return nb::getattr(tensor, requiresGrad).is(Py_True) &&
           isGradEnabled().is(Py_True);
  }

  const ExchangeTable *table;
  nb::object tensorType, outOfMemory;
  /// In the order of `DType`.
  std::vector<nb::object> dtypes;
  nb::object emptyOnHost, emptyOnGpu, reinterpret, enterDevice, leaveDevice;
  nb::object isNegated, isZeros, isGradEnabled, countGpus, writeBack;
  nb::object requiresGrad =
      nb::steal(PyUnicode_InternFromString("requires_grad"));
};

/// The GIL guards it. Importing may release the GIL, and a thread that waited
/// for a static's guard would hold it.
const Torch *loaded = nullptr;

const Torch &torch() {
  if (!loaded)
    loaded = new Torch(nb::module_::import_("fuser._torch.private"));
  return *loaded;
}

std::byte *getData(const nb::dlpack::dltensor &tensor) {
  return static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
}

/// Calls repeat their layouts, and finding one is cheaper than making it. The
/// GIL guards those that are kept.
std::shared_ptr<const Layout> getLayout(const nb::dlpack::dltensor &tensor) {
  constexpr size_t capacity = 1024;
  static auto *kept = new std::array<std::shared_ptr<const Layout>, capacity>;
  DType dtype = toDType(tensor.dtype);
  std::span sizes(tensor.shape, tensor.ndim),
      strides(tensor.strides, tensor.ndim);
  auto hash = static_cast<size_t>(dtype);
  boost::hash_range(hash, sizes.begin(), sizes.end());
  boost::hash_range(hash, strides.begin(), strides.end());
  std::shared_ptr<const Layout> &layout = (*kept)[hash % capacity];
  if (!layout || layout->dtype != dtype ||
      !std::ranges::equal(layout->sizes, sizes) ||
      !std::ranges::equal(layout->strides, strides))
    layout = std::make_shared<const Layout>(dtype, Dims(std::from_range, sizes),
                                            Dims(std::from_range, strides));
  return layout;
}

/// With one GPU, that is always PyTorch's current one.
bool hasSeveralGpus() {
  static int count = 0;
  if (count == 0)
    count = nb::cast<int>(torch().countGpus());
  return count > 1;
}

nb::object toTuple(const Dims &dims) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(dims)));
  for (Py_ssize_t i = 0; i < std::ssize(dims); ++i)
    PyTuple_SetItem(tuple.ptr(), i, PyLong_FromLongLong(dims[i]));
  return tuple;
}

class TorchStorage final : public Storage {
public:
  TorchStorage(Exchange &exchange, nb::object tensor, std::byte *data,
               std::shared_ptr<const Layout> layout)
      : exchange(exchange), tensor(std::move(tensor)), data(data),
        layout(std::move(layout)) {}
  ~TorchStorage() override { exchange.discard(std::move(tensor)); }

  /// The tensor itself, or another on its storage.
  nb::object view(const Tensor &wanted) const {
    if (wanted.data() == data && wanted.sizes() == layout->sizes &&
        wanted.strides() == layout->strides)
      return tensor;
    auto width = static_cast<int64_t>(sizeOf(wanted.dtype()));
    return torch().reinterpret(tensor, toTuple(wanted.sizes()),
                               toTuple(wanted.strides()),
                               (wanted.data() - data) / width);
  }

private:
  Exchange &exchange;
  nb::object tensor;
  std::byte *data;
  std::shared_ptr<const Layout> layout;
};

class TorchExchange final : public Exchange {
public:
  explicit TorchExchange(Device &device)
      : Exchange(device), place(fromDevice(device)) {
    if (isOnGpu() &&
        torch().table->getStream(place.device_type, place.device_id,
                                 &stream.handle) != 0)
      throw nb::python_error();
  }

  Result<Allocation> allocateTensor(const std::shared_ptr<const Layout> &layout,
                                    Stream) override {
    return withPython([&]() -> Result<Allocation> {
      try {
        nb::object tensor = makeEmpty(*layout);
        std::byte *data = getData(torch().describe(tensor));
        return Allocation{data, std::make_shared<TorchStorage>(
                                    *this, std::move(tensor), data, layout)};
      } catch (const nb::python_error &error) {
        // On the host, PyTorch reports it as any other error.
        if (isOnGpu())
          throw;
        return Error{ErrorKind::OutOfMemory,
                     nb::cast<std::string>(nb::str(error.value()))};
      }
    });
  }

  Result<void *> allocate(size_t bytes, Stream on) override {
    Result<Allocation> block =
        allocateTensor(std::make_shared<const Layout>(Layout::dense(
                           DType::U8, {static_cast<int64_t>(bytes)})),
                       on);
    FUSER_CHECK(block);
    return workspaces.emplace_back(std::move(*block)).data;
  }

  void deallocate(void *block, size_t, Stream) override {
    std::erase_if(workspaces,
                  [&](const Allocation &held) { return held.data == block; });
  }

  size_t granularity() const override { return isOnGpu() ? 512 : 1; }

  Status finish() override {
    return isOnGpu() ? Status() : device.takeIndexError();
  }

private:
  bool isOnGpu() const { return place.device_type == nb::device::cuda::value; }

  nb::object makeEmpty(const Layout &layout) const {
    return (isOnGpu() ? torch().emptyOnGpu : torch().emptyOnHost)(
        toTuple(layout.sizes), toTuple(layout.strides),
        torch().dtypes[std::to_underlying(layout.dtype)]);
  }

  Tensor importTensor(nb::handle object) override {
    if (!isTorchTensor(object))
      throw Exception(makeError(ErrorKind::InvalidArgument,
                                "expected a torch.Tensor or a number, got ",
                                nb::inst_name(object).c_str()));
    nb::dlpack::dltensor given = torch().describe(object);
    // Weights that are mapped from a file can lie at any address.
    if (!isOnGpu() && reinterpret_cast<uintptr_t>(getData(given)) %
                              sizeOf(toDType(given.dtype)) !=
                          0)
      return importTensor(
          realigned.emplace_back(nb::borrow(object), object.attr("clone")())
              .second);
    std::shared_ptr<const Layout> layout = getLayout(given);
    bool isHere = given.device.device_type == place.device_type &&
                  given.device.device_id == place.device_id;
    return {isHere ? device : toDevice(given.device), getData(given), layout,
            std::make_shared<TorchStorage>(*this, nb::borrow(object),
                                           getData(given), layout)};
  }

  nb::object exportTensor(const Tensor &tensor) override {
    if (!tensor.storage() || tensor.layout().elements() == 0) {
      enter();
      nb::object empty =
          makeEmpty(Layout::dense(tensor.dtype(), tensor.sizes()));
      leave();
      return empty;
    }
    if (std::ranges::any_of(tensor.strides(),
                            [](int64_t stride) { return stride < 0; }))
      return exportTensor(pack(tensor));
    return static_cast<const TorchStorage &>(*tensor.storage()).view(tensor);
  }

  // PyTorch allocates on its current device.
  void enter() override {
    if (switchesGpu && depth++ == 0)
      outerDevice = torch().enterDevice(place.device_id);
  }
  void leave() override {
    if (switchesGpu && --depth == 0)
      torch().leaveDevice(outerDevice);
    for (auto &[original, clone] : realigned)
      torch().writeBack(original, clone);
  }

  [[noreturn]] void raise(const Error &error) override {
    if (error.kind != ErrorKind::OutOfMemory)
      throw Exception(error);
    PyErr_Format(torch().outOfMemory.ptr(), "%s", error.message.c_str());
    throw nb::python_error();
  }

  nb::dlpack::device place;
  bool switchesGpu = isOnGpu() && hasSeveralGpus();
  std::vector<Allocation> workspaces;
  std::vector<std::pair<nb::object, nb::object>> realigned;
  nb::object outerDevice;
  int depth = 0;
};

} // namespace

bool isTorchTensor(nb::handle object) {
  if (!loaded) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (!module || module == Py_None)
      return false;
  }
  return PyObject_TypeCheck(
      object.ptr(), reinterpret_cast<PyTypeObject *>(torch().tensorType.ptr()));
}

Device &getTorchDevice(nb::handle tensor) {
  return toDevice(torch().describe(tensor).device);
}

bool isPlain(nb::handle tensor) {
  return !torch().isLazy(tensor) && !torch().needsGrad(tensor);
}

nb::object materialize(nb::handle tensor) {
  return torch().isLazy(tensor) ? tensor.attr("clone")() : nb::borrow(tensor);
}

Value readElement(nb::handle tensor) {
  nb::dlpack::dltensor given = torch().describe(tensor);
  DType dtype = toDType(given.dtype);
  if (given.device.device_type != nb::device::cpu::value || given.ndim != 0 ||
      !given.data)
    throw Exception(
        {ErrorKind::InvalidArgument, "expected a tensor of rank 0 on the CPU"});
  if (dtype == DType::I64)
    return *reinterpret_cast<const int64_t *>(getData(given));
  double element = loadElement(dtype, getData(given));
  if (isFloat(dtype))
    return element;
  return dtype == DType::Bool ? Value(element != 0)
                              : Value(static_cast<int64_t>(element));
}

std::shared_ptr<Exchange> makeTorchExchange(Device &device) {
  return std::make_shared<TorchExchange>(device);
}

} // namespace fuser::python

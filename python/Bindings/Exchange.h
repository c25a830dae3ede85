//===- Exchange.h - One call, between Python and the runtime ----*- C++ -*-===//

#ifndef FUSER_PYTHON_BINDINGS_EXCHANGE_H
#define FUSER_PYTHON_BINDINGS_EXCHANGE_H

#include "Bindings.h"
#include "fuser/Jit/Function.h"

namespace fuser::python {

/// How a Python object crosses into a program, or out of it.
enum class Passing : uint8_t {
  /// A tensor or a number.
  Value,
  /// A tensor that may be one of PyTorch's lazy negations or zeros.
  Lazy,
  /// The element of a host tensor of rank 0, as a scalar.
  Element,
  /// Anything, as an integer that stands for it until the call ends.
  Object,
  /// The same, for the last time.
  LastObject,
  /// It is there to keep its memory as it is, and Python does not see it.
  Hidden,
};

/// Converts the values of a call, and allocates for it, in the way of one array
/// library. It must outlive the values. The runtime works without the GIL, and
/// all else here needs it.
class Exchange : public Allocator {
public:
  explicit Exchange(Device &device) : device(device) {}
  ~Exchange() override { collect(); }

  /// The exchange of the call that runs an external function.
  static Exchange &of(const CallContext &context) {
    return static_cast<Exchange &>(context.allocator);
  }

  Value toValue(nb::handle object, Passing passing = Passing::Value);
  nb::object toPython(const Value &value, Passing passing = Passing::Value);

  /// Releases the GIL for `work`, and raises its error.
  template <typename Work>
  Values run(const Work &work) {
    return runReleased(std::cref(work));
  }

  /// For the runtime's calls back. What Python raises stops the call, and `run`
  /// raises it again.
  template <typename Work>
  auto withPython(Work work) -> decltype(work()) {
    nb::gil_scoped_acquire gil;
    collect();
    try {
      return work();
    } catch (const nb::python_error &) {
      raised = std::current_exception();
      return Error{ErrorKind::InvalidArgument, "Python raised an exception"};
    }
  }

  /// Keeps the runtime from taking a tensor for its own, and writing over it.
  void share(const Tensor &tensor) { shared.push_back(tensor.storage()); }

  /// Drops a reference once the GIL is held anyway. That is before the next
  /// allocation, so no memory is held for longer than it would matter.
  void discard(nb::object object) { garbage.push_back(std::move(object)); }
  void collect();

  /// Makes the device's work visible to Python code.
  virtual Status finish() = 0;

  Device &device;

protected:
  virtual Tensor importTensor(nb::handle object) = 0;
  virtual nb::object exportTensor(const Tensor &tensor) = 0;
  /// Runs around each stretch of a call.
  virtual void enter() {}
  virtual void leave() {}
  [[noreturn]] virtual void raise(const Error &error) {
    throw Exception(error);
  }

  /// A row-major copy, for strides that the library cannot express.
  Tensor pack(const Tensor &tensor);

  Stream stream;

private:
  Values
  runReleased(const std::function<Result<Values>(const CallOptions &)> &work);

  std::vector<nb::object> objects, garbage;
  std::vector<std::shared_ptr<Storage>> shared;
  std::exception_ptr raised;
};

/// For any library that speaks DLPack. Results are made by `fromDLPack`.
std::shared_ptr<Exchange> makeArrayExchange(Device &device,
                                            nb::object fromDLPack);

/// Whether Python passes it as a scalar.
inline bool isNumber(nb::handle object) {
  return PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr());
}

} // namespace fuser::python

#endif // FUSER_PYTHON_BINDINGS_EXCHANGE_H

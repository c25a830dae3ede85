//===- Exchange.cpp - One call, between Python and the runtime ------------===//

#include "Exchange.h"

#include "Torch.h"

namespace fuser::python {

static Value toScalar(nb::handle number) {
  if (PyBool_Check(number.ptr()))
    return number.is(Py_True);
  if (PyFloat_Check(number.ptr()))
    return PyFloat_AsDouble(number.ptr());
  int64_t integer = PyLong_AsLongLong(number.ptr());
  if (integer == -1 && PyErr_Occurred())
    throw nb::python_error();
  return integer;
}

Value Exchange::toValue(nb::handle object, Passing passing) {
  if (passing == Passing::Object) {
    objects.push_back(nb::borrow(object));
    return objects.size() - 1;
  }
  if (passing == Passing::Element)
    return readElement(object);
  if (isNumber(object))
    return toScalar(object);
  if (passing == Passing::Lazy && isTorchTensor(object))
    return importTensor(materialize(object));
  return importTensor(object);
}

nb::object Exchange::toPython(const Value &value, Passing passing) {
  if (const auto *tensor = value.getIf<Tensor>())
    return exportTensor(*tensor);
  if (const auto *flag = value.getIf<bool>())
    return nb::bool_(*flag);
  if (const auto *real = value.getIf<double>())
    return nb::float_(*real);
  auto integer = value.get<int64_t>();
  if (passing == Passing::LastObject)
    return std::move(objects[integer]);
  return passing == Passing::Object ? objects[integer] : nb::int_(integer);
}

Values Exchange::runReleased(
    const std::function<Result<Values>(const CallOptions &)> &work) {
  enter();
  Result<Values> results = [&]() -> Result<Values> {
    nb::gil_scoped_release released;
    Result<Values> made = work({this, stream});
    Status finished = finish();
    if (made && !finished)
      return finished.error();
    return made;
  }();
  if (!results && PyErr_Occurred())
    raised = std::make_exception_ptr(nb::python_error());
  collect();
  leave();
  if (raised)
    std::rethrow_exception(std::exchange(raised, nullptr));
  if (!results)
    raise(results.error());
  return std::move(*results);
}

void Exchange::collect() {
  shared.clear();
  garbage.clear();
}

Tensor Exchange::pack(const Tensor &tensor) {
  auto layout = std::make_shared<const Layout>(
      Layout::dense(tensor.dtype(), tensor.sizes()));
  Values packed = run([&](const CallOptions &) -> Result<Values> {
    Result<Allocation> block = allocateTensor(layout, stream);
    FUSER_CHECK(block);
    Tensor target(device, block->data, layout, std::move(block->storage));
    FUSER_CHECK(copyTensor(target, tensor, {device, *this, stream}));
    return Values{target};
  });
  return packed.front().tensor();
}

} // namespace fuser::python

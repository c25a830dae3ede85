//===- Module.cpp - The module `fuser._core` ------------------------------===//

#include "Bindings.h"
#include "DLPack.h"
#include "fuser/Fuser.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

namespace fuser::python {
namespace {

const char *getClassName(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::InvalidProgram:
    return "InvalidProgramError";
  case ErrorKind::InvalidArgument:
    return "InvalidArgumentError";
  case ErrorKind::IndexOutOfRange:
    return "IndexOutOfRangeError";
  case ErrorKind::OutOfMemory:
    return "OutOfMemoryError";
  case ErrorKind::Device:
    return "DeviceError";
  case ErrorKind::Internal:
    break;
  }
  return "InternalError";
}

void translate(const std::exception_ptr &pointer, void *) {
  try {
    std::rethrow_exception(pointer);
  } catch (const Exception &exception) {
    nb::object type = nb::module_::import_("fuser._errors")
                          .attr(getClassName(exception.kind()));
    PyErr_Format(type.ptr(), "%s", exception.what());
  }
}

nb::typed<nb::dict, nb::str, nb::int_> getCounters() {
  Stats now = stats();
  nb::dict counters;
  counters["launches"] = now.launches;
  counters["matmuls"] = now.matmuls;
  counters["replays"] = now.replays;
  counters["kernels_compiled"] = now.kernelsCompiled;
  counters["kernels_read"] = now.kernelsRead;
  counters["programs_compiled"] = now.programsCompiled;
  counters["peak_bytes"] = now.peakBytes;
  counters["offloaded_bytes"] = now.offloadedBytes;
  counters["recomputed"] = now.recomputed;
  return counters;
}

void bindTrace(nb::module_ &module) {
  auto toText = [](const std::string &bytes) {
    return nb::steal<nb::str>(
        PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
  };
  nb::class_<Trace>(module, "Trace")
      .def_static(
          "record",
          [](const nb::callable &work, bool isTimed) {
            return Trace::record([&] { work(); }, isTimed);
          },
          nb::sig("def record(work: collections.abc.Callable[[], object], "
                  "is_timed: bool, /) -> Trace"))
      .def("explain",
           [=](const Trace &trace) { return toText(trace.explain()); })
      .def("draw", [=](const Trace &trace) { return toText(trace.draw()); })
      .def("profile",
           [=](const Trace &trace) { return toText(trace.profile().value()); });
}

} // namespace
} // namespace fuser::python

NB_MODULE(_core, module) {
  using namespace fuser;
  using namespace fuser::python;
  using namespace nb::literals;

  // PyTorch keeps compiled graphs until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  bindBuilder(module);
  nb::module_ ops = module.def_submodule(
      "ops", "The operations that a traced function can apply.");
  bindOps(ops);
  bindFunctions(module);
  bindBoxedGraph(module);
  bindTrace(module);

  module.def("version", [] { return FUSER_VERSION; });
  module.def("parse_bytes",
             [](std::string_view text) { return parseBytes(text).value(); });
  module.def("is_writable", isWritable);
  module.def("counters", getCounters);
  module.def("reset_counters", resetStats);
  module.def(
      "synchronize",
      [](std::string_view device) {
        findDevice(device).value()->synchronize().value();
      },
      "device"_a, nb::call_guard<nb::gil_scoped_release>());
}

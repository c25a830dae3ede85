//===- Functions.cpp - Compiling and calling ------------------------------===//

#include "Callback.h"
#include "Dispatcher.h"
#include "fuser/Builder/Graph.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace fuser::python {
namespace {

using namespace nb::literals;
using Externals = nb::typed<nb::dict, nb::str, nb::object>;

/// What a signal's handler raises stays set, until the exchange finds it.
Status checkSignals() {
  nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0)
    return {};
  return Error{ErrorKind::InvalidArgument, "Python raised an exception"};
}

CompileOptions makeOptions(std::string_view device, const Externals &externals,
                           bool allowTF32) {
  CompileOptions options{.device = findDevice(device).value(),
                         .allowTF32 = allowTF32,
                         .checkInterrupt = checkSignals};
  for (auto [name, function] : externals)
    options.externals[nb::cast<std::string>(name)] = makeExternal(function);
  return options;
}

void bindCompiled(nb::module_ &module) {
  nb::class_<CompiledKernel>(module, "Kernel", "One variant of a segment.")
      .def_ro("name", &CompiledKernel::name)
      .def_ro("schedule", &CompiledKernel::schedule)
      .def_ro("guards", &CompiledKernel::guards)
      .def_ro("ir", &CompiledKernel::ir)
      .def(
          "ptx",
          [](const CompiledKernel &kernel, int capability) {
            return kernel.ptx(capability).value();
          },
          "compute_capability"_a = 90);

  nb::class_<Function>(module, "Program", "A function for one device.")
      .def_static(
          "from_text",
          [](std::string_view ir, std::string entry, std::string_view device,
             const Externals &externals, bool allowTF32) {
            CompileOptions options = makeOptions(device, externals, allowTF32);
            options.entry = std::move(entry);
            return Function::fromText(ir, std::move(options)).value();
          },
          "ir"_a, "entry"_a, "device"_a, "externals"_a, "allow_tf32"_a)
      .def_static(
          "from_graph",
          [](const Graph &graph, std::string_view device,
             const Externals &externals, bool allowTF32) {
            return graph.compile(makeOptions(device, externals, allowTF32))
                .value();
          },
          "graph"_a, "device"_a, "externals"_a, "allow_tf32"_a)
      .def_prop_ro("ir", &Function::ir)
      .def_prop_ro("kernels", &Function::kernels);

  nb::class_<SavedFunction>(module, "SavedProgram",
                            "A file, loaded for one device.")
      .def_static(
          "load",
          [](const std::filesystem::path &path, std::string_view device,
             const Externals &externals) {
            CompileOptions options = makeOptions(device, externals, false);
            nb::gil_scoped_release released;
            return SavedFunction::load(path, *options.device, options.externals)
                .value();
          },
          "path"_a, "device"_a, "externals"_a,
          nb::sig("def load(path: str | os.PathLike[str], device: "
                  "str, externals: dict[str, object]) -> SavedProgram"));
}

void bindDispatcher(nb::module_ &module) {
  nb::class_<OpenTicket>(module, "Ticket",
                         "A call that has stopped at a `fusion.suspend`.")
      .def("resume", &OpenTicket::resume,
           nb::sig("def resume(self, *values: object) -> typing.Any"));

  using Self = nb::pointer_and_handle<Dispatcher>;
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def(
          "__init__",
          [](Dispatcher *self, bool isTraced, std::optional<size_t> budget) {
            new (self) Dispatcher(isTraced, budget.transform([](size_t bytes) {
              return Budget{bytes};
            }));
          },
          "is_traced"_a, "memory_budget"_a.none())
      .def(
          "__call__",
          [](Self self, const nb::args &arguments, const nb::kwargs &named) {
            if (!named.empty())
              return self.h.attr("_call_by_name")(arguments, named);
            return self.p->call(self.h, arguments, /*isPrepared=*/false);
          },
          nb::sig("def __call__(self, *args: object, **kwargs: object) -> "
                  "typing.Any"))
      .def(
          "save_program",
          [](Self self, const std::filesystem::path &path,
             const nb::list &examples, bool isForH100) {
            std::vector<nb::args> lists;
            for (nb::handle example : examples)
              lists.push_back(nb::borrow<nb::args>(nb::tuple(example)));
            self.p->save(self.h, path, lists, isForH100);
          },
          "path"_a, "examples"_a, "for_h100"_a,
          nb::sig("def save_program(self, path: str | os.PathLike[str], "
                  "examples: list[typing.Any], for_h100: bool) -> None"))
      .def(
          "call_prepared",
          [](Self self, const nb::args &arguments) {
            return self.p->call(self.h, arguments, /*isPrepared=*/true);
          },
          nb::sig("def call_prepared(self, *args: object) -> typing.Any"));
}

} // namespace

void bindFunctions(nb::module_ &module) {
  bindCompiled(module);
  bindDispatcher(module);
}

} // namespace fuser::python

//===- BoxedGraph.cpp - Calls from torch.compile --------------------------===//
//
// Each takes one list, which it clears so that an input can be freed after its
// last use.
//
//===----------------------------------------------------------------------===//

#include "Callback.h"
#include "Torch.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace fuser::python {
namespace {

using namespace nb::literals;
using Passings = std::vector<Passing>;

/// Converts as many values as there are passings.
nb::list toList(Exchange &exchange, const Values &values,
                const Passings &passings) {
  nb::list list;
  for (size_t i = 0; i < passings.size(); ++i)
    if (passings[i] != Passing::Hidden)
      list.append(exchange.toPython(values.at(i), passings[i]));
  return list;
}

/// What crosses in the second half of a program that suspends.
struct Resumption {
  Passings inputs, results;
};

/// A forward pass that waits for its backward pass.
class BoxedTicket {
public:
  BoxedTicket(std::shared_ptr<Exchange> exchange, Ticket ticket,
              Resumption resumption)
      : exchange(std::move(exchange)), heldBytes(ticket.heldBytes()),
        ticket(std::move(ticket)), resumption(std::move(resumption)) {}

  /// Whatever the outcome, that frees all that it has kept.
  nb::list resume(nb::list given) {
    std::shared_ptr<Exchange> owner = std::move(exchange);
    std::optional<Ticket> taken = std::exchange(ticket, std::nullopt);
    if (!taken)
      throw Exception(
          {ErrorKind::InvalidArgument, "this ticket has been resumed already"});
    Values values;
    for (Passing passing : resumption.inputs)
      values.push_back(owner->toValue(given[values.size()], passing));
    given.clear();
    return toList(*owner, owner->run([&](const CallOptions &) {
      return taken->resume(std::move(values));
    }),
                  resumption.results);
  }

  size_t getHeldBytes() const { return ticket ? heldBytes : 0; }

private:
  std::shared_ptr<Exchange> exchange;
  size_t heldBytes;
  std::optional<Ticket> ticket;
  Resumption resumption;
};

struct BoxedGraph {
  /// If the program suspends, a ticket follows the outputs.
  nb::list call(nb::list given, std::optional<size_t> budget) const {
    std::shared_ptr<Exchange> exchange = makeTorchExchange(function.device());
    Values values = toArguments(*exchange, given);
    given.clear();
    Values returned = exchange->run([&](CallOptions options) {
      options.replay = replays;
      if (budget)
        options.budget = Budget{*budget};
      return function.call(std::move(values), options);
    });
    nb::list outputs = toList(*exchange, returned, results);
    if (resumption)
      outputs.append(
          BoxedTicket(exchange, returned.back().get<Ticket>(), *resumption));
    return outputs;
  }

  MemoryNeeds findNeeds(const nb::list &given,
                        std::optional<size_t> budget) const {
    std::shared_ptr<Exchange> exchange = makeTorchExchange(function.device());
    Values values = toArguments(*exchange, given);
    MemoryNeeds needs;
    exchange->run([&](CallOptions options) -> Result<Values> {
      if (budget)
        options.budget = Budget{*budget};
      Result<MemoryNeeds> found = function.memoryNeeds(values, options);
      FUSER_CHECK(found);
      needs = *found;
      return Values();
    });
    return needs;
  }

  Values toArguments(Exchange &exchange, const nb::list &given) const {
    Values values;
    values.reserve(inputs.size());
    for (auto [position, passing] : inputs)
      values.push_back(
          exchange.toValue(position < 0 ? nb::handle(constants.at(~position))
                                        : nb::handle(given[position]),
                           passing));
    return values;
  }

  Function function;
  /// Where each argument is in the list. A negative position `p` stands for the
  /// constant `~p`.
  std::vector<std::pair<Py_ssize_t, Passing>> inputs;
  std::vector<nb::object> constants;
  Passings results;
  std::optional<Resumption> resumption;
  bool callsBack;
  bool replays = false;
};

} // namespace

void bindBoxedGraph(nb::module_ &module) {
  nb::enum_<Passing>(module, "Passing")
      .value("VALUE", Passing::Value)
      .value("LAZY", Passing::Lazy)
      .value("ELEMENT", Passing::Element)
      .value("OBJECT", Passing::Object)
      .value("LAST_OBJECT", Passing::LastObject)
      .value("HIDDEN", Passing::Hidden);

  nb::class_<Callback>(module, "Callback")
      .def(nb::init<nb::object, Passings, Passings>(), "function"_a,
           "operands"_a, "results"_a);

  nb::class_<Resumption>(module, "Resumption")
      .def(nb::init<Passings, Passings>(), "inputs"_a, "results"_a);

  nb::class_<MemoryNeeds>(module, "MemoryNeeds")
      .def_ro("peak", &MemoryNeeds::peak)
      .def_ro("floor", &MemoryNeeds::floor)
      .def_ro("is_complete", &MemoryNeeds::isComplete);

  nb::class_<BoxedTicket>(module, "BoxedTicket")
      .def("resume", &BoxedTicket::resume,
           nb::sig("def resume(self, inputs: list[typing.Any], /) -> "
                   "list[typing.Any]"))
      .def_prop_ro("held_bytes", &BoxedTicket::getHeldBytes);

  nb::class_<BoxedGraph>(module, "BoxedGraph", nb::dynamic_attr(),
                         nb::is_weak_referenceable())
      .def(nb::init<Function, decltype(BoxedGraph::inputs),
                    std::vector<nb::object>, Passings,
                    std::optional<Resumption>, bool>(),
           "program"_a, "inputs"_a, "constants"_a, "results"_a,
           "resumption"_a.none(), "calls_back"_a)
      .def(
          "__call__",
          [](const BoxedGraph &graph, nb::list given) {
            return graph.call(std::move(given), std::nullopt);
          },
          nb::sig("def __call__(self, inputs: list[typing.Any], /) -> "
                  "list[typing.Any]"))
      .def("call_within", &BoxedGraph::call, "inputs"_a, "budget"_a.none(),
           nb::sig("def call_within(self, inputs: list[typing.Any], budget: "
                   "int | None) -> list[typing.Any]"))
      .def("find_needs", &BoxedGraph::findNeeds, "inputs"_a,
           "budget"_a = nb::none(),
           nb::sig("def find_needs(self, inputs: list[typing.Any], budget: "
                   "int | None = None) -> MemoryNeeds"))
      .def_rw("replays", &BoxedGraph::replays)
      .def_ro("calls_back", &BoxedGraph::callsBack)
      .def_ro("program", &BoxedGraph::function);
}

} // namespace fuser::python

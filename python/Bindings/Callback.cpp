//===- Callback.cpp - Python functions that a program calls ---------------===//

#include "Callback.h"

#include <algorithm>

namespace fuser::python {
namespace {

/// The runtime copies and drops its functions without the GIL.
std::shared_ptr<const Callback> hold(Callback callback) {
  return {new Callback(std::move(callback)), [](const Callback *held) {
            nb::gil_scoped_acquire gil;
            delete held;
          }};
}

bool overlapsAny(const Tensor &tensor, std::span<const Value> others) {
  return std::ranges::any_of(others, [&](const Value &other) {
    return other.getIf<Tensor>() && mayOverlap(tensor, other.tensor());
  });
}

Result<Values> callStated(const Callback &callback, Exchange &exchange,
                          std::span<const Value> arguments) {
  nb::list operands;
  for (size_t i = 0; i < arguments.size(); ++i)
    if (callback.operands.at(i) != Passing::Hidden)
      operands.append(exchange.toPython(arguments[i], callback.operands[i]));
  nb::list returned = nb::cast<nb::list>(callback.function(operands));
  operands.reset();

  Values results;
  for (nb::handle object : returned) {
    bool hasOtherOwners = Py_REFCNT(object.ptr()) > 1;
    Value value = exchange.toValue(object, callback.results.at(results.size()));
    if (const auto *tensor = value.getIf<Tensor>();
        tensor && (hasOtherOwners || overlapsAny(*tensor, arguments) ||
                   overlapsAny(*tensor, results)))
      exchange.share(*tensor);
    results.push_back(std::move(value));
  }
  return results;
}

Result<Values> callPlain(nb::handle function, Exchange &exchange,
                         std::span<const Value> arguments) {
  FUSER_CHECK(exchange.finish());
  nb::list operands;
  for (const Value &argument : arguments)
    operands.append(exchange.toPython(argument));
  nb::object returned = nb::module_::import_("fuser._arrays")
                            .attr("to_list")(function(*operands));
  Values results;
  for (nb::handle object : returned)
    if (const auto *tensor =
            results.emplace_back(exchange.toValue(object, Passing::Lazy))
                .getIf<Tensor>())
      exchange.share(*tensor);
  return results;
}

} // namespace

ExternalFunction makeExternal(nb::handle function) {
  bool isStated = nb::isinstance<Callback>(function);
  auto callback = hold(isStated ? nb::cast<Callback>(function)
                                : Callback{nb::borrow(function)});
  return [callback, isStated](std::span<const Value> arguments,
                              const CallContext &context) {
    Exchange &exchange = Exchange::of(context);
    return exchange.withPython([&] {
      return isStated ? callStated(*callback, exchange, arguments)
                      : callPlain(callback->function, exchange, arguments);
    });
  };
}

} // namespace fuser::python

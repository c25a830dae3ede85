//===- Dispatcher.cpp - Calls of the Python API ---------------------------===//

#include "Dispatcher.h"

#include "DLPack.h"
#include "Torch.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace fuser::python {
namespace {

/// Calls `visit` with each value's type, and for a tensor with a label for each
/// size: -1 for a size of 1, and otherwise a number that equal sizes share.
template <typename Visit>
void forEachType(const Values &values, Visit visit) {
  InlineMemory<512> memory;
  std::pmr::vector<int64_t> seen(&memory), labels(&memory);
  for (const Value &value : values) {
    const auto *tensor = value.getIf<Tensor>();
    if (!tensor) {
      visit(value.getIf<bool>()     ? DType::Bool
            : value.getIf<double>() ? DType::F64
                                    : DType::I64,
            nullptr);
      continue;
    }
    labels.clear();
    for (int64_t size : tensor->sizes()) {
      labels.push_back(
          size == 1 ? -1 : std::ranges::find(seen, size) - seen.begin());
      if (labels.back() == std::ssize(seen))
        seen.push_back(size);
    }
    visit(tensor->dtype(), &labels);
  }
}

Values toValues(Exchange &exchange, const nb::args &arguments,
                Passing passing) {
  Values values;
  values.reserve(arguments.size());
  for (nb::handle argument : arguments)
    values.push_back(exchange.toValue(argument, passing));
  return values;
}

/// Nothing, the only result, or a tuple. The first `hidden` of the function's
/// final results are left out.
nb::object toResult(const std::shared_ptr<Exchange> &exchange,
                    std::span<const Value> results, size_t hidden) {
  if (!results.empty() && !results.back().getIf<Ticket>())
    results = results.subspan(hidden);
  auto convert = [&](const Value &value) {
    const auto *ticket = value.getIf<Ticket>();
    return ticket ? nb::cast(OpenTicket{exchange, *ticket, hidden})
                  : exchange->toPython(value);
  };
  if (results.size() <= 1)
    return results.empty() ? nb::none() : convert(results.front());
  nb::list converted;
  for (const Value &value : results)
    converted.append(convert(value));
  return nb::tuple(converted);
}

std::shared_ptr<Exchange> openExchange(const nb::args &arguments) {
  nb::handle first;
  bool isAllTorch = true;
  for (nb::handle argument : arguments) {
    if (isNumber(argument))
      continue;
    first = first ? first : argument;
    isAllTorch &= isTorchTensor(argument);
  }
  if (first && isAllTorch)
    return makeTorchExchange(getTorchDevice(first));

  using Place = std::optional<std::pair<int32_t, int32_t>>;
  auto [place, fromDLPack] = nb::cast<std::pair<Place, nb::object>>(
      nb::module_::import_("fuser._arrays").attr("find_library")(arguments));
  return makeArrayExchange(place ? toDevice({place->first, place->second})
                                 : *defaultDevice().value(),
                           std::move(fromDLPack));
}

} // namespace

nb::object OpenTicket::resume(const nb::args &values) {
  if (std::exchange(isTaken, true))
    throw Exception(
        {ErrorKind::InvalidArgument, "this ticket has been resumed already"});
  try {
    Values given = toValues(*exchange, values, Passing::Lazy);
    nb::object result =
        toResult(exchange, exchange->run([&](const CallOptions &) {
          return ticket.resume(std::move(given));
        }),
                 hidden);
    exchange->collect();
    return result;
  } catch (...) {
    isTaken = false;
    throw;
  }
}

Result<Cache<Dispatcher::Program>::Pointer>
Dispatcher::find(nb::handle self, Exchange &exchange, const Values &values) {
  using Labels = std::pmr::vector<int64_t>;
  CacheKey key;
  key.add(&exchange.device);
  if (isTraced)
    forEachType(values, [&](DType dtype, const Labels *labels) {
      key.add(dtype, labels != nullptr);
      if (labels)
        key.addList(*labels);
    });
  return programs.get(key, [&] {
    return exchange.withPython([&]() -> Result<Cache<Program>::Pointer> {
      nb::list types;
      forEachType(values, [&](DType dtype, const Labels *labels) {
        types.append(
            nb::make_tuple(dtype, labels ? nb::cast(*labels) : nb::none()));
      });
      return std::make_shared<const Program>(nb::cast<Program>(
          self.attr("_build")(exchange.device.info().name, types)));
    });
  });
}

nb::object Dispatcher::call(nb::handle self, const nb::args &arguments,
                            bool isPrepared) {
  if (!isPrepared)
    for (nb::handle argument : arguments)
      if (isTorchTensor(argument) && !isPlain(argument))
        return self.attr("_call_with_autograd")(*arguments);

  std::shared_ptr<Exchange> exchange = openExchange(arguments);
  Values values = toValues(*exchange, arguments, Passing::Value);
  size_t hidden = 0;
  Values results = exchange->run([&](CallOptions options) -> Result<Values> {
    auto program = find(self, *exchange, values);
    FUSER_CHECK(program);
    std::span<const size_t> updated = std::visit(
        [](const auto &function) { return function.updatedArguments(); },
        **program);
    if (!updated.empty())
      FUSER_CHECK(exchange->withPython([&]() -> Status {
        self.attr("_prepare_update")(arguments,
                                     std::vector(std::from_range, updated));
        return {};
      }));
    // A traced function's updates come before what it returns.
    hidden = isTraced ? updated.size() : 0;
    options.budget = budget;
    return std::visit(
        [&](const auto &function) {
          return function.call(std::move(values), options);
        },
        **program);
  });
  return toResult(exchange, results, hidden);
}

void Dispatcher::save(nb::handle self, const std::filesystem::path &path,
                      const std::vector<nb::args> &examples, bool isForH100) {
  std::shared_ptr<Exchange> exchange =
      openExchange(examples.empty() ? nb::args() : examples.front());
  SaveOptions options;
  for (const nb::args &example : examples)
    options.examples.push_back(toValues(*exchange, example, Passing::Value));
  if (isForH100)
    options.target = DeviceInfo{};
  exchange->run([&](const CallOptions &) -> Result<Values> {
    auto program = find(self, *exchange,
                        examples.empty() ? Values() : options.examples.front());
    FUSER_CHECK(program);
    FUSER_CHECK(std::get<Function>(**program).save(path, options));
    return Values();
  });
}

} // namespace fuser::python

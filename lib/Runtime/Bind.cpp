//===- Bind.cpp - From the values of a call to its symbols ----------------===//
//
// 1. Solve for each symbol in turn, and check its range and divisor.
// 2. Check every size of every value against its expression, which finds
//    values that disagree about a symbol. Check the strides of arguments.
// 3. Check the phase's requirements.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include <algorithm>

namespace fuser {
namespace {

Dims lookUp(const std::vector<SizeId> &ids, const Bindings &bindings) {
  Dims values(ids.size());
  std::ranges::transform(ids, values.begin(),
                         [&](SizeId id) { return bindings.sizes[id]; });
  return values;
}

std::string describeSource(const Symbol &symbol) {
  if (symbol.source == Symbol::Source::Integer)
    return "the value";
  return (symbol.source == Symbol::Source::Size ? "dimension " : "stride ") +
         std::to_string(symbol.axis);
}

/// Says where the symbols of a size came from, for the end of a message.
std::string explain(const Program &program, SizeId size,
                    const Bindings &bindings) {
  std::ostringstream text;
  Dims wanted = program.sizes.symbolsOf(size);
  int64_t number = 0;
  for (size_t phase = 0; phase < program.phases.size(); ++phase) {
    for (const Symbol &symbol : program.phases[phase].symbols) {
      if (std::ranges::binary_search(wanted, number))
        text << "; " << symbol.name << " = " << bindings.symbols[number]
             << ", from " << describeSource(symbol) << " of "
             << portsOf(program, phase)[symbol.port].name;
      ++number;
    }
  }
  return std::move(text).str();
}

int64_t readSource(const Symbol &symbol, const Value &value) {
  if (symbol.source == Symbol::Source::Integer)
    return value.get<int64_t>();
  const Layout &layout = value.tensor().layout();
  return (symbol.source == Symbol::Source::Size ? layout.sizes
                                                : layout.strides)[symbol.axis];
}

Result<int64_t> solve(const Symbol &symbol, const Port &port,
                      const Value &value, const Bindings &bindings) {
  int64_t given = readSource(symbol, value);
  int64_t scale = bindings.sizes[symbol.scale];
  int64_t addend = bindings.sizes[symbol.addend];
  auto reject = [&](const auto &...expected) {
    return makeError(ErrorKind::InvalidArgument, port.name, ": expected ",
                     expected..., ", got ", given, " for ",
                     describeSource(symbol));
  };

  using Wide = __int128;
  Wide solution = 0, rest = Wide{given} - addend;
  if (scale == 0) {
    // Any value would do, so take the first valid one from 0 on.
    Wide lowest = std::clamp<int64_t>(0, symbol.min, symbol.max);
    solution =
        lowest + (symbol.divisor - lowest % symbol.divisor) % symbol.divisor;
  } else if (rest % scale == 0) {
    solution = rest / scale;
  } else {
    return reject(scale, "*", symbol.name, " + ", addend, " for an integer ",
                  symbol.name);
  }

  if (solution < symbol.min)
    return reject(symbol.name, " >= ", symbol.min);
  if (solution > symbol.max)
    return reject(symbol.name, " <= ", symbol.max);
  if (solution % symbol.divisor != 0)
    return reject(symbol.name, " to be a multiple of ", symbol.divisor);
  return static_cast<int64_t>(solution);
}

Status checkStrides(const Port &port, const Slot &slot, const Value &value,
                    const Bindings &bindings) {
  if (!slot.isBuffer)
    return {};
  Layout expected = evaluateLayout(slot, bindings);
  if (placesAlike(expected, value.tensor().layout()))
    return {};
  return makeError(ErrorKind::InvalidArgument, port.name, ": expected strides ",
                   toString(expected.strides), " for sizes ",
                   toString(expected.sizes), ", got ",
                   toString(value.tensor().strides()));
}

} // namespace

std::span<const Port> portsOf(const Program &program, size_t phase) {
  if (phase == 0)
    return program.arguments;
  const Step &call = program.phases[phase - 1].steps.back();
  return std::get<Step::Call>(call.action).results;
}

SlotId slotOfPort(const Program &program, size_t phase, size_t port) {
  return phase == 0 ? port
                    : program.phases[phase - 1].steps.back().writes[port];
}

Layout evaluateLayout(const Slot &slot, const Bindings &bindings) {
  return {slot.dtype, lookUp(slot.sizes, bindings),
          lookUp(slot.strides, bindings)};
}

Status checkSizes(const Program &program, const Port &port, const Slot &slot,
                  const Value &value, const Bindings &bindings) {
  if (slot.bits && value.get<int64_t>() != bindings.sizes[*slot.bits])
    return makeError(ErrorKind::InvalidArgument, port.name, ": expected ",
                     port.spelling, " = ", bindings.sizes[*slot.bits], ", got ",
                     value.get<int64_t>(),
                     explain(program, *slot.bits, bindings));
  for (size_t axis = 0; axis < slot.sizes.size(); ++axis) {
    const Dims &given = value.tensor().sizes();
    if (given[axis] == bindings.sizes[slot.sizes[axis]])
      continue;
    std::string expected = toString(lookUp(slot.sizes, bindings));
    if (expected != port.spelling)
      expected.insert(0, port.spelling + " = ");
    return makeError(ErrorKind::InvalidArgument, port.name, ": expected sizes ",
                     expected, ", got ", toString(given),
                     explain(program, slot.sizes[axis], bindings));
  }
  return {};
}

Status bindPhase(const Program &program, size_t phase,
                 std::span<const Value> entering, Bindings &bindings) {
  std::span<const Port> ports = portsOf(program, phase);
  FUSER_CHECK(program.sizes.evaluate(bindings.symbols, bindings.sizes));
  for (const Symbol &symbol : program.phases[phase].symbols) {
    Result<int64_t> value =
        solve(symbol, ports[symbol.port], entering[symbol.port], bindings);
    FUSER_CHECK(value);
    bindings.symbols.push_back(*value);
    FUSER_CHECK(program.sizes.evaluate(bindings.symbols, bindings.sizes));
  }

  for (size_t i = 0; i < ports.size(); ++i) {
    const Slot &slot = program.slots[slotOfPort(program, phase, i)];
    FUSER_CHECK(checkSizes(program, ports[i], slot, entering[i], bindings));
    // The result of a call is copied if it has other strides.
    if (phase == 0)
      FUSER_CHECK(checkStrides(ports[i], slot, entering[i], bindings));
  }

  for (const auto &[range, message] : program.phases[phase].requirements)
    if (!range.holds(bindings.sizes))
      return makeError(ErrorKind::InvalidArgument, message,
                       explain(program, range.size, bindings));
  return {};
}

} // namespace fuser

//===- Check.cpp - Comparing a function with the interpreter --------------===//

#include "fuser/Jit/Check.h"

#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Jit/Context.h"
#include "fuser/Reference/Interpreter.h"

namespace fuser {

Result<Values> callThrough(const Function &function, const Values &arguments,
                           const CallOptions &options) {
  if (getSource(function).getOps<fusion::SuspendOp>().empty())
    return function.call(arguments, options);
  Values given = flatten(arguments), all;
  FUSER_CHECK(checkArguments(describeArguments(function), given,
                             function.device(), function.name()));
  auto next = given.begin();
  auto take = [&](size_t count) {
    next += static_cast<ptrdiff_t>(count);
    return Values(next - static_cast<ptrdiff_t>(count), next);
  };

  Result<Values> results =
      function.call(take(function.numArguments()), options);
  while (true) {
    FUSER_CHECK(results);
    all.insert(all.end(), results->begin(), results->end());
    if (all.empty() || !all.back().getIf<Ticket>())
      return all;
    Ticket ticket = all.back().get<Ticket>();
    all.pop_back();
    results = ticket.resume(take(ticket.size()));
  }
}

Result<Values> interpret(const Function &function, const Values &arguments,
                         Status *indexFault) {
  return reference::interpret(getSource(function), arguments, function.device(),
                              getOptions(function).externals, indexFault);
}

Result<double> check(const Function &function, const Values &arguments,
                     const std::optional<Tolerance> &tolerance) {
  // The interpreter goes first, since the call may update its arguments.
  Result<Values> expected = interpret(function, arguments);
  FUSER_CHECK(expected);
  Result<Values> actual = callThrough(function, arguments);
  FUSER_CHECK(actual);
  return compare(Value::list(*actual), Value::list(*expected), tolerance);
}

std::vector<Port> describeArguments(const Function &function) {
  return reference::describeArguments(getSource(function));
}

Result<Values> randomArguments(const Function &function,
                               const RandomArguments &options) {
  return reference::randomArguments(getSource(function), function.device(),
                                    options);
}

} // namespace fuser

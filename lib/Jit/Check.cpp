//===- Check.cpp - Comparing a function with the interpreter --------------===//

#include "fuser/Jit/Check.h"

#include "fuser/Jit/Context.h"
#include "fuser/Reference/Interpreter.h"

namespace fuser {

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
  Result<Values> actual = function.call(arguments);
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

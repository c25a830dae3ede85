//===- Interpreted.h - Small graphs, evaluated on the host ------*- C++ -*-===//

#ifndef FUSER_TEST_SUPPORT_INTERPRETED_H
#define FUSER_TEST_SUPPORT_INTERPRETED_H

#include "Support/Results.h"
#include "fuser/Fuser.h"

#include <cmath>

namespace fuser::test {

using Numbers = std::vector<double>;

/// A graph whose inputs come with their values.
class InterpretedTest : public testing::Test {
protected:
  Expr given(DType dtype, const Numbers &values, const Dims &sizes) {
    arguments.emplace_back(
        Tensor::fromValues(emulatorDevice(), dtype, sizes, values).value());
    return graph.input(Shape(sizes.begin(), sizes.end()), dtype);
  }
  Expr given(DType dtype, const Numbers &values) {
    return given(dtype, values, {std::ssize(values)});
  }

  Result<Value> run(const Expr &x, Status *indexFault = nullptr) {
    graph.output(x);
    Result<Function> function = graph.compile({.device = &emulatorDevice()});
    FUSER_CHECK(function);
    Result<Values> results = interpret(*function, arguments, indexFault);
    FUSER_CHECK(results);
    return results->back();
  }
  Numbers valuesOf(const Expr &x) {
    return run(x).value().tensor().toValues().value();
  }

  Graph graph;
  Values arguments;
};

/// Each number is within `distance`; NaN matches NaN.
inline testing::Matcher<Numbers> are(const Numbers &expected,
                                     double distance = 0) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(distance),
                            expected);
}

} // namespace fuser::test

#endif // FUSER_TEST_SUPPORT_INTERPRETED_H

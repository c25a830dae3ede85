//===- JitTest.h - Tests that compile IR text and call it -------*- C++ -*-===//

#ifndef FUSER_TEST_SUPPORT_JITTEST_H
#define FUSER_TEST_SUPPORT_JITTEST_H

#include "Support/DeviceTest.h"
#include "fuser/Fuser.h"

#include <numeric>

namespace fuser::test {

using Numbers = std::vector<double>;

/// Under any budget each buffer is allocated alone, where an allocator sees it.
inline constexpr Budget ample{SIZE_MAX};

/// Each test starts with the counters of `stats()` at zero.
class JitTest : public DeviceTest {
protected:
  JitTest() { resetStats(); }

  Function compile(std::string_view ir, CompileOptions options = {}) const {
    options.device = &device();
    options.verifyPasses = true;
    return Function::fromText(ir, std::move(options)).value();
  }

  /// A row-major tensor of 0, 1, 2 and so on.
  Tensor ramp(const Dims &sizes, DType dtype = DType::F32,
              Allocator *allocator = nullptr) const {
    Numbers values(Layout::dense(dtype, sizes).elements());
    std::iota(values.begin(), values.end(), 0);
    return Tensor::fromValues(device(), dtype, sizes, values, {allocator})
        .value();
  }

  /// The elements of a tensor, in row-major order.
  static Numbers read(const Value &value) {
    return value.tensor().toValues().value();
  }

  /// The first result of a call.
  static Tensor first(Result<Values> results) {
    return std::move(results).value().at(0).tensor();
  }
};

} // namespace fuser::test

#endif // FUSER_TEST_SUPPORT_JITTEST_H

//===- LlamaGradientTest.cpp - The example's hand-written backward pass ---===//

#include "../../../examples/LlamaBlock.h"
#include "Support/DeviceTest.h"

#include <numeric>

namespace fuser::test {
namespace {

class LlamaGradientTest : public DeviceTest {};
RUN_ON_EACH_DEVICE(LlamaGradientTest);

double dot(const Value &lhs, const Value &rhs) {
  std::vector<double> a = lhs.tensor().toValues().value();
  std::vector<double> b = rhs.tensor().toValues().value();
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Along a random direction, the compiled gradient must give the slope of the
// interpreted forward pass.
TEST_P(LlamaGradientTest, MatchesFiniteDifferences) {
  using llama::Block;
  Function block =
      Block::compile({DType::F64, 2, 2, 4, 12}, {.device = &device()}).value();
  Values arguments = llama::makeArguments(block, 2, 5);
  Values results = block.call(arguments).value();

  for (size_t i = 0; i < Block::differentiated; ++i) {
    const Tensor &point = arguments[i].tensor();
    Tensor direction = randomTensor(device(), point.layout(), i).value();
    auto lossAt = [&](double distance) {
      std::vector<double> values = point.toValues().value();
      std::ranges::transform(
          values, direction.toValues().value(), values.begin(),
          [&](double x, double d) { return x + distance * d; });
      Values moved = arguments;
      moved[i] = tensor(DType::F64, point.sizes(), values);
      return dot(interpret(block, moved).value()[0],
                 arguments[Block::outputGradient]);
    };
    double slope = (lossAt(1e-6) - lossAt(-1e-6)) / 2e-6;
    EXPECT_NEAR(dot(results[1 + i], direction), slope, 1e-6 * std::abs(slope))
        << "argument " << i;
  }
}

} // namespace
} // namespace fuser::test

//===- RmsNorm.cpp - Build a function once, and call it with any shape ----===//

#include <fuser/Fuser.h>

#include <iostream>

using namespace fuser;

int main() {
  Graph graph("rms_norm");
  Extent n = graph.symbol("n"), d = graph.symbol("d");
  Expr x = cast(graph.input({n, d}, DType::BF16), DType::F32);
  Expr weight = graph.input({d}, DType::BF16);
  Expr scale = rsqrt(mean(x * x, {1}, /*keep=*/true) + 1e-6);
  graph.output(cast(x * scale * weight, DType::BF16));
  Function norm = graph.compile().value();

  Device &device = norm.device();
  Tensor rows =
      Tensor::fromValues(device, DType::BF16, {2, 2}, {3, -3, 1, 7}).value();
  Tensor gains = Tensor::fromValues(device, DType::BF16, {2}, {1, 10}).value();
  Values results = norm(rows, gains).value();
  for (double element : results[0].tensor().toValues().value())
    std::cout << element << '\n';
}

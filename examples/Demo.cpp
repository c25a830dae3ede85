//===- Demo.cpp - Half a transformer layer, at several shapes -------------===//
//
// A residual add, RMSNorm, a projection and SwiGLU are compiled once, with all
// sizes symbolic. They become two kernels around one matrix product.
//
//===----------------------------------------------------------------------===//

#include <fuser/Fuser.h>

#include <cstdio>

using namespace fuser;

static Function compileLayer() {
  Graph graph("layer");
  Extent tokens = graph.symbol("tokens"), width = graph.symbol("width");
  Extent hidden = graph.symbol("hidden");
  Expr x = graph.input({tokens, width}, DType::BF16, "x");
  Expr residual = graph.input({tokens, width}, DType::BF16, "residual");
  Expr gain = graph.input({width}, DType::BF16, "gain");
  Expr weight = graph.input({width, 2 * hidden}, DType::BF16, "weight");

  Expr total = x + residual;
  Expr both = matmul(rmsNorm(total, gain), weight);
  graph.update(residual, total);
  graph.output(silu(slice(both, 1, 0, hidden)) *
               slice(both, 1, hidden, hidden));
  return graph.compile().value();
}

int main() try {
  Function layer = compileLayer();
  std::printf("%s\n\nOn %s:\n\n", layer.ir().c_str(),
              layer.device().info().name.c_str());

  std::puts("tokens  width  hidden  launches  matmuls  compiled  peak bytes    "
            " error");
  const std::array<int, 3> shapes[] = {{1, 64, 128},
                                       {77, 250, 171},
                                       {128, 512, 256},
                                       {96, 512, 256},
                                       {8, 4096, 64}};
  for (auto [tokens, width, hidden] : shapes) {
    RandomArguments sizes{
        {{"tokens", tokens}, {"width", width}, {"hidden", hidden}}};
    resetStats();
    double error = check(layer, randomArguments(layer, sizes).value()).value();
    Stats counts = stats();
    std::printf("%6d %6d %7d %9lu %8lu %9lu %11lu %9.2g\n", tokens, width,
                hidden, counts.launches, counts.matmuls, counts.kernelsCompiled,
                counts.peakBytes, error);
  }
  std::printf(
      "\nThe error is against the interpreter, relative to each element "
      "plus its tensor's rms.\nThe limit for bf16 is %.2g.\n\nKernels:\n",
      Tolerance::of(DType::BF16).relative);
  for (const CompiledKernel &kernel : layer.kernels())
    std::printf("\n%s\n  schedule %s\n  valid for %s\n", kernel.name.c_str(),
                kernel.schedule.c_str(), kernel.guards.c_str());
} catch (const Exception &exception) {
  std::fprintf(stderr, "error: %s\n", exception.what());
  return 1;
}

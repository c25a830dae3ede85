//===- Demo.cpp - Half a transformer layer, at several shapes -------------===//
//
// A residual add, RMSNorm, a projection and SwiGLU are compiled once, with all
// sizes symbolic. They become two kernels around one matrix product.
//
//===----------------------------------------------------------------------===//

#include <fuser/Fuser.h>

#include <print>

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
  std::println("{}\n\nOn {}:\n", layer.ir(), layer.device().info().name);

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
    std::println("{:6} {:6} {:7} {:9} {:8} {:9} {:11} {:9.2g}", tokens, width,
                 hidden, counts.launches, counts.matmuls,
                 counts.kernelsCompiled, counts.peakBytes, error);
  }
  std::println(
      "\nThe error is against the interpreter, relative to each element "
      "plus its tensor's rms.\nThe limit for bf16 is {:.2g}.\n\nKernels:",
      Tolerance::of(DType::BF16).relative);
  for (const CompiledKernel &kernel : layer.kernels())
    std::println("\n{}\n  schedule {}\n  valid for {}", kernel.name,
                 kernel.schedule, kernel.guards);
} catch (const Exception &exception) {
  std::println(stderr, "error: {}", exception.what());
  return 1;
}

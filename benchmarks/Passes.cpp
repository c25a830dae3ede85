//===- Passes.cpp - How the passes scale with the size of a graph ---------===//
//
//   bench-passes [OPS...]
//
// Times all passes before code generation on graphs of several forms, with
// 10,000 and 100,000 ops by default. Each figure is the best of five runs.
//
//===----------------------------------------------------------------------===//

#include <fuser/Fuser.h>
#include <fuser/Jit/PassTimes.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <print>

using namespace fuser;

namespace {

// Each of these adds about `ops` ops to a graph, none of which simplifies away.

void chain(Graph &graph, const Expr &x, int64_t ops) {
  Expr y = x;
  for (; ops > 0; ops -= 2)
    y = tanh(y) + x;
  graph.output(y);
}

void diamonds(Graph &graph, const Expr &x, int64_t ops) {
  Expr y = x;
  for (; ops > 0; ops -= 3)
    y = sin(y) * cos(y);
  graph.output(y);
}

/// Many readers of one tensor, each with a result of its own.
void wide(Graph &graph, const Expr &x, int64_t ops) {
  for (; ops > 0; ops -= 4)
    graph.output(sum(tanh(x * ops), {1}));
}

/// A residual network whose second half reads the first in reverse, as a
/// backward pass does.
void layers(Graph &graph, const Expr &x, int64_t ops) {
  Expr weight = graph.input({x.shape()[1], x.shape()[1]}, DType::F32);
  Expr y = x;
  std::vector<Expr> saved;
  for (; ops > 0; ops -= 12) {
    saved.push_back(y);
    y = y + softmax(matmul(y, weight));
  }
  for (; !saved.empty(); saved.pop_back())
    y = matmul(y * saved.back(), weight);
  graph.output(y);
}

struct Form {
  const char *name;
  void (*build)(Graph &, const Expr &, int64_t);
};

Status measure(const Form &form, const std::vector<int64_t> &sizes) {
  double first = 0;
  for (int64_t ops : sizes) {
    Graph graph(form.name);
    Shape shape{graph.symbol("n"), graph.symbol("d")};
    form.build(graph, graph.input(shape, DType::F32), ops);
    Result<Function> function = graph.compile();
    FUSER_CHECK(function);

    std::vector<PassTimes> runs;
    while (runs.size() < 5) {
      Result<PassTimes> times = timeHostPasses(*function);
      FUSER_CHECK(times);
      runs.push_back(std::move(*times));
    }
    const PassTimes &best =
        *std::ranges::min_element(runs, {}, &PassTimes::total);
    first = first > 0 ? first : best.total;
    std::println("{:9} {:7} ops {:7.3f} s {:5.1f}x {:5} distinct segments",
                 form.name, static_cast<long>(ops), best.total,
                 best.total / first, best.numSegments);
    for (const auto &[pass, seconds] : best.passes)
      std::println("{:>21} {:7.3f} s  --{}", "", seconds, pass);
  }
  return {};
}

} // namespace

int main(int argc, char **argv) {
  std::vector<int64_t> sizes;
  for (const char *text : std::span(argv + 1, argv + argc)) {
    const char *end = text + std::strlen(text);
    int64_t &ops = sizes.emplace_back();
    if (std::from_chars(text, end, ops).ptr != end || ops < 1) {
      std::println(stderr, "expected a positive number of ops, got '{}'", text);
      return 2;
    }
  }
  if (sizes.empty())
    sizes = {10'000, 100'000};

  for (Form form : {Form{"chain", chain}, Form{"diamonds", diamonds},
                    Form{"wide", wide}, Form{"layers", layers}}) {
    if (Status status = measure(form, sizes); !status) {
      std::println(stderr, "{}", status.error().message);
      return 1;
    }
  }
  return 0;
}

//===- Graph.h - Builds a function from C++ expressions ---------*- C++ -*-===//
//
//   Graph graph("scale");
//   Expr x = graph.input({graph.symbol("n")}, DType::F32);
//   graph.output(2 * x + 1);
//   Function scale = graph.compile().value();
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_BUILDER_GRAPH_H
#define FUSER_BUILDER_GRAPH_H

#include "fuser/Builder/Expr.h"
#include "fuser/Jit/Function.h"

namespace fuser {

/// The values that a symbol may take. Each call checks them.
struct SymbolRange {
  int64_t min = 0;
  int64_t max = INT64_MAX;
  int64_t divisor = 1;

  bool operator==(const SymbolRange &) const = default;
};

/// The type of a result of `Graph::call` or `Graph::suspend`.
struct ExprType {
  DType dtype;
  /// Absent for a scalar.
  std::optional<Shape> shape;
  /// The order of the tensor that is expected, which saves copying it.
  Dims order;
};

/// What a budget may assume of a function that a program calls.
struct CallTraits {
  /// Whether it has no effects, and gives the same bits for the same operands.
  bool isRepeatable = false;
  /// The operations of a matrix product that would take as long.
  Extent flops = 0;
  /// The device bytes that it allocates for itself while it runs.
  Extent workspace = 0;
};

/// A function under construction. Copies share it, and only one thread may use
/// it at a time. No op fails on its own: the graph keeps the first error, and
/// `compile` returns it.
class Graph {
public:
  explicit Graph(std::string_view name = "main");

  /// Declares a size. The dimension of an argument or of a call's result, or a
  /// `sizeInput`, gives it a value.
  Extent symbol(std::string_view name, const SymbolRange &range = {});

  /// Each of these appends an argument, which errors call `name`. An `order`
  /// promises a dense tensor with those axes from outermost to innermost;
  /// without one, any strides are accepted.
  Expr input(const Shape &shape, DType dtype, std::string_view name = {},
             const Dims &order = {});
  /// `dtype` is `F64`, `I64` or `Bool`.
  Expr scalarInput(DType dtype, std::string_view name = {});
  /// An integer that equals `size`.
  Expr sizeInput(Extent size, std::string_view name = {});

  /// Appends a result. Without an `order` its layout is inferred.
  void output(const Expr &value, const Dims &order = {});
  /// Appends a result that ends up in the memory of `argument`, converted and
  /// broadcast to its type. Every read of `argument` sees the old value.
  void update(const Expr &argument, const Expr &value);

  /// A number or a size, as a scalar of this graph.
  Expr scalar(const Expr &value);
  /// Converts and broadcasts a number, a size, a scalar or a tensor.
  Expr full(const Shape &shape, const Expr &value, DType dtype);
  Expr iota(const Shape &shape, int64_t dim, DType dtype = DType::I64);
  /// `seed` is an integer, or an integer tensor of rank 0. Different streams
  /// are independent.
  Expr uniform(const Shape &shape, DType dtype, const Expr &seed,
               int64_t stream = 0);
  Expr normal(const Shape &shape, DType dtype, const Expr &seed,
              int64_t stream = 0);
  /// Calls the function of that name in `CompileOptions::externals`.
  std::vector<Expr> call(std::string_view callee,
                         const std::vector<Expr> &inputs,
                         const std::vector<ExprType> &results,
                         const CallTraits &traits = {});
  /// Returns `outputs` and a `Ticket` to the caller, who resumes that with
  /// values of the types `inputs`. This ends a forward pass and starts its
  /// backward.
  std::vector<Expr> suspend(const std::vector<Expr> &outputs,
                            const std::vector<ExprType> &inputs);

  /// Messages say that later ops stand at `location`, such as `model.py:12`.
  void locate(std::string_view location);

  /// Records an error, unless there is one already.
  void fail(std::string message);
  /// Returns the error and forgets it, so that the graph can go on. The values
  /// that were made since it arose stay empty.
  Status takeError();
  /// The graph may be extended and compiled again afterwards.
  Result<Function> compile(CompileOptions options = {}) const;

private:
  friend class Expr;
  explicit Graph(std::shared_ptr<Recorder> recorder)
      : recorder(std::move(recorder)) {}

  std::shared_ptr<Recorder> recorder;
};

} // namespace fuser

#endif // FUSER_BUILDER_GRAPH_H

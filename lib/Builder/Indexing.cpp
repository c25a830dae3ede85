//===- Indexing.cpp - NumPy's indexing by tensors -------------------------===//
//
// The indexed axes are moved together and merged, and their indices become one
// list of positions along the merged axis. What remains is a gather or a
// scatter of slices.
//
//===----------------------------------------------------------------------===//

#include "Recorder.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace fuser {
namespace {

class Selection {
public:
  Selection(const Expr &x, const std::vector<Expr> &indices, Caller caller)
      : source(x) {
    Dims indexed = combine(indices, caller);
    // Axes that are not neighbours give their place to the front.
    bool areNeighbours =
        indexed.back() - indexed.front() + 1 == std::ssize(indexed);
    dim = areNeighbours ? indexed.front() : 0;
    for (int64_t axis : llvm::seq(x.rank()))
      if (!llvm::is_contained(indexed, axis))
        permutation.push_back(axis);
    for (int64_t axis : permutation)
      rest.push_back(x.size(axis));
    permutation.insert(permutation.begin() + dim, indexed.begin(),
                       indexed.end());
  }

  Expr read(Caller caller) const {
    return reshape(gather(getMerged(), getPositions(), dim, caller),
                   around(linear.shape()));
  }

  Expr write(const Expr &updates, ScatterOptions options, Caller caller) const {
    Expr positions = getPositions();
    Expr spread =
        source.graph().full(around(linear.shape()), updates, source.dtype());
    Expr merged = scatter(getMerged(), positions,
                          reshape(spread, around(positions.shape())), dim,
                          options, caller);
    Shape shape;
    for (int64_t axis : permutation)
      shape.push_back(source.size(axis));
    auto inverse = mlir::invertPermutationVector(permutation);
    return transpose(reshape(merged, shape), {inverse.begin(), inverse.end()});
  }

private:
  /// Sets `linear` and `extent`, and returns the axes that are indexed.
  Dims combine(const std::vector<Expr> &indices, Caller caller) {
    Dims indexed;
    for (auto [axis, given] : llvm::enumerate(indices)) {
      if (given.isNone())
        continue;
      if (isFloat(given.dtype()) || given.dtype() == DType::Bool)
        Recorder::reject("expected integer indices, got ", given.dtype());
      indexed.push_back(normalizeDim(axis, source.rank()));
      Extent size = source.size(indexed.back());
      Expr wide = source.graph().full(given.shape(), given, DType::I64);
      Expr at = checkIndex(select(wide < 0, wide + size, wide), size, caller);
      linear = linear.isNone()
                   ? at
                   : select(min(linear, at) < 0, -1, linear * size + at);
      extent = extent * size;
    }
    if (indexed.empty())
      Recorder::reject("expected at least one index");
    return indexed;
  }

  /// The other axes, with `sizes` in the place of the indexed ones.
  Shape around(const Shape &sizes) const {
    Shape shape = rest;
    shape.insert(shape.begin() + dim, sizes.begin(), sizes.end());
    return shape;
  }

  Expr getMerged() const {
    return reshape(transpose(source, permutation), around({extent}));
  }

  Expr getPositions() const {
    Extent count = 1;
    for (Extent size : linear.shape())
      count = count * size;
    return reshape(linear, {count});
  }

  Expr source;
  /// The index along the merged axis, or -1.
  Expr linear;
  Extent extent = 1;
  int64_t dim = 0;
  Dims permutation;
  Shape rest;
};

} // namespace

Expr index(const Expr &x, const std::vector<Expr> &indices, Caller caller) {
  return Recorder::record("index", x, [&](Recorder &) {
    return Selection(x, indices, caller).read(caller);
  });
}

Expr indexPut(const Expr &x, const std::vector<Expr> &indices,
              const Expr &updates, ScatterOptions options, Caller caller) {
  return Recorder::record("indexPut", x, [&](Recorder &) {
    return Selection(x, indices, caller).write(updates, options, caller);
  });
}

} // namespace fuser

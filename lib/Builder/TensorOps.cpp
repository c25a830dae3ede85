//===- TensorOps.cpp - Shapes, reductions, indexing and products ----------===//

#include "Recorder.h"
#include "fuser/Dialect/Fusion/IR/Strides.h"

namespace fuser {

static mlir::Attribute getSizesAttr(Recorder &r, const Shape &shape) {
  return fusion::SizesAttr::get(r.builder.getContext(), r.toSizes(shape));
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

Expr broadcast(const Expr &x, const Shape &shape) {
  return Recorder::record("broadcast", x, [&](Recorder &r) {
    return r.toExpr(r.toTensor(x, shape, x.dtype()));
  });
}

Expr broadcast(const Expr &x, const Shape &shape, const Dims &dims) {
  return Recorder::record("broadcast", x, [&](Recorder &r) {
    Dims targets = normalizeDims(dims, std::ssize(shape));
    return r.toExpr(
        r.create("broadcast", r.toTensor(x),
                 {{"dims", r.builder.getDenseI64ArrayAttr(targets)}},
                 r.getType(shape, x.dtype())));
  });
}

Expr reshape(const Expr &x, const Shape &shape) {
  return Recorder::record("reshape", x, [&](Recorder &r) {
    return r.toExpr(
        r.create("reshape", r.toTensor(x), {}, r.getType(shape, x.dtype())));
  });
}

Expr transpose(const Expr &x, const Dims &permutation) {
  return Recorder::record("transpose", x, [&](Recorder &r) {
    Dims order = normalizeDims(permutation, x.rank());
    return r.toExpr(
        r.create("transpose", r.toTensor(x),
                 {{"permutation", r.builder.getDenseI64ArrayAttr(order)}}));
  });
}

bool shareMemory(const Expr &lhs, const Expr &rhs) {
  auto getRoot = [](const Expr &x) {
    mlir::Value value = Recorder::getValue(x);
    while (value && fusion::isAlias(value.getDefiningOp()))
      value = value.getDefiningOp()->getOperand(0);
    return value;
  };
  return lhs.isTensor() && getRoot(lhs) == getRoot(rhs);
}

Expr slice(const Expr &x, int64_t dim, Extent start, Extent count,
           int64_t step) {
  return Recorder::record("slice", x, [&](Recorder &r) {
    int64_t axis = normalizeDim(dim, x.rank());
    Shape starts(x.rank(), 0), shape = x.shape();
    Dims steps(x.rank(), 1);
    starts[axis] = start;
    shape[axis] = count;
    steps[axis] = step;
    return r.toExpr(r.create("slice", r.toTensor(x),
                             {{"starts", getSizesAttr(r, starts)},
                              {"steps", r.builder.getDenseI64ArrayAttr(steps)}},
                             r.getType(shape, x.dtype())));
  });
}

std::vector<Expr> chunk(const Expr &x, int64_t count, int64_t dim) {
  constexpr int64_t maxParts = 100'000;
  std::vector<Expr> parts;
  Recorder::record("chunk", x, [&](Recorder &r) {
    if (count < 1)
      r.reject("expected at least one part, got ", count);
    if (count > maxParts)
      r.reject("expected at most ", maxParts, " parts, got ", count);
    Shape shape = x.shape();
    Extent &size = shape[normalizeDim(dim, x.rank())], length = size / count;
    size = length * count;
    // Each call then checks that nothing is left over.
    Expr whole = reshape(x, shape);
    for (int64_t part = 0; part < count; ++part)
      parts.push_back(slice(whole, dim, length * part, length));
    return Expr();
  });
  parts.resize(std::clamp<int64_t>(count, 0, maxParts), x);
  return parts;
}

Expr pad(const Expr &x, const Shape &low, const Shape &high,
         const Expr &value) {
  return Recorder::record("pad", x, [&](Recorder &r) {
    mlir::TypedAttr number = r.getNumber(value);
    if (!number)
      r.reject("expected a number to pad with");
    return r.toExpr(r.create("pad", r.toTensor(x),
                             {{"low", getSizesAttr(r, low)},
                              {"high", getSizesAttr(r, high)},
                              {"value", number}}));
  });
}

Expr concat(const std::vector<Expr> &parts, int64_t dim) {
  return Recorder::record("concat", parts, [&](Recorder &r) {
    DType dtype = promote(parts);
    auto operands = llvm::map_to_vector(
        parts, [&](const Expr &x) { return r.toTensor(x, x.shape(), dtype); });
    return r.toExpr(
        r.create("concat", operands, r.getDim(dim, parts.front().rank())));
  });
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

Expr reduce(std::string_view kind, const Expr &x, const Dims &dims, bool keep) {
  return Recorder::record(kind, x, [&](Recorder &r) {
    std::optional<fusion::ReduceKind> known = fusion::symbolizeReduceKind(kind);
    if (!known)
      r.reject("is not a kind of reduction");
    Dims axes = normalizeDims(dims, x.rank());
    llvm::sort(axes);
    if (llvm::adjacent_find(axes) != axes.end())
      r.reject("expected distinct dimensions, got ", toString(dims));
    Expr result = r.toExpr(r.create(
        "reduce", r.toTensor(x),
        {{"kind", fusion::ReduceKindAttr::get(r.builder.getContext(), *known)},
         {"dims", r.builder.getDenseI64ArrayAttr(axes)}}));
    if (!keep)
      return result;

    Shape shape = x.shape();
    Dims kept;
    for (auto [dim, size] : llvm::enumerate(shape))
      if (llvm::is_contained(axes, static_cast<int64_t>(dim)))
        size = 1;
      else
        kept.push_back(dim);
    return broadcast(result, shape, kept);
  });
}

static Expr widenIntegers(const Expr &x) {
  return isFloat(x.dtype()) ? x : cast(x, DType::I64);
}

Expr sum(const Expr &x, const Dims &dims, bool keep) {
  return reduce("sum", widenIntegers(x), dims, keep);
}
Expr prod(const Expr &x, const Dims &dims, bool keep) {
  return reduce("prod", widenIntegers(x), dims, keep);
}
Expr amax(const Expr &x, const Dims &dims, bool keep) {
  return reduce("max", x, dims, keep);
}
Expr amin(const Expr &x, const Dims &dims, bool keep) {
  return reduce("min", x, dims, keep);
}
Expr any(const Expr &x, const Dims &dims, bool keep) {
  return reduce("any", cast(x, DType::Bool), dims, keep);
}
Expr all(const Expr &x, const Dims &dims, bool keep) {
  return reduce("all", cast(x, DType::Bool), dims, keep);
}
Expr argmax(const Expr &x, const Dims &dims, bool keep) {
  return reduce("argmax", x, dims, keep);
}
Expr argmin(const Expr &x, const Dims &dims, bool keep) {
  return reduce("argmin", x, dims, keep);
}
Expr variance(const Expr &x, const Dims &dims, bool keep) {
  return reduce("variance", x, dims, keep);
}

Expr cumsum(const Expr &x, int64_t dim, std::optional<DType> dtype) {
  Expr terms = dtype ? cast(x, *dtype) : widenIntegers(x);
  return Recorder::record("cumsum", terms, [&](Recorder &r) {
    mlir::Value input = r.toTensor(terms);
    return r.toExpr(
        r.create("cumsum", input, r.getDim(dim, x.rank()), input.getType()));
  });
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

Expr gather(const Expr &x, const Expr &indices, int64_t dim, Caller caller) {
  return Recorder::record("gather", {x, indices}, [&](Recorder &r) {
    return r.toExpr(r.create("gather", {r.toTensor(x), r.toTensor(indices)},
                             r.getDim(dim, x.rank()), {}, caller));
  });
}

Expr scatter(const Expr &x, const Expr &indices, const Expr &updates,
             int64_t dim, ScatterOptions options, Caller caller) {
  return Recorder::record("scatter", {x, indices, updates}, [&](Recorder &r) {
    Shape shape = indices.shape();
    if (indices.rank() == 1) {
      shape = x.shape();
      shape[normalizeDim(dim, x.rank())] = indices.size(0);
    }
    mlir::NamedAttrList attributes{r.getDim(dim, x.rank())};
    attributes.set("kind", fusion::ScatterKindAttr::get(
                               r.builder.getContext(),
                               options.add ? fusion::ScatterKind::Add
                                           : fusion::ScatterKind::Set));
    if (options.unique)
      attributes.push_back(r.getFlag("unique"));
    mlir::Value input = r.toTensor(x);
    return r.toExpr(r.create(
        "scatter",
        {input, r.toTensor(indices), r.toTensor(updates, shape, x.dtype())},
        attributes, input.getType(), caller));
  });
}

Expr checkIndex(const Expr &indices, Extent bound, Caller caller) {
  return Recorder::record("checkIndex", indices, [&](Recorder &r) {
    mlir::Value input = r.toTensor(indices);
    return r.toExpr(r.create("check_index", input, {{"bound", r.toSize(bound)}},
                             input.getType(), caller));
  });
}

//===----------------------------------------------------------------------===//
// The edges of kernels
//===----------------------------------------------------------------------===//

Expr matmul(const Expr &lhs, const Expr &rhs, const Expr &bias,
            Accuracy accuracy) {
  return Recorder::record("matmul", {lhs, rhs, bias}, [&](Recorder &r) {
    llvm::SmallVector<mlir::Value> operands{r.toTensor(lhs), r.toTensor(rhs)};
    if (!bias.isNone())
      operands.push_back(r.toTensor(bias));
    mlir::NamedAttrList attributes;
    if (accuracy == Accuracy::Approx)
      attributes.push_back(r.getFlag("approx"));
    return r.toExpr(r.create("matmul", operands, attributes));
  });
}

Expr cut(const Expr &x, const Shape &strides) {
  return Recorder::record("cut", x, [&](Recorder &r) {
    mlir::NamedAttrList attributes;
    if (!strides.empty())
      attributes.set("strides", getSizesAttr(r, strides));
    mlir::Value input = r.toTensor(x);
    return r.toExpr(r.create("cut", input, attributes, input.getType()));
  });
}

Expr copy(const Expr &x) {
  return Recorder::record("copy", x, [&](Recorder &r) {
    mlir::Value input = r.toTensor(x);
    return r.toExpr(r.create("copy", input, {}, input.getType()));
  });
}

Expr item(const Expr &x) {
  return Recorder::record("item", x, [&](Recorder &r) {
    return r.toExpr(r.create("item", r.toTensor(x)));
  });
}

} // namespace fuser

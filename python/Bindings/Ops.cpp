//===- Ops.cpp - The module `fuser.ops` -----------------------------------===//

#include "Casters.h"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <numeric>

namespace fuser::python {
namespace {

using namespace nb::literals;
using Arg = const Expr &;
using Operands = const std::vector<Expr> &;
/// One dimension, several, or all.
using Axes = std::optional<std::variant<int64_t, Dims>>;

Dims toDims(const Axes &axes, Arg x) {
  if (axes)
    return std::visit([](const auto &given) { return Dims{given}; }, *axes);
  Dims all(x.rank());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Accuracy toAccuracy(bool approx) {
  return approx ? Accuracy::Approx : Accuracy::Full;
}

void bindElements(nb::module_ &ops) {
  for (const char *name :
       {"abs",   "sign",  "ceil", "floor", "trunc",  "round", "expm1", "log10",
        "log1p", "tan",   "asin", "acos",  "atan",   "sinh",  "cosh",  "asinh",
        "acosh", "atanh", "erf",  "erfc",  "erfinv", "lgamma"})
    ops.def(name, [=](Arg x) { return check(elementwise(name, {x})); }, "x"_a);
  for (const char *name : {"sqrt", "rsqrt", "exp", "exp2", "log", "log2", "sin",
                           "cos", "tanh", "sigmoid"})
    ops.def(
        name,
        [=](Arg x, bool approx) {
          return check(elementwise(name, {x}, toAccuracy(approx)));
        },
        "x"_a, nb::kw_only(), "approx"_a = false);

  auto binary = [&](const char *name, const char *function) {
    ops.def(
        name,
        [=](Arg lhs, Arg rhs) {
          return check(elementwise(function, {lhs, rhs}));
        },
        "lhs"_a, "rhs"_a);
  };
  for (const char *name : {"fmin", "fmax", "atan2", "copysign", "hypot"})
    binary(name, name);
  binary("minimum", "min");
  binary("maximum", "max");
  binary("fmod", "rem");
  // Unlike `/`, it divides integers as integers.
  binary("div", "div");

  ops.def("fma", checked(fuser::fma), "lhs"_a, "rhs"_a, "addend"_a)
      .def("clamp", checked(fuser::clamp), "x"_a, "low"_a, "high"_a)
      .def("lerp", checked(fuser::lerp), "start"_a, "end"_a, "weight"_a)
      .def("where", checked(fuser::select), "condition"_a, "on_true"_a,
           "on_false"_a);
}

void bindShapes(nb::module_ &ops) {
  ops.def("broadcast", checked<Arg, const Shape &>(broadcast), "x"_a, "shape"_a)
      .def("reshape", checked(reshape), "x"_a, "shape"_a)
      .def("permute", checked(transpose), "x"_a, "dims"_a)
      .def("slice", checked(slice), "x"_a, "dim"_a, "start"_a, "count"_a,
           "step"_a = 1)
      .def("pad", checked(pad), "x"_a, "low"_a, "high"_a, "value"_a = 0)
      .def("concat", checked(concat), "parts"_a, "dim"_a = 0)
      .def(
          "chunk",
          [](Arg x, int64_t count, int64_t dim) {
            std::vector<Expr> parts = chunk(x, count, dim);
            check(x);
            return parts;
          },
          "x"_a, "count"_a, "dim"_a = 0)
      .def("share_memory", shareMemory, "lhs"_a, "rhs"_a);
}

void bindReductions(nb::module_ &ops) {
  using Reduction = Expr (*)(Arg, const Dims &, bool);
  for (auto [name, reduction] :
       std::initializer_list<std::pair<const char *, Reduction>>{
           {"sum", sum},
           {"prod", prod},
           {"mean", mean},
           {"logsumexp", logSumExp},
           {"variance", variance},
           {"amax", amax},
           {"amin", amin},
           {"argmax", argmax},
           {"argmin", argmin},
           {"any", any},
           {"all", all}})
    ops.def(
        name,
        [reduction](Arg x, const Axes &dim, bool keep) {
          return check(reduction(x, toDims(dim, x), keep));
        },
        "x"_a, "dim"_a = nb::none(), "keepdim"_a = false);
  ops.def("cumsum", checked(cumsum), "x"_a, "dim"_a, "dtype"_a = nb::none());
}

void bindIndexing(nb::module_ &ops) {
  ops.def(
         "gather",
         [](Arg x, Arg indices, int64_t dim) {
           return check(gather(x, indices, dim));
         },
         "x"_a, "indices"_a, "dim"_a)
      .def(
          "scatter",
          [](Arg x, Arg indices, Arg updates, int64_t dim, bool add,
             bool unique) {
            return check(scatter(x, indices, updates, dim, {add, unique}));
          },
          "x"_a, "indices"_a, "updates"_a, "dim"_a, nb::kw_only(),
          "add"_a = false, "unique"_a = false)
      .def(
          "index",
          [](Arg x, Operands indices) { return check(index(x, indices)); },
          "x"_a, "indices"_a)
      .def(
          "index_put",
          [](Arg x, Operands indices, Arg updates, bool add, bool unique) {
            return check(indexPut(x, indices, updates, {add, unique}));
          },
          "x"_a, "indices"_a, "updates"_a, nb::kw_only(), "add"_a = false,
          "unique"_a = false)
      .def(
          "check_index",
          [](Arg indices, Extent bound) {
            return check(checkIndex(indices, bound));
          },
          "indices"_a, "bound"_a);
}

void bindEdges(nb::module_ &ops) {
  ops.def(
         "matmul",
         [](Arg lhs, Arg rhs, Arg bias, bool approx) {
           return check(matmul(lhs, rhs, bias, toAccuracy(approx)));
         },
         "lhs"_a, "rhs"_a, "bias"_a = nb::none(), nb::kw_only(),
         "approx"_a = false)
      .def("cut", checked(cut), "x"_a, "strides"_a = nb::tuple())
      .def("copy", checked(fuser::copy), "x"_a)
      .def("item", checked(item), "x"_a);
}

void bindComposites(nb::module_ &ops) {
  ops.def("softmax", checked(softmax), "x"_a, "dim"_a = -1)
      .def("log_softmax", checked(logSoftmax), "x"_a, "dim"_a = -1)
      .def("layer_norm", checked(layerNorm), "x"_a, "weight"_a = nb::none(),
           "bias"_a = nb::none(), "eps"_a = 1e-5)
      .def("rms_norm", checked(rmsNorm), "x"_a, "weight"_a = nb::none(),
           "eps"_a = 1e-6)
      .def("gelu", checked(gelu), "x"_a)
      .def("gelu_tanh", checked(geluTanh), "x"_a)
      .def("silu", checked(silu), "x"_a)
      .def("dropout", checked(dropout), "x"_a, "p"_a, "seed"_a, "stream"_a = 0)
      .def(
          "cross_entropy",
          [](Arg logits, Arg labels) {
            return check(crossEntropy(logits, labels));
          },
          "logits"_a, "labels"_a)
      .def(
          "normalize",
          [](Arg x, const Dims &dims, Arg weight, Arg bias, Arg eps,
             bool center) {
            auto [result, mean, variance, scale] =
                normalize(x, dims, weight, bias, eps, center);
            return std::tuple(check(result), mean, variance, scale);
          },
          "x"_a, "dims"_a, "weight"_a.none(), "bias"_a.none(), "eps"_a,
          "center"_a = true, "Returns the result, mean, variance and scale.");
}

void bindGradients(nb::module_ &ops) {
  ops.def("softmax_backward", checked(softmaxBackward), "gradient"_a,
          "result"_a, "dim"_a = -1)
      .def("log_softmax_backward", checked(logSoftmaxBackward), "gradient"_a,
           "result"_a, "dim"_a = -1)
      .def("gelu_backward", checked(geluBackward), "gradient"_a, "x"_a)
      .def("gelu_tanh_backward", checked(geluTanhBackward), "gradient"_a, "x"_a)
      .def("silu_backward", checked(siluBackward), "gradient"_a, "x"_a)
      .def(
          "normalize_backward",
          [](Arg gradient, Arg x, const Dims &dims, Arg weight, Arg mean,
             Arg scale, const Dims &shared) {
            NormalizeGradients of = normalizeBackward(gradient, x, dims, weight,
                                                      mean, scale, shared);
            return std::tuple(check(of.input), of.weight, of.bias);
          },
          "gradient"_a, "x"_a, "dims"_a, "weight"_a.none(), "mean"_a.none(),
          "scale"_a, "shared_dims"_a,
          "Returns the gradients of the input, the weight and the bias.");
}

} // namespace

void bindOps(nb::module_ &ops) {
  bindElements(ops);
  bindShapes(ops);
  bindReductions(ops);
  bindIndexing(ops);
  bindEdges(ops);
  bindComposites(ops);
  bindGradients(ops);
}

} // namespace fuser::python

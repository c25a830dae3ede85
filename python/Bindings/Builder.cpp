//===- Builder.cpp - Types, sizes, values and graphs ----------------------===//

#include "Casters.h"

#include <numeric>

namespace fuser::python {
namespace {

using namespace nb::literals;
using Arg = const Expr &;
using Sizes = nb::typed<nb::tuple, Extent, nb::ellipsis>;

void bindDType(nb::module_ &module) {
  nb::enum_<DType>(module, "DType")
      .value("bool", DType::Bool)
      .value("uint8", DType::U8)
      .value("int8", DType::I8)
      .value("int16", DType::I16)
      .value("int32", DType::I32)
      .value("int64", DType::I64)
      .value("float8_e4m3fn", DType::F8E4M3)
      .value("float8_e5m2", DType::F8E5M2)
      .value("float16", DType::F16)
      .value("bfloat16", DType::BF16)
      .value("float32", DType::F32)
      .value("float64", DType::F64);
}

/// Defines `__name__` and `__rname__`.
template <typename T, typename Operation>
void bindOperator(nb::class_<T> &type, const std::string &name,
                  Operation operation) {
  type.def(("__" + name + "__").c_str(),
           [=](const T &lhs, const T &rhs) { return operation(lhs, rhs); },
           nb::is_operator());
  type.def(("__r" + name + "__").c_str(),
           [=](const T &rhs, const T &lhs) { return operation(lhs, rhs); },
           nb::is_operator());
}

[[noreturn]] void refuseToBranch(const std::string &what) {
  throw nb::type_error(
      ("cannot branch on " + what + ", which only a call knows").c_str());
}

bool areEqual(Extent lhs, Extent rhs) {
  if (std::optional<int64_t> difference = (lhs - rhs).constant())
    return difference == 0;
  refuseToBranch(lhs.str() + " == " + rhs.str());
}

void bindExtent(nb::module_ &module) {
  nb::class_<Extent> extent(module, "Extent",
                            "A size that each call gives a value.");
  bindOperator(extent, "add", std::plus<>());
  bindOperator(extent, "sub", std::minus<>());
  bindOperator(extent, "mul", std::multiplies<>());
  bindOperator(extent, "floordiv", std::divides<>());
  bindOperator(extent, "mod", std::modulus<>());
  extent.def("__neg__", [](Extent size) { return 0 - size; })
      .def("__eq__", areEqual, nb::is_operator(),
           nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__bool__", [](Extent size) { return !areEqual(size, 0); })
      .def("__repr__", &Extent::str);
  module.def("same_size", std::equal_to<Extent>())
      .def("min_size", [](Extent lhs, Extent rhs) { return min(lhs, rhs); })
      .def("max_size", [](Extent lhs, Extent rhs) { return max(lhs, rhs); });
}

Expr swapLastDims(Arg x) {
  Dims order(std::max<int64_t>(x.rank(), 2));
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order.end()[-2]);
  return transpose(x, order);
}

void bindExpr(nb::class_<Expr> &expr) {
  auto arithmetic = [&](const char *name, auto operation) {
    bindOperator(expr, name,
                 [=](Arg lhs, Arg rhs) { return check(operation(lhs, rhs)); });
  };
  arithmetic("add", std::plus<>());
  arithmetic("sub", std::minus<>());
  arithmetic("mul", std::multiplies<>());
  arithmetic("truediv", std::divides<>());
  arithmetic("mod", std::modulus<>());
  arithmetic("and", std::bit_and<>());
  arithmetic("or", std::bit_or<>());
  arithmetic("xor", std::bit_xor<>());
  arithmetic("floordiv", floordiv);
  arithmetic("lshift", shl);
  arithmetic("rshift", shr);
  arithmetic("pow", fuser::pow);
  arithmetic("matmul", [](Arg lhs, Arg rhs) { return matmul(lhs, rhs); });

  auto comparison = [&](const char *name, auto operation, auto... extra) {
    expr.def(
        name, [=](Arg lhs, Arg rhs) { return check(operation(lhs, rhs)); },
        nb::is_operator(), extra...);
  };
  // Type checkers insist that these two can stand in for `object`'s.
  comparison("__eq__", std::equal_to<>(),
             nb::sig("def __eq__(self, other: object, /) -> typing.Any"));
  comparison("__ne__", std::not_equal_to<>(),
             nb::sig("def __ne__(self, other: object, /) -> typing.Any"));
  comparison("__lt__", std::less<>());
  comparison("__le__", std::less_equal<>());
  comparison("__gt__", std::greater<>());
  comparison("__ge__", std::greater_equal<>());

  expr.def("__neg__", [](Arg x) { return check(-x); })
      .def("__invert__", [](Arg x) { return check(~x); })
      .def("__abs__", checked(fuser::abs))
      .def("__bool__", [](Arg) -> bool { refuseToBranch("a tensor's value"); })
      .def("__getitem__", subscript, "key"_a.none())
      .def("to", checked(cast), "dtype"_a)
      .def_prop_ro("mT", checked(swapLastDims))
      .def_prop_ro("dtype", &Expr::dtype)
      .def_prop_ro("ndim", &Expr::rank)
      .def_prop_ro("shape", [](Arg x) { return Sizes(nb::cast(x.shape())); })
      .def_prop_ro("graph", &Expr::graph);
  // Otherwise Python would iterate by indexing, and never come to an end.
  expr.attr("__iter__") = nb::none();
}

/// As `checked`, for the members of a graph.
template <typename R, typename... Parameters>
auto checkedMember(R (Graph::*member)(Parameters...)) {
  return [member](Graph &graph, Parameters... parameters) -> R {
    if constexpr (std::is_void_v<R>) {
      (graph.*member)(parameters...);
      graph.takeError().value();
    } else {
      R result = (graph.*member)(parameters...);
      graph.takeError().value();
      return result;
    }
  };
}

void bindGraph(nb::module_ &module) {
  nb::class_<ExprType>(module, "Type", "The type of a result of `Graph.call`.")
      .def(nb::init<DType, std::optional<Shape>, Dims>(), "dtype"_a,
           "shape"_a = nb::none(), "order"_a = nb::tuple());

  nb::class_<Graph>(module, "Graph", "A function under construction.")
      .def(nb::init<std::string_view>(), "name"_a = "main")
      .def(
          "symbol",
          [](Graph &graph, std::string_view name, int64_t min,
             std::optional<int64_t> max) {
            return checkedMember(&Graph::symbol)(
                graph, name, {min, max.value_or(INT64_MAX)});
          },
          "name"_a, "min"_a = 0, "max"_a = nb::none())
      .def("input", checkedMember(&Graph::input), "shape"_a, "dtype"_a,
           "name"_a = "", "order"_a = nb::tuple())
      .def("scalar_input", checkedMember(&Graph::scalarInput), "dtype"_a,
           "name"_a = "")
      .def("size_input", checkedMember(&Graph::sizeInput), "size"_a,
           "name"_a = "")
      .def("output", checkedMember(&Graph::output), "value"_a,
           "order"_a = nb::tuple())
      .def("update", checkedMember(&Graph::update), "argument"_a, "value"_a)
      .def("scalar", checkedMember(&Graph::scalar), "value"_a)
      .def("full", checkedMember(&Graph::full), "shape"_a, "value"_a, "dtype"_a)
      .def("iota", checkedMember(&Graph::iota), "shape"_a, "dim"_a = 0,
           "dtype"_a = DType::I64)
      .def("uniform", checkedMember(&Graph::uniform), "shape"_a, "dtype"_a,
           "seed"_a, "stream"_a = 0)
      .def("normal", checkedMember(&Graph::normal), "shape"_a, "dtype"_a,
           "seed"_a, "stream"_a = 0)
      .def(
          "call",
          [](Graph &graph, std::string_view callee,
             const std::vector<Expr> &inputs,
             const std::vector<ExprType> &results, bool isRepeatable,
             Extent flops, Extent workspace) {
            return checkedMember(&Graph::call)(
                graph, callee, inputs, results,
                {isRepeatable, flops, workspace});
          },
          "callee"_a, "inputs"_a, "results"_a, nb::kw_only(),
          "repeatable"_a = false, "flops"_a = 0, "workspace"_a = 0)
      .def("suspend", checkedMember(&Graph::suspend), "outputs"_a, "inputs"_a)
      .def("locate", &Graph::locate, "location"_a);
}

} // namespace

void bindBuilder(nb::module_ &module) {
  bindDType(module);
  bindExtent(module);
  nb::class_<Expr> expr(module, "Expr", "A tensor or a scalar of a graph.");
  bindGraph(module);
  bindExpr(expr);
}

} // namespace fuser::python

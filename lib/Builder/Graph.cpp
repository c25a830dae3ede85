//===- Graph.cpp - The signature of a graph, and its sources --------------===//

#include "Recorder.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Jit/Context.h"

#include "mlir/IR/IRMapping.h"

namespace fuser {

using mlir::NamedAttribute;
using mlir::NamedAttrList;

Graph::Graph(std::string_view name)
    : recorder(std::make_shared<Recorder>(name)) {}

void Graph::fail(std::string message) {
  if (recorder->status)
    recorder->status = Error{ErrorKind::InvalidProgram, std::move(message)};
}

Status Graph::takeError() { return std::exchange(recorder->status, {}); }

void Graph::locate(std::string_view location) {
  recorder->location =
      mlir::NameLoc::get(recorder->builder.getStringAttr(location));
}

Result<Function> Graph::compile(CompileOptions options) const {
  FUSER_CHECK(recorder->status);
  mlir::OpBuilder builder(&jitContext());
  mlir::Location loc = builder.getUnknownLoc();
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(loc);
  builder.setInsertionPointToEnd(module->getBody());

  mlir::IRMapping clones;
  auto func = llvm::cast<mlir::func::FuncOp>(
      builder.clone(*recorder->func->getOperation(), clones));
  builder.setInsertionPointToEnd(&func.front());
  auto terminator = mlir::func::ReturnOp::create(
      builder, loc,
      llvm::map_to_vector(recorder->results, [&](mlir::Value value) {
        return clones.lookup(value);
      }));
  func.setType(builder.getFunctionType(func.front().getArgumentTypes(),
                                       terminator.getOperandTypes()));
  func.setAllArgAttrs(recorder->argumentAttributes);
  func.setAllResultAttrs(recorder->resultAttributes);
  return makeFunction(std::move(module), std::move(options));
}

//===----------------------------------------------------------------------===//
// The signature
//===----------------------------------------------------------------------===//

Extent Graph::symbol(std::string_view name, const SymbolRange &range) {
  Extent result = 1;
  recorder->run("symbol", {}, [&](Recorder &r) {
    result = r.toExtent(r.declare(name, range));
    return Expr();
  });
  return result;
}

static NamedAttrList stateOrder(mlir::Builder builder, const Dims &order) {
  NamedAttrList attributes;
  if (!order.empty())
    attributes.set(fusion::orderName, builder.getDenseI64ArrayAttr(order));
  return attributes;
}

static Expr addArgument(Recorder &r, mlir::Type type, std::string_view name,
                        const NamedAttrList &attributes = {}) {
  mlir::Location loc = r.builder.getUnknownLoc();
  if (!name.empty())
    loc = mlir::NameLoc::get(r.builder.getStringAttr(name));
  r.argumentAttributes.push_back(attributes.getDictionary(loc.getContext()));
  return r.toExpr(r.func->front().addArgument(type, loc));
}

static Expr addResult(Recorder &r, mlir::Value value,
                      const NamedAttrList &attributes) {
  r.results.push_back(value);
  r.resultAttributes.push_back(attributes.getDictionary(value.getContext()));
  return {};
}

Expr Graph::input(const Shape &shape, DType dtype, std::string_view name,
                  const Dims &order) {
  return recorder->run("input", {}, [&](Recorder &r) {
    return addArgument(r, r.getType(shape, dtype), name,
                       stateOrder(r.builder, order));
  });
}

Expr Graph::scalarInput(DType dtype, std::string_view name) {
  return recorder->run("scalarInput", {}, [&](Recorder &r) {
    return addArgument(r, r.getScalarType(dtype), name);
  });
}

Expr Graph::sizeInput(Extent size, std::string_view name) {
  return recorder->run("sizeInput", {}, [&](Recorder &r) {
    return addArgument(r, r.builder.getI64Type(), name,
                       {NamedAttribute(fusion::sizeName, r.toSize(size))});
  });
}

void Graph::output(const Expr &value, const Dims &order) {
  recorder->run("output", value, [&](Recorder &r) {
    return addResult(r, r.toValue(value), stateOrder(r.builder, order));
  });
}

void Graph::update(const Expr &argument, const Expr &value) {
  recorder->run("update", {argument, value}, [&](Recorder &r) {
    auto target =
        llvm::dyn_cast_if_present<mlir::BlockArgument>(r.getValue(argument));
    if (!target || !argument.isTensor())
      r.reject("expected an input tensor to update");
    return addResult(
        r, r.toTensor(value, argument.shape(), argument.dtype()),
        {NamedAttribute(fusion::updatesName,
                        r.builder.getI64IntegerAttr(target.getArgNumber()))});
  });
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

Expr Graph::scalar(const Expr &value) {
  return recorder->run("scalar", value, [&](Recorder &r) {
    if (value.isTensor())
      r.reject("expected a number or a size, got a tensor");
    return r.getValue(value) ? value : r.toExpr(r.toValue(value));
  });
}

Expr Graph::full(const Shape &shape, const Expr &value, DType dtype) {
  return recorder->run("full", value, [&](Recorder &r) {
    return r.toExpr(r.toTensor(value, shape, dtype));
  });
}

Expr Graph::iota(const Shape &shape, int64_t dim, DType dtype) {
  return recorder->run("iota", {}, [&](Recorder &r) {
    return r.toExpr(r.create("iota", {}, r.getDim(dim, std::ssize(shape)),
                             r.getType(shape, dtype)));
  });
}

static Expr random(Recorder &recorder, fusion::Distribution distribution,
                   const Shape &shape, DType dtype, const Expr &seed,
                   int64_t stream) {
  return recorder.run(stringifyEnum(distribution), seed, [&](Recorder &r) {
    if (isFloat(seed.dtype()))
      r.reject("expected an integer seed, got ", seed.dtype());
    return r.toExpr(r.create(
        "random", r.toTensor(seed, {}, DType::I64),
        {{"distribution",
          fusion::DistributionAttr::get(r.builder.getContext(), distribution)},
         {"stream", r.builder.getI64IntegerAttr(stream)}},
        r.getType(shape, dtype)));
  });
}

Expr Graph::uniform(const Shape &shape, DType dtype, const Expr &seed,
                    int64_t stream) {
  return random(*recorder, fusion::Distribution::Uniform, shape, dtype, seed,
                stream);
}

Expr Graph::normal(const Shape &shape, DType dtype, const Expr &seed,
                   int64_t stream) {
  return random(*recorder, fusion::Distribution::Normal, shape, dtype, seed,
                stream);
}

static mlir::ArrayAttr getOrders(mlir::Builder builder,
                                 const std::vector<ExprType> &types) {
  return builder.getArrayAttr(
      llvm::map_to_vector(types, [&](const ExprType &type) -> mlir::Attribute {
        Dims order = type.order;
        if (order.empty() && type.shape)
          llvm::append_range(order, llvm::seq(std::ssize(*type.shape)));
        return builder.getDenseI64ArrayAttr(order);
      }));
}

/// `callee` is absent for a suspension.
static std::vector<Expr> addExternal(Recorder &recorder,
                                     std::optional<std::string_view> callee,
                                     const std::vector<Expr> &inputs,
                                     const std::vector<ExprType> &results,
                                     const CallTraits &traits = {}) {
  llvm::StringRef name = callee ? "call" : "suspend";
  std::vector<Expr> values(results.size(), recorder.toExpr({}));
  recorder.run(name, inputs, [&](Recorder &r) {
    auto operands = llvm::map_to_vector(
        inputs, [&](const Expr &x) { return r.toValue(x); });
    auto types = llvm::map_to_vector(results, [&](const ExprType &type) {
      return type.shape ? r.getType(*type.shape, type.dtype)
                        : r.getScalarType(type.dtype);
    });
    NamedAttrList attributes;
    if (callee)
      attributes.set("callee", r.builder.getStringAttr(*callee));
    if (traits.isRepeatable)
      attributes.push_back(r.getFlag("repeatable"));
    if (traits.flops != 0)
      attributes.set("flops", Recorder::toSize(traits.flops));
    if (traits.workspace != 0)
      attributes.set("workspace", Recorder::toSize(traits.workspace));
    if (!llvm::all_of(results, [](const ExprType &type) {
          return llvm::is_sorted(type.order);
        }))
      attributes.set("orders", getOrders(r.builder, results));
    mlir::Operation *op = r.createOp(name, operands, attributes, types);
    for (auto [value, result] : llvm::zip(values, op->getResults()))
      value = r.toExpr(result);
    return Expr();
  });
  return values;
}

std::vector<Expr> Graph::call(std::string_view callee,
                              const std::vector<Expr> &inputs,
                              const std::vector<ExprType> &results,
                              const CallTraits &traits) {
  return addExternal(*recorder, callee, inputs, results, traits);
}

std::vector<Expr> Graph::suspend(const std::vector<Expr> &outputs,
                                 const std::vector<ExprType> &inputs) {
  return addExternal(*recorder, std::nullopt, outputs, inputs);
}

} // namespace fuser

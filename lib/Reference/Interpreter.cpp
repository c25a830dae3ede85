//===- Interpreter.cpp - Evaluates Fusion ops on the host -----------------===//
//
// 1. Bind the symbols from the arguments, and copy those to the host.
// 2. For each op, check its size constraints and compute all of its elements.
//    A value is freed after its last use.
// 3. Copy the results to the device.
//
// It shares no logic with the kernel generator: where that asks an op's index
// rule for each element, this copies whole blocks under concrete strides.
//
//===----------------------------------------------------------------------===//

#include "fuser/Reference/Interpreter.h"

#include "Evaluate.h"
#include "Symbols.h"
#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Target/Program/Translation.h"

#include "llvm/ADT/TypeSwitch.h"

namespace fuser::reference {
namespace {

Element convertNumber(mlir::TypedAttr number, DType to) {
  if (auto real = llvm::dyn_cast<mlir::FloatAttr>(number))
    return convert({.real = real.getValueAsDouble()}, DType::F64, to);
  // Zero extension suits both an i1 and an i64.
  uint64_t bits =
      llvm::cast<mlir::IntegerAttr>(number).getValue().getZExtValue();
  return convert({.integer = static_cast<int64_t>(bits)}, DType::I64, to);
}

class Interpreter {
public:
  Interpreter(mlir::func::FuncOp func, Device &device,
              const ExternalFunctions &externals)
      : func(func), device(device), externals(externals), symbols(func) {}

  Result<Values> run(const Values &arguments);

  /// The first index that was out of range.
  Status indexFault;

private:
  using Shared = std::shared_ptr<const Array>;
  struct Live {
    Shared array;
    size_t usesLeft;
  };

  const Array &get(mlir::Value value) { return *live.at(value).array; }
  void define(mlir::Value value, Shared array);
  void release(mlir::Operation *user);

  /// The values must fit their ports.
  Status enter(mlir::ValueRange targets, llvm::ArrayRef<Value> values,
               llvm::ArrayRef<Port> ports);
  Result<Values> leave(mlir::ValueRange values);

  Status runBlock(mlir::Block &block);
  Status runCall(fusion::CallOp op);
  Status runSuspend(fusion::SuspendOp op);
  Status runSegment(fusion::SegmentOp op);
  Status runOp(mlir::Operation *op);
  Status checkConstraints(mlir::Operation *op);

  // Each of these computes `result`, which starts as zeros of the op's type.
  Status compute(mlir::Operation *op, Array &result);
  Status compute(fusion::MathOp op, Array &result);
  Status compute(fusion::CompareOp op, Array &result);
  Status compute(fusion::SelectOp op, Array &result);
  Status compute(fusion::SizeOp op, Array &result);
  Status compute(fusion::IotaOp op, Array &result);
  Status compute(fusion::BroadcastOp op, Array &result);
  Status compute(fusion::SliceOp op, Array &result);
  Status compute(fusion::PadOp op, Array &result);
  Status compute(fusion::ConcatOp op, Array &result);
  Status compute(fusion::GatherOp op, Array &result);
  Status compute(fusion::ScatterOp op, Array &result);
  Status compute(fusion::CheckIndexOp op, Array &result);
  /// For the ops that cannot fail and take a line or two.
  void computeSimple(mlir::Operation *op, Array &result);

  bool checkIndex(mlir::Operation *op, int64_t index, int64_t bound);
  /// Visits the elements of a gather's result or a scatter's updates that have
  /// a valid index, each with its position in the input.
  template <typename Op>
  void forEachIndexed(Op op, const Dims &sizes,
                      llvm::function_ref<void(int64_t, int64_t)> visit);

  mlir::func::FuncOp func;
  Device &device;
  const ExternalFunctions &externals;
  Symbols symbols;
  llvm::DenseMap<mlir::Value, Live> live;
  /// The values that have yet to enter, and those that have left.
  llvm::ArrayRef<Value> given;
  Values returned;
};

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

void Interpreter::define(mlir::Value value, Shared array) {
  if (!value.use_empty())
    live[value] = {std::move(array), value.getNumUses()};
}

void Interpreter::release(mlir::Operation *user) {
  for (mlir::Value operand : user->getOperands())
    if (--live[operand].usesLeft == 0)
      live.erase(operand);
}

Status Interpreter::enter(mlir::ValueRange targets,
                          llvm::ArrayRef<Value> values,
                          llvm::ArrayRef<Port> ports) {
  std::vector<Entering> entering;
  for (auto [target, value, port] : llvm::zip(targets, values, ports)) {
    auto argument = llvm::dyn_cast<mlir::BlockArgument>(target);
    entering.push_back(
        {value, port, target.getType(),
         argument ? func.getArgAttrDict(argument.getArgNumber()) : nullptr});
  }
  FUSER_CHECK(symbols.bind(entering));
  for (auto [target, value, port] : llvm::zip(targets, values, ports)) {
    Result<Array> array = Array::from(value);
    FUSER_CHECK(array);
    if (array->dtype != port.dtype)
      array = array->cast(port.dtype);
    define(target, std::make_shared<Array>(std::move(*array)));
  }
  return {};
}

Result<Values> Interpreter::leave(mlir::ValueRange values) {
  Values results;
  for (mlir::Value value : values) {
    if (!llvm::isa<fusion::TensorType>(value.getType())) {
      results.push_back(get(value).toScalar());
      continue;
    }
    Result<Tensor> tensor = get(value).toTensor(device);
    FUSER_CHECK(tensor);
    results.emplace_back(std::move(*tensor));
  }
  return results;
}

Result<Values> Interpreter::run(const Values &arguments) {
  Values flat = flatten(arguments);
  std::vector<Port> ports = describeArguments(func);
  FUSER_CHECK(checkArguments(ports, flat, device, func.getName()));
  FUSER_CHECK(enter(func.getArguments(), flat, ports));
  given = llvm::ArrayRef(flat).drop_front(func.getNumArguments());
  FUSER_CHECK(runBlock(func.front()));
  Result<Values> results = leave(func.front().getTerminator()->getOperands());
  FUSER_CHECK(results);
  llvm::append_range(returned, *results);
  return std::move(returned);
}

Status Interpreter::runBlock(mlir::Block &block) {
  for (mlir::Operation &op : block.without_terminator()) {
    if (auto call = llvm::dyn_cast<fusion::CallOp>(op))
      FUSER_CHECK(runCall(call));
    else if (auto suspend = llvm::dyn_cast<fusion::SuspendOp>(op))
      FUSER_CHECK(runSuspend(suspend));
    else if (auto segment = llvm::dyn_cast<fusion::SegmentOp>(op))
      FUSER_CHECK(runSegment(segment));
    else
      FUSER_CHECK(runOp(&op));
    release(&op);
  }
  return {};
}

Status Interpreter::runCall(fusion::CallOp op) {
  std::string name = op.getCallee().str();
  auto callee = externals.find(name);
  if (callee == externals.end() || !callee->second)
    return makeError(ErrorKind::InvalidProgram,
                     "no function is registered as \"", name, "\"");
  Result<Values> inputs = leave(op.getInputs());
  FUSER_CHECK(inputs);
  Result<Values> results =
      callee->second(*inputs, {device, device.allocator()});
  FUSER_CHECK(results);
  std::vector<Port> ports = makeResultPorts(op);
  FUSER_CHECK(checkValues(ports, *results, device,
                          [&] { return "results from \"" + name + "\""; }));
  return enter(op.getResults(), *results, ports);
}

Status Interpreter::runSuspend(fusion::SuspendOp op) {
  Result<Values> handedOut = leave(op.getInputs());
  FUSER_CHECK(handedOut);
  llvm::append_range(returned, *handedOut);
  return enter(op.getResults(),
               std::exchange(given, given.drop_front(op.getNumResults())),
               makeResultPorts(op));
}

Status Interpreter::runSegment(fusion::SegmentOp op) {
  mlir::Block &body = *op.getBody();
  for (auto [inner, outer] : llvm::zip(body.getArguments(), op.getInputs()))
    define(inner, live.at(outer).array);
  FUSER_CHECK(runBlock(body));
  mlir::Operation *yield = body.getTerminator();
  for (auto [outer, inner] : llvm::zip(op.getResults(), yield->getOperands()))
    define(outer, live.at(inner).array);
  release(yield);
  return {};
}

Status Interpreter::runOp(mlir::Operation *op) {
  FUSER_CHECK(checkConstraints(op));
  Result<Layout> layout = symbols.getLayout(op->getResult(0).getType());
  FUSER_CHECK(layout);
  auto result = std::make_shared<Array>(layout->dtype, layout->sizes);
  FUSER_CHECK(compute(op, *result));
  define(op->getResult(0), std::move(result));
  return {};
}

Status Interpreter::checkConstraints(mlir::Operation *op) {
  for (const fusion::SizeConstraint &constraint :
       fusion::getSizeConstraints(op)) {
    Result<Dims> sides = symbols.evaluate({constraint.lhs, constraint.rhs});
    FUSER_CHECK(sides);
    int64_t lhs = sides->front(), rhs = sides->back();
    if (constraint.relation == fusion::SizeConstraint::Equal ? lhs != rhs
                                                             : lhs > rhs)
      return makeError(ErrorKind::InvalidArgument,
                       op->getName().getStringRef().str(), ": expected ",
                       constraint.meaning, ", but ", constraint.str(),
                       " is false for ", lhs, " and ", rhs);
  }
  return {};
}

Status Interpreter::compute(mlir::Operation *op, Array &result) {
  using namespace fusion;
  return llvm::TypeSwitch<mlir::Operation *, Status>(op)
      .Case<MathOp, CompareOp, SelectOp, SizeOp, IotaOp, BroadcastOp, SliceOp,
            PadOp, ConcatOp, GatherOp, ScatterOp, CheckIndexOp>(
          [&](auto typed) { return this->compute(typed, result); })
      .Default([&](mlir::Operation *) {
        computeSimple(op, result);
        return Status();
      });
}

void Interpreter::computeSimple(mlir::Operation *op, Array &result) {
  using namespace fusion;
  const Array *input = op->getNumOperands() ? &get(op->getOperand(0)) : nullptr;
  llvm::TypeSwitch<mlir::Operation *>(op)
      .Case<ConstantOp, ScalarOp>([&](auto source) {
        llvm::fill(result.elements,
                   convertNumber(source.getValue(), result.dtype));
      })
      .Case([&](SplatOp) {
        llvm::fill(result.elements, input->cast(result.dtype).elements.front());
      })
      .Case([&](RandomOp random) {
        evaluateRandom(random.getDistribution(),
                       input->elements.front().integer, random.getStream(),
                       result);
      })
      .Case([&](CastOp) { result = input->cast(result.dtype); })
      .Case<CopyOp, CutOp, ItemOp, ReshapeOp>(
          [&](auto) { result.elements = input->elements; })
      .Case([&](TransposeOp transpose) {
        result = input->transpose(transpose.getPermutation());
      })
      .Case([&](ReduceOp reduce) {
        evaluateReduce(reduce.getKind(), *input, reduce.getDims(), result);
      })
      .Case(
          [&](CumsumOp scan) { evaluateCumsum(*input, scan.getDim(), result); })
      .Case([&](MatmulOp product) {
        evaluateMatmul(*input, get(product.getRhs()),
                       product.getBias() ? &get(product.getBias()) : nullptr,
                       result);
      })
      .DefaultUnreachable("the interpreter lacks a Fusion op");
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

Status Interpreter::compute(fusion::MathOp op, Array &result) {
  auto operand = [&](unsigned position) {
    return get(op->getOperand(position % op->getNumOperands())).elements.data();
  };
  const Element *a = operand(0), *b = operand(1), *c = operand(2);
  fusion::MathFunction function = op.getFunction();
  for (Element &element : result.elements)
    element = evaluateMath(function, result.dtype, *a++, *b++, *c++);
  return {};
}

Status Interpreter::compute(fusion::CompareOp op, Array &result) {
  const Array &lhs = get(op.getLhs()), &rhs = get(op.getRhs());
  fusion::Predicate predicate = op.getPredicate();
  for (int64_t i = 0; i < result.size(); ++i)
    result.elements[i].integer = evaluatePredicate(
        predicate, lhs.dtype, lhs.elements[i], rhs.elements[i]);
  return {};
}

Status Interpreter::compute(fusion::SelectOp op, Array &result) {
  const Array &condition = get(op.getCondition());
  const Array &onTrue = get(op.getOnTrue()), &onFalse = get(op.getOnFalse());
  for (int64_t i = 0; i < result.size(); ++i)
    result.elements[i] =
        (condition.elements[i].integer ? onTrue : onFalse).elements[i];
  return {};
}

Status Interpreter::compute(fusion::SizeOp op, Array &result) {
  Result<int64_t> value = symbols.evaluate(op.getValue());
  FUSER_CHECK(value);
  result.elements.front().integer = *value;
  return {};
}

Status Interpreter::compute(fusion::IotaOp op, Array &result) {
  Dims strides(result.sizes.size());
  strides[op.getDim()] = 1;
  forEachOffset(result.sizes, strides, [&](int64_t position, int64_t index) {
    result.elements[position] =
        convert({.integer = index}, DType::I64, result.dtype);
  });
  return {};
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

Status Interpreter::compute(fusion::BroadcastOp op, Array &result) {
  const Array &input = get(op.getInput());
  Dims strides(result.sizes.size());
  for (auto [dim, size, stride] :
       llvm::zip(op.getDims(), input.sizes, input.strides()))
    strides[dim] = size == 1 ? 0 : stride;
  result = input.read(result.sizes, strides, 0);
  return {};
}

Status Interpreter::compute(fusion::SliceOp op, Array &result) {
  Result<Dims> starts = symbols.evaluate(op.getStarts());
  FUSER_CHECK(starts);
  const Array &input = get(op.getInput());
  Dims strides = input.strides();
  int64_t offset = 0;
  for (auto [stride, start, step] :
       llvm::zip(strides, *starts, op.getSteps())) {
    offset += start * stride;
    stride *= step;
  }
  result = input.read(result.sizes, strides, offset);
  return {};
}

Status Interpreter::compute(fusion::PadOp op, Array &result) {
  Result<Dims> corner = symbols.evaluate(op.getLow());
  FUSER_CHECK(corner);
  llvm::fill(result.elements, convertNumber(op.getValue(), result.dtype));
  result.write(get(op.getInput()), *corner);
  return {};
}

Status Interpreter::compute(fusion::ConcatOp op, Array &result) {
  Dims corner(result.sizes.size());
  for (mlir::Value input : op.getInputs()) {
    result.write(get(input), corner);
    corner[op.getDim()] += get(input).sizes[op.getDim()];
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

bool Interpreter::checkIndex(mlir::Operation *op, int64_t index,
                             int64_t bound) {
  if (index >= 0 && index < bound)
    return true;
  if (indexFault)
    indexFault =
        makeError(ErrorKind::IndexOutOfRange, "an index was out of range in ",
                  fusion::describeCheck(op), ": expected 0 <= index < ", bound,
                  ", got ", index);
  return false;
}

template <typename Op>
void Interpreter::forEachIndexed(
    Op op, const Dims &sizes,
    llvm::function_ref<void(int64_t, int64_t)> visit) {
  const Array &input = get(op.getInput()), &given = get(op.getIndices());
  size_t dim = op.getDim();
  Dims spread = given.strides();
  if (given.sizes.size() == 1) {
    spread.assign(sizes.size(), 0);
    spread[dim] = 1;
  }
  Array indices = given.read(sizes, spread, 0);

  // An index is checked even if the slice that it picks is empty.
  for (Element index : given.elements)
    checkIndex(op, index.integer, input.sizes[dim]);
  Dims strides = input.strides();
  int64_t step = std::exchange(strides[dim], 0);
  forEachOffset(sizes, strides, [&](int64_t position, int64_t offset) {
    int64_t index = indices.elements[position].integer;
    if (checkIndex(op, index, input.sizes[dim]))
      visit(position, offset + index * step);
  });
}

Status Interpreter::compute(fusion::GatherOp op, Array &result) {
  const Array &input = get(op.getInput());
  forEachIndexed(op, result.sizes, [&](int64_t to, int64_t from) {
    result.elements[to] = input.elements[from];
  });
  return {};
}

Status Interpreter::compute(fusion::ScatterOp op, Array &result) {
  result = get(op.getInput());
  const Array &updates = get(op.getUpdates());
  bool adds = op.getKind() == fusion::ScatterKind::Add;
  forEachIndexed(op, updates.sizes, [&](int64_t from, int64_t to) {
    Element &target = result.elements[to];
    target = adds ? evaluateMath(fusion::MathFunction::Add, result.dtype,
                                 target, updates.elements[from])
                  : updates.elements[from];
  });
  return {};
}

Status Interpreter::compute(fusion::CheckIndexOp op, Array &result) {
  Result<int64_t> bound = symbols.evaluate(op.getBound());
  FUSER_CHECK(bound);
  result = get(op.getInput());
  for (Element &index : result.elements)
    if (!checkIndex(op, index.integer, *bound))
      index.integer = -1;
  return {};
}

} // namespace

Result<Values> interpret(mlir::func::FuncOp func, const Values &arguments,
                         Device &device, const ExternalFunctions &externals,
                         Status *indexFault) {
  Interpreter interpreter(func, device, externals);
  Result<Values> results =
      guardMemory([&] { return interpreter.run(arguments); });
  if (indexFault)
    *indexFault = interpreter.indexFault;
  else
    FUSER_CHECK(interpreter.indexFault);
  return results;
}

} // namespace fuser::reference

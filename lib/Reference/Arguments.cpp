//===- Arguments.cpp - Random arguments that fit a function ---------------===//

#include "Array.h"
#include "Symbols.h"
#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Reference/Interpreter.h"
#include "fuser/Target/Program/Translation.h"

#include "llvm/ADT/TypeSwitch.h"

#include <bit>
#include <numeric>
#include <random>

namespace fuser {

Result<Tensor> randomTensor(Device &device, const Layout &layout, uint64_t seed,
                            int64_t bound) {
  FUSER_CHECK(layout.verify());
  std::mt19937_64 engine(seed);
  reference::Array array(layout.dtype, layout.sizes);
  if (isFloat(layout.dtype)) {
    std::normal_distribution<double> normal;
    for (reference::Element &element : array.elements)
      element.real = reference::roundTo(layout.dtype, normal(engine));
    return array.toTensor(device, layout);
  }

  // A step that is coprime to the bound reaches every value before it repeats.
  uint64_t modulus =
      layout.dtype == DType::Bool ? 2 : std::max<int64_t>(bound, 1);
  uint64_t value = engine() % modulus, step = engine() % modulus;
  while (std::gcd(step, modulus) != 1)
    ++step;
  for (reference::Element &element : array.elements) {
    value = (value + step) % modulus;
    element.integer = reference::wrapTo(layout.dtype, value);
  }
  std::ranges::shuffle(array.elements, engine);
  return array.toTensor(device, layout);
}

namespace reference {

std::vector<Port> describeArguments(mlir::func::FuncOp func) {
  std::vector<Port> ports;
  for (unsigned position : llvm::seq(func.getNumArguments()))
    ports.push_back(makeArgumentPort(func, position));
  for (fusion::SuspendOp suspend : func.getOps<fusion::SuspendOp>())
    llvm::append_range(ports, makeResultPorts(suspend));
  return ports;
}

namespace {
/// An argument, or a value that resumes the function.
struct Input {
  mlir::Type type;
  /// May be null.
  mlir::DictionaryAttr attributes;
};
} // namespace

static llvm::SmallVector<Input> getInputs(mlir::func::FuncOp func) {
  llvm::SmallVector<Input> inputs;
  for (auto [position, type] : llvm::enumerate(func.getArgumentTypes()))
    inputs.push_back({type, func.getArgAttrDict(position)});
  for (fusion::SuspendOp suspend : func.getOps<fusion::SuspendOp>())
    for (mlir::Type type : suspend.getResultTypes())
      inputs.push_back({type});
  return inputs;
}

/// The smallest known size that the function indexes into.
static int64_t getIndexBound(mlir::func::FuncOp func, const Symbols &symbols) {
  std::optional<int64_t> bound;
  func.walk([&](mlir::Operation *op) {
    fusion::Size size =
        llvm::TypeSwitch<mlir::Operation *, fusion::Size>(op)
            .Case<fusion::GatherOp, fusion::ScatterOp>([](auto indexing) {
              return fusion::getShape(indexing.getInput())[indexing.getDim()];
            })
            .Case([](fusion::CheckIndexOp check) { return check.getBound(); })
            .Default(fusion::Size());
    if (size)
      if (Result<int64_t> value = symbols.evaluate(size))
        bound = std::min(bound.value_or(INT64_MAX), *value);
  });
  return bound.value_or(100);
}

static bool hasSymbol(mlir::func::FuncOp func, mlir::StringAttr symbol) {
  bool found = false;
  auto visit = [&](mlir::StringAttr name) { found |= name == symbol; };
  // Most are in the signature, which spares a walk of the whole function.
  for (mlir::Type type : func.getArgumentTypes())
    if (auto tensor = llvm::dyn_cast<fusion::TensorType>(type);
        tensor && !found)
      for (fusion::Size size : tensor.getShape())
        size.walkSymbols(visit);
  if (!found)
    fusion::walkSymbols(func, visit);
  return found;
}

static Status bindSizes(mlir::func::FuncOp func,
                        const std::map<std::string, int64_t> &sizes,
                        Symbols &symbols) {
  for (const auto &[name, value] : sizes) {
    auto symbol = mlir::StringAttr::get(func.getContext(), name);
    if (!hasSymbol(func, symbol))
      return makeError(ErrorKind::InvalidArgument, "@", func.getName().str(),
                       " has no symbol ", name);
    FUSER_CHECK(symbols.set(symbol, value));
  }
  return {};
}

static Status bindGiven(mlir::func::FuncOp func, const Device &device,
                        const RandomArguments &options, Symbols &symbols) {
  FUSER_CHECK(bindSizes(func, options.sizes, symbols));
  std::vector<Port> ports = describeArguments(func);
  if (options.given.size() > ports.size())
    return makeError(ErrorKind::InvalidArgument, "expected at most ",
                     ports.size(), " arguments, got ", options.given.size());
  std::vector<Entering> entering;
  for (auto [value, port, input] :
       llvm::zip(options.given, ports, getInputs(func))) {
    if (value.isNone())
      continue;
    FUSER_CHECK(port.check(value, device));
    entering.push_back({value, port, input.type, input.attributes});
  }
  return symbols.bind(entering);
}

static Result<Value>
makeInput(const Input &input, const Symbols &symbols, uint64_t seed,
          int64_t bound,
          llvm::function_ref<Result<Tensor>(const Layout &)> makeTensor) {
  auto [type, attributes] = input;
  if (auto tensorType = llvm::dyn_cast<fusion::TensorType>(type)) {
    Result<Layout> layout = symbols.getLayout(type);
    FUSER_CHECK(layout);
    if (auto stated = fusion::getStatedStrides(tensorType, attributes)) {
      Result<Dims> strides = symbols.evaluate(*stated);
      FUSER_CHECK(strides);
      layout->strides = *strides;
    }
    Result<Tensor> tensor = makeTensor(*layout);
    FUSER_CHECK(tensor);
    return *tensor;
  }
  if (auto size = attributes ? attributes.getAs<fusion::Size>(fusion::sizeName)
                             : fusion::Size()) {
    Result<int64_t> value = symbols.evaluate(size);
    FUSER_CHECK(value);
    return *value;
  }
  if (type.isF64())
    return std::ldexp(seed >> 11, -53);
  if (type.isInteger(1))
    return seed % 2 == 1;
  return seed % std::max<int64_t>(bound, 1);
}

Result<Values> randomArguments(mlir::func::FuncOp func, Device &device,
                               const RandomArguments &options) {
  Symbols symbols(func);
  FUSER_CHECK(bindGiven(func, device, options, symbols));
  int64_t bound = getIndexBound(func, symbols);
  return guardMemory([&]() -> Result<Values> {
    std::mt19937_64 seeds(options.seed);
    Values arguments = options.given;
    llvm::SmallVector<Input> inputs = getInputs(func);
    arguments.resize(inputs.size());
    for (auto [input, argument] : llvm::zip(inputs, arguments)) {
      uint64_t seed = seeds();
      if (!argument.isNone())
        continue;
      Result<Value> value =
          makeInput(input, symbols, seed, bound, [&](const Layout &layout) {
            return randomTensor(device, layout, seed, bound);
          });
      FUSER_CHECK(value);
      argument = *value;
    }
    return arguments;
  });
}

Result<Values>
placeholderArguments(mlir::func::FuncOp func, Device &device,
                     const std::map<std::string, int64_t> &sizes) {
  Symbols symbols(func);
  FUSER_CHECK(bindSizes(func, sizes, symbols));
  uintptr_t next = Allocator::alignment;
  auto place = [&](const Layout &layout) -> Result<Tensor> {
    FUSER_CHECK(layout.verify());
    uintptr_t first = next - layout.footprint().begin;
    next += roundUp(layout.footprint().size(), Allocator::alignment);
    return Tensor(device, std::bit_cast<void *>(first), layout);
  };
  Values arguments;
  for (auto [position, type] : llvm::enumerate(func.getArgumentTypes())) {
    Input input{type, func.getArgAttrDict(position)};
    Result<Value> value =
        makeInput(input, symbols, /*seed=*/0, /*bound=*/1, place);
    FUSER_CHECK(value);
    arguments.push_back(*value);
  }
  return arguments;
}

} // namespace reference
} // namespace fuser

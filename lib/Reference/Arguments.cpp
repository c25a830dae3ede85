//===- Arguments.cpp - Random arguments that fit a function ---------------===//

#include "Array.h"
#include "Symbols.h"
#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Reference/Interpreter.h"
#include "fuser/Target/Program/Translation.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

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
  return ports;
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

static Status bindGiven(mlir::func::FuncOp func, const Device &device,
                        const RandomArguments &options, Symbols &symbols) {
  llvm::StringSet<> known;
  fusion::walkSymbols(func, [&](mlir::StringAttr name) { known.insert(name); });
  for (const auto &[name, value] : options.sizes) {
    if (!known.contains(name))
      return makeError(ErrorKind::InvalidArgument, "@", func.getName().str(),
                       " has no symbol ", name);
    FUSER_CHECK(
        symbols.set(mlir::StringAttr::get(func.getContext(), name), value));
  }

  std::vector<Port> ports = describeArguments(func);
  if (options.given.size() > ports.size())
    return makeError(ErrorKind::InvalidArgument, "expected at most ",
                     ports.size(), " arguments, got ", options.given.size());
  std::vector<Entering> entering;
  for (auto [position, value] : llvm::enumerate(options.given)) {
    if (value.isNone())
      continue;
    FUSER_CHECK(ports[position].check(value, device));
    entering.push_back({value, ports[position],
                        func.getArgumentTypes()[position],
                        func.getArgAttrDict(position)});
  }
  return symbols.bind(entering);
}

static Result<Value> randomArgument(mlir::func::FuncOp func, unsigned position,
                                    const Symbols &symbols, Device &device,
                                    uint64_t seed, int64_t bound) {
  mlir::Type type = func.getArgumentTypes()[position];
  if (llvm::isa<fusion::TensorType>(type)) {
    Result<Layout> layout = symbols.getLayout(type);
    FUSER_CHECK(layout);
    Result<Dims> strides =
        symbols.evaluate(fusion::getArgumentStrides(func, position));
    FUSER_CHECK(strides);
    layout->strides = *strides;
    Result<Tensor> tensor = randomTensor(device, *layout, seed, bound);
    FUSER_CHECK(tensor);
    return *tensor;
  }
  if (auto size =
          func.getArgAttrOfType<fusion::Size>(position, fusion::sizeName)) {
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
    arguments.resize(func.getNumArguments());
    for (auto [position, argument] : llvm::enumerate(arguments)) {
      uint64_t seed = seeds();
      if (!argument.isNone())
        continue;
      Result<Value> value =
          randomArgument(func, position, symbols, device, seed, bound);
      FUSER_CHECK(value);
      argument = *value;
    }
    return arguments;
  });
}

} // namespace reference
} // namespace fuser

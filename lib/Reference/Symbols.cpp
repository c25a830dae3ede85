//===- Symbols.cpp - The values of symbols in one call --------------------===//

#include "Symbols.h"

namespace fuser::reference {

using fusion::Size;

namespace {

/// `size` must equal `value`, which messages call `source`.
struct Equation {
  Size size;
  int64_t value;
  std::string source;
};

std::vector<Equation> getEquations(llvm::ArrayRef<Entering> entering) {
  std::vector<Equation> equations;
  for (const auto &[value, port, type, attributes] : entering) {
    if (auto tensor = llvm::dyn_cast<fusion::TensorType>(type))
      for (const auto &[dim, size, actual] :
           llvm::enumerate(tensor.getShape(), value.tensor().sizes()))
        equations.push_back(
            {size, actual,
             "dimension " + std::to_string(dim) + " of " + port.name});
    else if (attributes)
      if (auto size = attributes.getAs<Size>(fusion::sizeName))
        equations.push_back({size, value.get<int64_t>(), port.name});
  }
  return equations;
}

} // namespace

Status Symbols::set(mlir::StringAttr symbol, int64_t value) {
  auto reject = [&](const auto &...expected) {
    return makeError(ErrorKind::InvalidArgument, "expected ", symbol.str(),
                     expected..., ", got ", value);
  };
  fusion::SymbolAttr declared = facts.lookup(symbol);
  if (value < declared.getMin())
    return reject(" >= ", declared.getMin());
  if (value > declared.getMax())
    return reject(" <= ", declared.getMax());
  if (value % declared.getDivisor())
    return reject(" to be a multiple of ", declared.getDivisor());
  values[symbol] = value;
  return {};
}

Status Symbols::solve(Size size, int64_t value) {
  std::optional<fusion::Solution> solution = fusion::solveForSymbol(
      size, [&](mlir::StringAttr name) { return values.contains(name); });
  if (!solution)
    return {};
  Result<int64_t> found = evaluate(fusion::floorDiv(
      (-solution->offset + value) * (solution->scale < 0 ? -1 : 1),
      std::abs(solution->scale)));
  FUSER_CHECK(found);
  return set(solution->symbol, *found);
}

Status Symbols::bind(llvm::ArrayRef<Entering> entering) {
  std::vector<Equation> equations = getEquations(entering);
  // Strides only bind what no size does. The interpreter reads any layout.
  auto solveForStride = [&]() -> Status {
    size_t before = values.size();
    for (const auto &[value, port, type, attributes] : entering)
      if (auto strides = attributes ? attributes.getAs<fusion::SizesAttr>(
                                          fusion::stridesName)
                                    : nullptr)
        for (auto [size, actual] :
             llvm::zip(strides.getValue(), value.tensor().strides()))
          if (values.size() == before)
            FUSER_CHECK(solve(size, actual));
    return {};
  };
  for (size_t before = SIZE_MAX; values.size() != before;) {
    before = values.size();
    for (const Equation &equation : equations)
      FUSER_CHECK(solve(equation.size, equation.value));
    if (values.size() == before)
      FUSER_CHECK(solveForStride());
  }

  for (const auto &[size, value, source] : equations) {
    Result<int64_t> expected = evaluate(size);
    FUSER_CHECK(expected);
    if (*expected != value)
      return makeError(ErrorKind::InvalidArgument, "expected ", source,
                       " to be ", size.getConstant() ? "" : size.str() + " = ",
                       *expected, ", got ", value);
  }
  return {};
}

Result<int64_t> Symbols::evaluate(Size size) const {
  mlir::StringAttr unbound;
  std::optional<int64_t> value = size.evaluate([&](mlir::StringAttr name) {
    if (!values.contains(name))
      unbound = name;
    return values.lookup(name);
  });
  if (unbound)
    return makeError(ErrorKind::InvalidArgument,
                     "expected a value for the symbol ", unbound.str());
  if (!value)
    return makeError(ErrorKind::InvalidArgument, "the size ", size.str(),
                     " overflows 64 bits");
  return *value;
}

Result<Dims> Symbols::evaluate(llvm::ArrayRef<Size> sizes) const {
  Dims dims;
  for (Size size : sizes) {
    Result<int64_t> value = evaluate(size);
    FUSER_CHECK(value);
    dims.push_back(*value);
  }
  return dims;
}

Result<Layout> Symbols::getLayout(mlir::Type type) const {
  auto tensor = llvm::dyn_cast<fusion::TensorType>(type);
  if (!tensor)
    return Layout{*fusion::toDType(type)};
  Result<Dims> sizes = evaluate(tensor.getShape());
  FUSER_CHECK(sizes);
  Layout layout = Layout::dense(tensor.getDType(), *sizes);
  FUSER_CHECK(layout.verify());
  return layout;
}

} // namespace fuser::reference

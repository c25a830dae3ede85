//===- Expander.cpp - Expand a kernel into elements -----------------------===//
//
// 1. Turn the placement of each result into an index in the row and column.
// 2. Pull the element at that index: ask each op which elements of its operands
//    it needs, until arguments or reductions answer.
// 3. Group the reductions and stores into sweeps.
//
// An element is wanted under conditions, which pad, concat and gather add. Its
// index is in range wherever they hold, and they mask its loads.
//
//===----------------------------------------------------------------------===//

#include "Expander.h"

#include "CommonWork.h"
#include "Sweeps.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Placement.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace fuser::fusion {
namespace {

/// Segmentation stays far below this.
constexpr size_t maxElements = 20'000;

/// Which element of a tensor is wanted, and where.
struct Position {
  Sizes index, conditions;
};

/// The element that a placed op computes at the current row and column.
struct Placed {
  Sizes index;
  /// Null if there is just one.
  const Columns *columns;
};

/// Pulls elements without recursion: `pull` returns null for one that is not
/// built yet, and what needs it is then built again after it.
class Expander {
public:
  explicit Expander(KernelGraph &graph)
      : graph(graph), tile(graph.tile), space(graph.space),
        builder(graph.kernel.getContext()) {
    for (Operation &op : graph.kernel.front())
      if (op.hasTrait<ChecksIndices>())
        checks.try_emplace(&op, checks.size());
  }

  LogicalResult run();

private:
  using Element = std::tuple<Value, SizesAttr, SizesAttr>;

  const Node *pull(Value tensor, const Position &at);
  const Node *complete(function_ref<const Node *()> build);
  const Node *build(Value value, const Position &at);
  const Node *buildElementwise(Operation *op, const Position &at);
  const Node *buildMove(IndexRuleOp op, const Position &at);
  const Node *buildGather(GatherOp op, const Position &at);
  const Node *buildReduce(ReduceOp op);
  const Node *buildScan(CumsumOp op);
  const Node *buildStore(OpOperand &result);
  std::optional<Position> lookUp(Operation *op, Value indices, size_t dim,
                                 Position at);
  Placed place(Operation *op, ArrayRef<Size> domain);
  const Columns *getColumns(Size count);

  Node &add(Node node);
  const Node *convert(const Node *node, Type type);
  const Node *constant(TypedAttr value, Type type);
  const Node *index(Size size);
  const Node *choose(ArrayRef<Size> conditions, const Node *inside,
                     const Node *outside);
  Size offset(ArrayRef<Size> index, ArrayRef<Size> strides) {
    return dot(builder.getContext(), index, strides);
  }

  KernelGraph &graph;
  PlaceAttr tile;
  IndexSpace &space;
  Builder builder;
  DenseMap<Operation *, unsigned> checks;
  DenseMap<Element, const Node *> elements;
  SmallVector<Element> missing;
  DenseMap<std::tuple<unsigned, Size, SizesAttr>, const Node *> loads;
  /// The variable of each checked index.
  DenseMap<std::tuple<Operation *, const Node *, SizesAttr>, Size> variables;
  SmallVector<Reduction> reductions;
};

} // namespace

//===----------------------------------------------------------------------===//
// Nodes
//===----------------------------------------------------------------------===//

Node &Expander::add(Node node) {
  auto useVariables = [&](Size &size) {
    size = space.expandRemainders(size);
    size.walkSymbols([&](StringAttr name) {
      Size symbol = Size::getSymbol(name.getContext(), name);
      node.onRow |= symbol == graph.row;
      for (const Columns &columns : graph.columns)
        if (symbol == columns.variable)
          node.columns = &columns;
      if (const Node *lookup = graph.lookups.lookup(symbol.getAtom()))
        node.lookups.push_back(lookup);
    });
  };
  if (node.index)
    useVariables(node.index);
  llvm::for_each(node.conditions, useVariables);
  for (const Node *input : node.getInputs()) {
    node.onRow |= input->onRow;
    node.columns = node.columns ? node.columns : input->columns;
    node.afterRows |= input->afterRows;
    node.stage = std::max(node.stage, input->stage);
  }
  node.id = graph.nodes.size();
  return graph.nodes.emplace_back(std::move(node));
}

const Node *Expander::convert(const Node *node, Type type) {
  return !node || node->type == type ? node : &add({Node::Cast, type, {node}});
}

const Node *Expander::constant(TypedAttr value, Type type) {
  return convert(
      &add({.kind = Node::Constant, .type = value.getType(), .value = value}),
      type);
}

const Node *Expander::index(Size size) {
  return &add(
      {.kind = Node::Index, .type = builder.getI64Type(), .index = size});
}

const Node *Expander::choose(ArrayRef<Size> conditions, const Node *inside,
                             const Node *outside) {
  if (conditions.empty() || !outside)
    return inside;
  const Node &holds = add({.kind = Node::Holds,
                           .type = builder.getI1Type(),
                           .conditions = Sizes(conditions)});
  return &add({Node::Select, inside->type, {&holds, inside, outside}});
}

//===----------------------------------------------------------------------===//
// Pulling
//===----------------------------------------------------------------------===//

const Node *Expander::pull(Value tensor, const Position &at) {
  // These have one value wherever they are asked for.
  bool fixed = at.index.empty() ||
               isa_and_present<ReduceOp, CumsumOp>(tensor.getDefiningOp());
  auto key = [&](ArrayRef<Size> sizes) {
    return SizesAttr::get(builder.getContext(),
                          fixed ? ArrayRef<Size>() : sizes);
  };
  Element element{tensor, key(at.index), key(at.conditions)};
  const Node *node = elements.lookup(element);
  if (!node)
    missing.push_back(element);
  return node;
}

/// Runs `root` until nothing is missing. Null if the kernel grows too large.
const Node *Expander::complete(function_ref<const Node *()> root) {
  while (elements.size() <= maxElements) {
    if (missing.empty()) {
      if (const Node *node = root())
        return node;
      continue;
    }
    Element element = missing.back();
    auto [value, index, conditions] = element;
    if (elements.contains(element))
      missing.pop_back();
    else if (const Node *node = build(value, {Sizes(index.getValue()),
                                              Sizes(conditions.getValue())}))
      elements[element] = node;
  }
  return nullptr;
}

const Node *Expander::build(Value value, const Position &at) {
  auto tensor = dyn_cast<TensorType>(value.getType());
  Type type = tensor ? tensor.getElementType() : value.getType();
  // Nothing is ever read from an empty tensor.
  if (tensor && tensor.getNumElements().is(0))
    return constant(builder.getI64IntegerAttr(0), type);

  if (auto argument = dyn_cast<BlockArgument>(value)) {
    unsigned number = argument.getArgNumber();
    if (!tensor)
      return &add({.kind = Node::Scalar, .type = type, .number = number});
    // Different views can lead to the same element.
    Size index = space.expandRemainders(
        offset(at.index, getArgumentStrides(graph.kernel, number)));
    const Node *&load = loads[{
        number, index, SizesAttr::get(builder.getContext(), at.conditions)}];
    if (!load)
      load = &add({.kind = Node::Load,
                   .type = type,
                   .number = number,
                   .index = index,
                   .conditions = at.conditions});
    return load;
  }

  return llvm::TypeSwitch<Operation *, const Node *>(value.getDefiningOp())
      .Case<ConstantOp, ScalarOp>(
          [&](auto op) { return constant(op.getValue(), type); })
      .Case([&](SizeOp op) { return index(op.getValue()); })
      .Case([&](SplatOp op) { return convert(pull(op.getInput(), {}), type); })
      .Case([&](IotaOp op) {
        return convert(index(at.index[op.getDim()]), type);
      })
      .Case([&](RandomOp op) -> const Node * {
        const Node *seed = pull(op.getSeed(), {});
        if (!seed)
          return nullptr;
        return &add(
            {.kind = Node::Random,
             .type = type,
             .operands = {seed},
             .op = op,
             .index = offset(at.index, getDenseStrides(tensor.getShape()))});
      })
      .Case([&](IndexRuleOp op) { return buildMove(op, at); })
      .Case([&](GatherOp op) { return buildGather(op, at); })
      .Case([&](ReduceOp op) { return buildReduce(op); })
      .Case([&](CumsumOp op) { return buildScan(op); })
      .Default([&](Operation *op) { return buildElementwise(op, at); });
}

const Node *Expander::buildElementwise(Operation *op, const Position &at) {
  Node node{.kind = isa<SelectOp>(op) ? Node::Select : Node::Apply,
            .type = getTensorType(op->getResult(0)).getElementType(),
            .op = op};
  for (Value operand : op->getOperands())
    node.operands.push_back(pull(operand, at));
  if (llvm::is_contained(node.operands, nullptr))
    return nullptr;
  if (isa<CastOp, CopyOp>(op))
    return convert(node.operands.front(), node.type);
  if (auto check = dyn_cast<CheckIndexOp>(op)) {
    node.kind = Node::Check;
    node.number = checks.lookup(op);
    node.index = check.getBound();
    node.conditions = at.conditions;
  }
  return &add(std::move(node));
}

const Node *Expander::buildMove(IndexRuleOp op, const Position &at) {
  // Inputs that are asked for the same element compute their common part once.
  auto concat = dyn_cast<ConcatOp>(*op);
  Sizes common;
  if (concat && at.conditions.empty() && haveCommonWork(concat)) {
    common = at.index;
    Size &digit = common[concat.getDim()];
    digit = space.simplify(
        mod(digit, getShape(op->getOperand(0))[concat.getDim()]));
  }

  SmallVector<std::pair<Sizes, const Node *>> parts;
  for (OpOperand &operand : op->getOpOperands()) {
    auto [index, conditions] =
        op.getOperandIndex(operand.getOperandNumber(), at.index);
    if (llvm::any_of(conditions, [&](Size condition) {
          return space.isNonNegative(condition) == false;
        }))
      continue;
    llvm::erase_if(conditions, [&](Size condition) {
      return space.isNonNegative(condition) == true ||
             llvm::is_contained(at.conditions, condition);
    });
    Position inside{{}, at.conditions};
    for (Size digit : index)
      inside.index.push_back(space.simplify(digit));
    llvm::append_range(inside.conditions, conditions);
    if (!common.empty() && !conditions.empty())
      inside = {common, {}};
    parts.emplace_back(conditions, pull(operand.get(), inside));
  }
  if (llvm::is_contained(llvm::make_second_range(parts), nullptr))
    return nullptr;

  Type type = getTensorType(op->getResult(0)).getElementType();
  const Node *result = nullptr;
  if (auto pad = dyn_cast<PadOp>(*op))
    result = constant(pad.getValue(), type);
  else if (parts.empty())
    result = constant(builder.getI64IntegerAttr(0), type);
  for (auto &[conditions, part] : llvm::reverse(parts))
    result = choose(conditions, part, result);
  return result;
}

/// Moves `at` along `dim` of the op's first operand, to where `indices` point.
/// The last condition of the new position is that this is in range.
std::optional<Position> Expander::lookUp(Operation *op, Value indices,
                                         size_t dim, Position at) {
  Position where = at;
  if (getShape(indices).size() != at.index.size())
    where.index = {at.index[dim]};
  const Node *raw = pull(indices, where);
  if (!raw)
    return std::nullopt;

  Size extent = getShape(op->getOperand(0))[dim];
  Size &variable =
      variables[{op, raw, SizesAttr::get(op->getContext(), at.conditions)}];
  if (!variable) {
    variable = space.addVariable("lookup", extent);
    const Node &check = add({.kind = Node::Check,
                             .type = raw->type,
                             .operands = {raw},
                             .number = checks.lookup(op),
                             .index = extent,
                             .conditions = at.conditions});
    graph.lookups[variable.getAtom()] = &check;
  }
  at.index[dim] = variable;
  at.conditions.push_back(variable);
  return at;
}

const Node *Expander::buildGather(GatherOp op, const Position &at) {
  std::optional<Position> source = lookUp(op, op.getIndices(), op.getDim(), at);
  const Node *element = source ? pull(op.getInput(), *source) : nullptr;
  if (!element)
    return nullptr;
  return choose(source->conditions.back(), element,
                constant(builder.getI64IntegerAttr(0), element->type));
}

//===----------------------------------------------------------------------===//
// Placed ops
//===----------------------------------------------------------------------===//

const Columns *Expander::getColumns(Size count) {
  for (const Columns &columns : graph.columns)
    if (columns.count == count)
      return &columns;
  return &graph.columns.emplace_back(
      Columns{space.addVariable("column", count), count});
}

Placed Expander::place(Operation *op, ArrayRef<Size> domain) {
  auto placement = op->getAttrOfType<PlaceAttr>(placeName);
  auto walk = [&](Size variable, ArrayRef<FactorAttr> factors) {
    Sizes extents, strides;
    for (FactorAttr factor : factors) {
      extents.push_back(factor.getExtent());
      strides.push_back(factor.getStride());
    }
    return offset(delinearize(variable, extents), strides);
  };
  Placed placed{{}, nullptr};
  Size row = graph.row;
  if (tile) {
    placed.columns = getColumns(tile.getNumColumns());
    row = walk(row, tile.getRows()) +
          walk(placed.columns->variable, tile.getColumns());
  }
  Size linear = walk(row, placement.getRows());
  if (tile)
    linear = space.simplify(linear);
  if (Size count = placement.getNumColumns(); !count.is(1)) {
    placed.columns = getColumns(count);
    linear = linear + walk(placed.columns->variable, placement.getColumns());
  }
  for (Size digit : delinearize(linear, domain))
    placed.index.push_back(space.simplify(digit));
  return placed;
}

/// The float that the node widens, or the node itself.
static const Node *skipWidening(const Node *node) {
  while (node->kind == Node::Cast && isa<FloatType>(node->operands[0]->type) &&
         getByteWidth(node->operands[0]->type) < getByteWidth(node->type))
    node = node->operands[0];
  return node;
}

/// The `x` of an `exp(x - max(x))` in the type that `x` accumulates in, or
/// null.
static const Node *matchShiftedExp(const Node *term) {
  if (term->kind != Node::Apply || !isa<ExpOp>(term->op) ||
      !isa_and_present<SubOp>(term->operands[0]->op))
    return nullptr;
  const Node *x = skipWidening(term->operands[0]->operands[0]);
  const Node *peak = skipWidening(term->operands[0]->operands[1]);
  auto reduce = dyn_cast_or_null<ReduceOp>(peak->op);
  bool matches = x->columns && peak->kind == Node::Reduce && reduce &&
                 reduce.getKind() == ReduceKind::Max &&
                 skipWidening(peak->operands[0]) == x &&
                 (term->type.isF32() || x->type.isF64());
  return matches ? x : nullptr;
}

const Node *Expander::buildReduce(ReduceOp op) {
  ArrayRef<Size> domain = getShape(op.getInput());
  auto [position, columns] = place(op, domain);
  const Node *input = pull(op.getInput(), {position});
  if (!input)
    return nullptr;

  Node node{Node::Reduce, op.getType().getElementType(), {input}, op};
  if (findsPosition(op.getKind())) {
    Sizes digits, extents;
    for (int64_t dim : op.getDims()) {
      digits.push_back(position[dim]);
      extents.push_back(domain[dim]);
    }
    node.operands.push_back(index(offset(digits, getDenseStrides(extents))));
  }
  if (int64_t size = getGroupSize(op)) {
    node.kind = Node::Group;
    node.number = size;
    node.onRow = true;
    node.columns = columns;
    return &add(std::move(node));
  }
  if (const Node *x = matchShiftedExp(input);
      x && graph.isOnline && op.getKind() == ReduceKind::Sum && !isTotal(op))
    node = {Node::Reduce, node.type, {x}, input->op};
  Node &reduce = add(std::move(node));
  if (!columns)
    columns = getColumns(Size::get(op.getContext(), 1));
  reduce.afterRows = isTotal(op);
  reduce.kind = reduce.afterRows ? Node::Total : Node::Reduce;
  reduce.onRow = !reduce.afterRows;
  reduce.columns = reduce.afterRows ? columns : nullptr;
  ++reduce.stage;
  reductions.push_back({&reduce, columns});
  return &reduce;
}

const Node *Expander::buildScan(CumsumOp op) {
  auto [position, columns] = place(op, op.getType().getShape());
  const Node *input = pull(op.getInput(), {position});
  if (!input || !columns)
    return input;
  return &add({.kind = Node::Scan,
               .type = input->type,
               .operands = {input},
               .onRow = true,
               .columns = columns});
}

const Node *Expander::buildStore(OpOperand &result) {
  Operation *op = result.get().getDefiningOp();
  auto scatter = dyn_cast<ScatterOp>(op);
  Value source = scatter ? scatter.getUpdates() : result.get();
  auto reduce = dyn_cast<ReduceOp>(op);
  auto [position, columns] =
      place(op, getShape(reduce ? reduce.getInput() : source));
  int64_t group = getGroupSize(op);
  if (reduce) {
    for (int64_t dim : llvm::reverse(reduce.getDims()))
      position.erase(position.begin() + dim);
    columns = group ? columns : nullptr;
  }

  std::optional<Position> target = Position{position};
  const Node *element = pull(source, *target);
  if (scatter)
    target = lookUp(op, scatter.getIndices(), scatter.getDim(), *target);
  if (!element || !target)
    return nullptr;
  if (element->afterRows)
    columns = element->columns;
  // The first column of each group stores for all.
  if (group)
    target->conditions.push_back(-mod(columns->variable, group));
  unsigned number = result.getOperandNumber();
  return &add(
      {.kind = Node::Store,
       .type = element->type,
       .operands = {element},
       .op = scatter,
       .number = graph.kernel.getNumArguments() + number,
       .index = offset(target->index, getResultStrides(graph.kernel, number)),
       .conditions = target->conditions,
       .onRow = !element->afterRows,
       .columns = columns});
}

//===----------------------------------------------------------------------===//
// The whole kernel
//===----------------------------------------------------------------------===//

LogicalResult Expander::run() {
  Operation *results = graph.kernel.front().getTerminator();
  // What follows a total has no rows, but then the kernel has a reduction.
  auto reduces = graph.kernel.getOps<ReduceOp>();
  graph.numRows =
      (tile ? tile
            : getPlacement(reduces.empty()
                               ? results->getOperand(0).getDefiningOp()
                               : *reduces.begin()))
          .getNumRows();
  graph.row = space.addVariable("row", graph.numRows);

  Nodes stores;
  for (OpOperand &result : results->getOpOperands()) {
    stores.push_back(complete([&] { return buildStore(result); }));
    if (!stores.back())
      return graph.kernel.emitError("expected a kernel that computes at most ")
             << maxElements << " values for each element of its results";
  }
  auto overflows = [](Size size) { return size && size.isOverflow(); };
  for (const Node &node : graph.nodes)
    if (overflows(node.index) || llvm::any_of(node.conditions, overflows))
      return graph.kernel.emitError(
          "an index of this kernel overflows 64 bits or has too many terms");
  findSweeps(graph, reductions, stores);
  return success();
}

LogicalResult expandElements(KernelGraph &graph) {
  return Expander(graph).run();
}

} // namespace fuser::fusion

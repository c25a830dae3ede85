//===- Evaluator.cpp - The values of nodes in a thread's tile -------------===//

#include "Evaluator.h"

#include "Arithmetic.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace fuser::fusion {

Evaluator::Cell Evaluator::makeCell(Slot slot, Reg column) {
  auto variables = [=, this](Atom variable) {
    if (const Node *lookup = graph.lookups.lookup(variable))
      return get(*lookup, slot);
    return variable == graph.row.getAtom() ? rows[slot.row].value : column;
  };
  return {Indices(builder, graph.space, lanes, variables)};
}

void Evaluator::setRows(ArrayRef<Coordinate> positions) {
  rows.assign(positions);
  cells.clear();
  for (int64_t row : llvm::seq(std::ssize(rows))) {
    Cell &cell = cells[nullptr].emplace_back(makeCell({row}, {}));
    if (rows[row].mayOverrun)
      cell.rowMask = cell.indices.getMask(graph.numRows - 1 - graph.row);
  }
  if (Size phase = lanes.getPhase())
    shift =
        getIndices(nullptr, {}).getFirstLane(phase) & (lanes.getWidth() - 1);
}

void Evaluator::setColumns(const Columns &columns,
                           ArrayRef<Coordinate> positions) {
  std::vector<Cell> step;
  for (int64_t column : llvm::seq(std::ssize(positions))) {
    Reg mask, first = positions[column].value;
    if (shift)
      first = first - shift;
    for (int64_t row : llvm::seq(std::ssize(rows))) {
      Cell &cell = step.emplace_back(makeCell({row, column}, first));
      if (!mask && positions[column].mayOverrun)
        mask = shift
                   ? cell.indices.getAllLanes(columns.variable)
                         .below(builder.getSize(columns.count))
                   : cell.indices.getMask(columns.count - 1 - columns.variable);
      cell.rowMask = cells[nullptr][row].rowMask;
      cell.columnMask = mask;
    }
  }
  cells[&columns] = std::move(step);
}

Reg Evaluator::getColumnMask(const Columns &columns, Slot slot) {
  return cells[&columns][slot.column * rows.size()].columnMask;
}

Evaluator::Cell &Evaluator::getCell(const Columns *columns, Slot slot) {
  return cells[columns][(columns ? slot.column * rows.size() : 0) + slot.row];
}

Reg Evaluator::get(const Node &node, Slot slot) {
  return getCell(node, slot).values.lookup(&node);
}

void Evaluator::set(const Node &node, Slot slot, Reg value) {
  getCell(node, slot).values[&node] = value;
}

void Evaluator::evaluate(const Node &node, Slot slot) {
  if (!get(node, slot))
    set(node, slot, compute(node, slot));
}

Reg Evaluator::getMask(const Node &node, Slot slot) {
  Cell &cell = getCell(node, slot);
  Reg inside = both(node.onRow ? cell.rowMask : Reg(), cell.columnMask);
  return both(inside, cell.indices.getMask(node.conditions));
}

Access Evaluator::getAccess(const Node &node, Slot slot, bool asRun) {
  Indices &indices = getCell(node, slot).indices;
  asRun = asRun && lanes.isRun(node.index, 1);
  return {node.type,
          builder.getPointer(node.number),
          asRun ? indices.getFirstLane(node.index)
                : indices.getAllLanes(node.index),
          asRun ? lanes.getWidth() : 1,
          getMask(node, slot),
          !asRun || lanes.isVectorAccess(node)};
}

Reg Evaluator::compute(const Node &node, Slot slot) {
  Indices &indices = getCell(node, slot).indices;
  Regs operands = llvm::map_to_vector<4>(
      node.operands, [&](const Node *operand) { return get(*operand, slot); });
  switch (node.kind) {
  case Node::Constant:
    return Reg::constant(builder, node.value);
  case Node::Scalar:
    return builder.getScalar(node.number, node.type);
  case Node::Index:
    return indices.getAllLanes(node.index).resize(node.type);
  case Node::Holds:
    return indices.getMask(node.conditions);
  case Node::Load:
    return getAccess(node, slot, /*asRun=*/true).load();
  case Node::Cast:
    return emitCast(operands[0], node.operands[0]->type, node.type);
  case Node::Select:
    return operands[1].where(operands[0], operands[2]);
  case Node::Check:
    return check(node, slot);
  case Node::Random:
    if (lanes.isRun(node.index, randomBlockSize))
      return emitRandom(cast<RandomOp>(node.op), operands[0],
                        indices.getFirstLane(node.index), lanes.getWidth());
    return emitRandom(cast<RandomOp>(node.op), operands[0],
                      indices.getAllLanes(node.index), 1);
  default:
    break;
  }
  if (auto math = dyn_cast<MathOp>(node.op))
    return emitMath(math.getFunction(), node.type, operands, math.isApprox());
  Type type = node.operands[0]->type;
  return widen(operands[0], type)
      .compare(cast<CompareOp>(node.op).getPredicate(),
               widen(operands[1], type), isUnsigned(type));
}

Reg Evaluator::check(const Node &node, Slot slot) {
  Reg index = get(*node.operands[0], slot);
  Type wide = builder.getI64Type();
  Reg bound = builder.getSize(node.index).resize(wide);
  Reg valid = index.resize(wide).below(bound);
  when(anyLane(both(getMask(node, slot), ~valid)), [&] {
    Value status = builder.getParameter(statusName, builder.getUnitAttr(),
                                        builder.getPointerType());
    Value code =
        builder.getParameter(checkName, builder.getI64IntegerAttr(node.number),
                             builder.getI32Type());
    LLVM::StoreOp::create(builder, code, status);
  });
  return index.where(valid, -1);
}

void Evaluator::store(const Node &node, Slot slot, Reg mask) {
  auto scatter = cast_or_null<ScatterOp>(node.op);
  bool atomic = scatter && scatter.isAtomic();
  Access access = getAccess(node, slot, /*asRun=*/!atomic);
  access.mask = both(access.mask, mask);
  // Each lane stores for itself, even where several have the same offset.
  if (access.run == 1 && (node.columns || lanes.getAxis() == Axis::Rows))
    access.offset = access.offset.spread(lanes.getWidth());

  Reg value = get(*node.operands[0], slot);
  if (atomic)
    return access.addAtomically(value);
  if (scatter && scatter.getKind() == ScatterKind::Add)
    value = emitMath(MathFunction::Add, node.type, {access.load(), value});
  access.store(value);
}

} // namespace fuser::fusion

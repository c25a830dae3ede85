//===- Evaluator.cpp - The values of nodes in a thread's tile -------------===//

#include "Evaluator.h"

#include "Arithmetic.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Accesses.h"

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

/// Which lanes from `first` on are in `[0, count)`.
Reg Evaluator::getInside(Reg first, Size variable, Size count) {
  Reg end = builder.getSize(count);
  if (!lanes.getPhase() && lanes.endsEvenly(variable, count))
    return first.below(end);
  // As bits of one word, the lanes are cheap to keep and to test together.
  auto lanesBelow = [&](Reg limit) {
    Reg number = (limit - first)
                     .apply<arith::MaxSIOp>(0)
                     .apply<arith::MinSIOp>(lanes.getWidth())
                     .resize(builder.getI32Type());
    return ~(number.like(-1) << number);
  };
  Reg bits = lanesBelow(end);
  if (lanes.getPhase())
    bits = bits & ~lanesBelow(end.like(0));
  Regs inside;
  for (int64_t lane : llvm::seq(lanes.getWidth()))
    inside.push_back((bits & (1 << lane)).ne(0));
  return Reg::join(inside);
}

void Evaluator::setRows(ArrayRef<Coordinate> positions,
                        ArrayRef<Coordinate> alike) {
  shifts.clear();
  if (Size phase = lanes.getPhase()) {
    rows.assign(alike.empty() ? positions : alike);
    for (int64_t row : llvm::seq(std::ssize(rows)))
      shifts.push_back(makeCell({row}, {}).indices.getFirstLane(phase) &
                       (lanes.getWidth() - 1));
  }
  rows.assign(positions);
  cells.clear();
  for (auto [number, row] : llvm::enumerate(rows)) {
    Cell &cell = cells[nullptr].emplace_back(
        makeCell({static_cast<int64_t>(number)}, {}));
    if (!row.mayOverrun)
      continue;
    cell.rowMask = lanes.getAxis() == Axis::Rows
                       ? getInside(row.value, graph.row, graph.numRows)
                       : row.value.below(builder.getSize(graph.numRows));
  }
}

void Evaluator::setColumns(const Columns &columns,
                           ArrayRef<Coordinate> positions) {
  std::vector<Cell> step;
  for (int64_t column : llvm::seq(std::ssize(positions))) {
    auto [position, mayOverrun] = positions[column];
    for (int64_t row : llvm::seq(std::ssize(rows))) {
      Reg first = shifts.empty() ? position : position - shifts[row];
      Cell &cell = step.emplace_back(makeCell({row, column}, first));
      cell.rowMask = cells[nullptr][row].rowMask;
      if (mayOverrun)
        cell.columnMask = getInside(first, columns.variable, columns.count);
    }
  }
  cells[&columns] = std::move(step);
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

void Evaluator::issue(const Node &load, Slot slot) {
  Cell &cell = getCell(load, slot);
  if (get(load, slot) || cell.windows.contains(&load))
    return;
  Access access = getAccess(load, slot, /*asRun=*/true);
  Size shift = lanes.getMisalignment(load);
  bool hasLaneMask = access.run > 1 && access.isAligned && access.mask &&
                     access.mask.getWidth() > 1 && lanes.fillsWords(load);
  if (shift || hasLaneMask)
    cell.windows.try_emplace(&load, builder, access,
                             shift ? cell.indices.getFirstLane(shift) : Reg(),
                             getSpan(graph, load.number));
  else
    set(load, slot, access.load());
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
  Regs operands =
      llvm::map_to_vector<4>(node.operands, [&](const Node *operand) {
        evaluate(*operand, slot);
        return get(*operand, slot);
      });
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
    issue(node, slot);
    if (Reg value = get(node, slot))
      return value;
    return getCell(node, slot).windows.at(&node).getLanes();
  case Node::Cast:
    if (isa<Float8E4M3FNType, Float8E5M2Type>(node.type) &&
        builder.computeCapability >= 89 && operands[0].getWidth() > 1)
      return emitFp8Cast(operands[0], node.operands[0]->type, node.type);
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

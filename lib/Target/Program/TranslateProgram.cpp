//===- TranslateProgram.cpp - A host function as plain data ---------------===//
//
// One walk gives each value a slot and each op with an effect a step:
//
// 1. The arguments start the first phase, and bind what symbols they can.
// 2. A call whose results bind more symbols starts another phase.
// 3. A requirement joins the phase that binds the last of its symbols.
//
// A buffer keeps its slot through evictions, which mark it as one that a budget
// may take away. The planner finds their gaps again, in whatever order it runs.
//
//===----------------------------------------------------------------------===//

#include "SizeLowering.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/HostIR/IR/HostIROps.h"
#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"
#include "fuser/Support/Location.h"
#include "fuser/Target/Program/Translation.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace fuser {
namespace {

using fusion::Size;
using namespace hostir;

/// A size that the runtime can read from a value that enters a phase.
struct Reading {
  Size size;
  size_t port;
  Symbol::Source source;
  size_t axis = 0;
};

void appendReadings(Type type, size_t port, Symbol::Source source,
                    SmallVectorImpl<Reading> &readings) {
  auto buffer = dyn_cast<BufferType>(type);
  if (!buffer)
    return;
  for (auto [axis, size] :
       llvm::enumerate(source == Symbol::Source::Size ? buffer.getShape()
                                                      : buffer.getStrides()))
    readings.push_back({size, port, source, axis});
}

int64_t getBits(TypedAttr number) {
  auto real = dyn_cast<FloatAttr>(number);
  APInt bits = real ? real.getValue().bitcastToAPInt()
                    : cast<IntegerAttr>(number).getValue();
  return static_cast<int64_t>(bits.getZExtValue());
}

/// The kinds of ops in a segment that compute, or else that it only copies.
std::string listOps(Operation *segment) {
  using namespace fusion;
  llvm::SmallSetVector<StringRef, 8> names;
  segment->walk([&](Operation *op) {
    if (auto reduce = dyn_cast<ReduceOp>(op))
      names.insert(stringifyEnum(reduce.getKind()));
    else if (isa<FusionDialect>(op->getDialect()) && !op->hasTrait<View>() &&
             !isa<ConstantOp, CopyOp, fusion::ScalarOp, SizeOp, SplatOp>(op))
      names.insert(op->getName().stripDialect());
  });
  return names.empty() ? "copy" : llvm::join(names, ", ");
}

class Translator {
public:
  explicit Translator(func::FuncOp host) : host(host), facts(host) {}

  Result<Program> run() && {
    program.name = host.getName();
    addArguments();
    for (RequireOp require : host.getOps<RequireOp>())
      place(require);
    for (Operation &op : host.front())
      if (!translate(&op))
        return makeError(ErrorKind::InvalidProgram,
                         getMessagePrefix(op.getLoc()), "the host cannot run ",
                         op.getName().getStringRef().str());
    // What still waits has a symbol that nothing binds, which this reports.
    for (auto &[symbol, requirements] : waiting)
      for (RequireOp require : requirements)
        sizes.lower(require.getRange());
    FUSER_CHECK(sizes.status());
    return std::move(program);
  }

private:
  void addArguments() {
    // Sizes come first, since the stride of an axis of size 1 may be anything.
    SmallVector<Reading> readings;
    for (auto [port, type] : llvm::enumerate(host.getArgumentTypes())) {
      appendReadings(type, port, Symbol::Source::Size, readings);
      if (auto size = host.getArgAttrOfType<Size>(port, fusion::sizeName))
        readings.push_back({size, port, Symbol::Source::Integer});
    }
    Phase &phase = program.phases.emplace_back();
    bind(readings, phase.symbols);
    for (auto [port, type] : llvm::enumerate(host.getArgumentTypes()))
      appendReadings(type, port, Symbol::Source::Stride, readings);
    // Likewise, `4*s` may be the stride of such an axis outside the one of `s`.
    auto isBare = [](const Reading &reading) { return reading.size.getAtom(); };
    bind(llvm::filter_to_vector(readings, isBare), phase.symbols);
    bind(readings, phase.symbols);

    for (unsigned port : llvm::seq(host.getNumArguments())) {
      program.arguments.push_back(makeArgumentPort(host, port));
      Slot &slot = define(host.getArgument(port));
      if (auto size = host.getArgAttrOfType<Size>(port, fusion::sizeName))
        slot.bits = sizes.lower(size);
    }
    for (auto [argument, first] : fusion::getOverlapGroups(host))
      program.arguments[cast<BlockArgument>(argument).getArgNumber()].overlaps =
          cast<BlockArgument>(first).getArgNumber();
    for (const Lifetime &life : findLifetimes(host))
      if (auto argument = dyn_cast<BlockArgument>(life.buffer))
        program.arguments[argument.getArgNumber()].written = life.findWrite();
  }

  /// Binds all that the readings determine, in whatever order that takes.
  void bind(ArrayRef<Reading> readings, std::vector<Symbol> &symbols) {
    auto isBound = [&](StringAttr name) { return sizes.isBound(name); };
    for (size_t before = SIZE_MAX; symbols.size() != before;) {
      before = symbols.size();
      for (const auto &[size, port, source, axis] : readings) {
        auto solution = fusion::solveForSymbol(size, isBound);
        if (!solution)
          continue;
        fusion::SymbolAttr range = facts.lookup(solution->symbol);
        symbols.push_back({solution->symbol.str(), port, source, axis,
                           sizes.lower(solution->scale),
                           sizes.lower(solution->offset), range.getMin(),
                           range.getMax(), range.getDivisor()});
        sizes.bind(solution->symbol, symbolCount++);
      }
    }
  }

  /// Adds a requirement to the current phase, or lets it wait for a symbol.
  void place(RequireOp require) {
    StringAttr missing;
    require.getRange().getSize().walkSymbols([&](StringAttr name) {
      if (!sizes.isBound(name))
        missing = name;
    });
    if (missing)
      waiting[missing].push_back(require);
    else
      program.phases.back().requirements.push_back(
          {sizes.lower(require.getRange()),
           getMessagePrefix(require.getLoc()) + require.getMessage().str()});
  }

  Slot &define(mlir::Value value) {
    Slot slot;
    slot.root = slots[value] = program.slots.size();
    Type element = value.getType();
    if (auto buffer = dyn_cast<BufferType>(element)) {
      element = buffer.getElementType();
      slot.isBuffer = true;
      slot.sizes = sizes.lower(buffer.getShape());
      slot.strides = sizes.lower(buffer.getStrides());
    }
    slot.dtype = fusion::toDType(element).value_or(DType::F64);
    return program.slots.emplace_back(std::move(slot));
  }

  std::vector<SlotId> lookUp(ValueRange values) const {
    std::vector<SlotId> ids;
    for (mlir::Value value : values)
      ids.push_back(slots.at(value));
    return ids;
  }

  void addStep(decltype(Step::action) action, Operation *op, ValueRange reads,
               ValueRange writes) {
    auto recipe = dyn_cast<RecipeOp>(op->getParentOp());
    auto call = dyn_cast<CallOp>(op);
    Step &step = program.phases.back().steps.emplace_back(Step{
        std::move(action), lookUp(reads), lookUp(writes),
        recipe || (call && call.getRepeatable()), recipe && recipe.getSpare()});
    if (step.isTask())
      step.location = describeLocation(op->getLoc());
  }

  bool translate(Operation *op) {
    return TypeSwitch<Operation *, bool>(op)
        .Case<AllocOp, DeallocOp, ViewOp, LaunchOp, MatmulOp, CallOp, SuspendOp,
              ItemOp, EvictOp, RestoreOp, ReleaseOp, RecipeOp, fusion::SizeOp,
              fusion::ScalarOp, func::ReturnOp>([&](auto known) {
          add(known);
          return true;
        })
        .Default(llvm::IsaPred<RequireOp>);
  }

  void add(AllocOp op) {
    define(op);
    addStep(Step::Alloc{}, op, {}, op->getResults());
  }

  void add(DeallocOp op) {
    addStep(Step::Dealloc{}, op, {}, op->getOperands());
  }

  void add(ViewOp op) {
    Slot &view = define(op);
    const Slot &source = program.slots[slots.at(op.getSource())];
    SizeId offset = sizes.lower(op.getOffset());
    view.root = source.root;
    view.offset = source.offset ? program.sizes.add(SizeTable::Op::Add,
                                                    *source.offset, offset)
                                : offset;
  }

  void add(LaunchOp op) {
    auto [segment, isNew] =
        segments.try_emplace(op.getSegmentAttr(), segments.size());
    if (isNew) {
      program.segments.emplace_back(op.getSegment());
      program.segmentOps.push_back(
          listOps(tables.lookupNearestSymbolFrom(op, op.getSegmentAttr())));
    }
    Step::Launch launch{segment->second, sizes.lower(op.getSymbols())};
    if (ArrayAttr checks = op.getChecksAttr())
      for (StringRef check : checks.getAsValueRange<StringAttr>())
        launch.checks.emplace_back(check);
    if (auto loc = dyn_cast<FusedLocWith<ArrayAttr>>(op.getLoc()))
      for (Attribute cut : loc.getMetadata())
        if (auto reason = dyn_cast<StringAttr>(cut))
          launch.cuts.push_back(reason.str());
    addStep(std::move(launch), op, op.getInputs(), op.getOutputs());
  }

  void add(MatmulOp op) {
    addStep(Step::Matmul{op.getApprox()}, op, op->getOperands().drop_back(),
            op->getOperands().take_back());
  }

  void add(CallOp op) {
    auto lower = [&](Size size) {
      return size ? std::optional(sizes.lower(size)) : std::nullopt;
    };
    addCall({.callee = op.getCallee().str(),
             .flops = lower(op.getFlopsAttr()),
             .workspace = lower(op.getWorkspaceAttr())},
            op);
  }

  void add(SuspendOp op) { addCall({.suspends = true}, op); }

  void addCall(Step::Call call, Operation *op) {
    SmallVector<Reading> readings;
    for (auto [port, type] : llvm::enumerate(op->getResultTypes()))
      appendReadings(type, port, Symbol::Source::Size, readings);
    call.results = makeResultPorts(op);
    std::vector<Symbol> symbols;
    bind(readings, symbols);
    call.bindsSymbols = !symbols.empty();
    for (mlir::Value result : op->getResults())
      define(result);
    addStep(std::move(call), op, op->getOperands(), op->getResults());
    if (symbols.empty())
      return;

    program.phases.push_back({symbols});
    for (const Symbol &symbol : symbols) {
      auto name = StringAttr::get(op->getContext(), symbol.name);
      for (RequireOp require : std::exchange(waiting[name], {}))
        place(require);
    }
  }

  void add(EvictOp op) {
    SlotId slot = slots.at(op.getBuffer());
    program.slots[slot].isEvictable = true;
    slots[op] = slot;
  }

  void add(RestoreOp op) { slots.insert({op, slots.lookup(op.getTicket())}); }
  void add(ReleaseOp op) {
    addStep(Step::Dealloc{}, op, {}, op->getOperands());
  }
  void add(RecipeOp op) { translate(op.getStep()); }

  void add(ItemOp op) {
    define(op);
    addStep(Step::Item{}, op, op->getOperands(), op->getResults());
  }

  void add(fusion::SizeOp op) { define(op).bits = sizes.lower(op.getValue()); }

  void add(fusion::ScalarOp op) {
    define(op).bits = sizes.lower(getBits(op.getValue()));
  }

  void add(func::ReturnOp op) { program.results = lookUp(op.getOperands()); }

  func::FuncOp host;
  fusion::SizeFacts facts;
  Program program;
  SizeLowering sizes{program.sizes};
  int64_t symbolCount = 0;
  DenseMap<mlir::Value, SlotId> slots;
  DenseMap<Attribute, size_t> segments;
  SymbolTableCollection tables;
  /// Requirements, each under one of its unbound symbols.
  llvm::MapVector<StringAttr, SmallVector<RequireOp>> waiting;
};

} // namespace

Result<Program> translateToProgram(func::FuncOp host) {
  return Translator(host).run();
}

} // namespace fuser

//===- Verify.cpp - Check the references in decoded data ------------------===//

#include "Verify.h"

#include <algorithm>

namespace fuser {
namespace {

using std::ranges::all_of;
using Role = KernelParameter::Kind;

bool isConsistent(const SizeTable &table) {
  int64_t position = 0;
  return all_of(table.nodes, [&](const SizeTable::Node &node) {
    int64_t end = position++;
    if (node.op == SizeTable::Op::Constant || node.op == SizeTable::Op::Symbol)
      return node.op == SizeTable::Op::Constant || node.lhs >= 0;
    return node.op <= SizeTable::Op::Max && std::min(node.lhs, node.rhs) >= 0 &&
           std::max(node.lhs, node.rhs) < end;
  });
}

/// How many of the sizes have values once that many symbols do.
size_t countKnown(const SizeTable &table, size_t symbols, size_t from = 0) {
  return std::find_if(table.nodes.begin() + static_cast<ptrdiff_t>(from),
                      table.nodes.end(),
                      [&](const SizeTable::Node &node) {
                        return node.op == SizeTable::Op::Symbol &&
                               std::cmp_greater_equal(node.lhs, symbols);
                      }) -
         table.nodes.begin();
}

/// Walks a program as a call would, and knows which sizes have values.
class ProgramChecker {
public:
  explicit ProgramChecker(const SavedProgram &saved)
      : saved(saved), program(saved.program) {}

  bool run() {
    if (!isConsistent(program.sizes) || program.phases.empty() ||
        program.arguments.size() > program.slots.size())
      return false;
    std::span<const Port> ports = program.arguments;
    std::vector<SlotId> entering(ports.size());
    std::ranges::generate(entering,
                          [next = SlotId{}]() mutable { return next++; });
    for (const Phase &phase : program.phases) {
      if (!enter(phase, ports, entering))
        return false;
      bool isLast = &phase == &program.phases.back();
      for (const Step &step : phase.steps) {
        const auto *call = std::get_if<Step::Call>(&step.action);
        bool ends = !isLast && &step == &phase.steps.back();
        if (ends != (call && call->bindsSymbols) || !exist(step.reads) ||
            (call && !(isKnown(call->flops) && isKnown(call->workspace))))
          return false;
        if (ends)
          std::tie(ports, entering) = std::tie(call->results, step.writes);
        else if (!exist(step.writes) ||
                 !std::visit(
                     [&](const auto &action) { return fits(action, step); },
                     step.action))
          return false;
      }
      if (!isLast && phase.steps.empty())
        return false;
    }
    return exist(program.results);
  }

private:
  bool isKnown(SizeId size) const { return size < known; }
  bool isKnown(std::optional<SizeId> size) const {
    return !size || isKnown(*size);
  }
  bool areKnown(const std::vector<SizeId> &sizes) const {
    return all_of(sizes, [&](SizeId size) { return isKnown(size); });
  }

  bool exists(SlotId id) const {
    if (id >= program.slots.size())
      return false;
    const Slot &slot = program.slots[id];
    return slot.dtype <= DType::F64 &&
           slot.sizes.size() == slot.strides.size() &&
           (slot.isBuffer ? !slot.bits
                          : slot.sizes.empty() && slot.root == id) &&
           areKnown(slot.sizes) && areKnown(slot.strides) &&
           isKnown(slot.offset) && isKnown(slot.bits) &&
           (slot.root == id ||
            (slot.root < id && program.slots[slot.root].root == slot.root &&
             program.slots[slot.root].isBuffer && exists(slot.root)));
  }
  bool exist(const std::vector<SlotId> &slots) const {
    return all_of(slots, [&](SlotId slot) { return exists(slot); });
  }
  bool areBuffers(const std::vector<SlotId> &slots, size_t minRank = 0) const {
    return all_of(slots, [&](SlotId id) {
      return program.slots[id].isBuffer &&
             program.slots[id].sizes.size() >= minRank;
    });
  }

  /// The slots must exist.
  bool match(std::span<const Port> ports,
             const std::vector<SlotId> &slots) const {
    return std::ranges::equal(ports, slots, [&](const Port &port, SlotId id) {
      const Slot &slot = program.slots[id];
      return slot.root == id && port.dtype == slot.dtype &&
             port.rank == (slot.isBuffer ? std::optional(slot.sizes.size())
                                         : std::nullopt) &&
             (!slot.bits || port.dtype == DType::I64);
    });
  }

  bool enter(const Phase &phase, std::span<const Port> ports,
             const std::vector<SlotId> &slots) {
    known = countKnown(program.sizes, symbols, known);
    for (const Symbol &symbol : phase.symbols) {
      if (symbol.port >= ports.size() || symbol.divisor < 1 ||
          symbol.min > symbol.max || !areKnown({symbol.scale, symbol.addend}))
        return false;
      const Port &port = ports[symbol.port];
      if (symbol.source == Symbol::Source::Integer
              ? port.rank || port.dtype != DType::I64
              : symbol.axis >= port.rank.value_or(0))
        return false;
      known = countKnown(program.sizes, ++symbols, known);
    }
    return exist(slots) && match(ports, slots) &&
           all_of(phase.requirements, [&](const Requirement &requirement) {
             return isKnown(requirement.range.size);
           });
  }

  bool hasOneBuffer(const Step &step) const {
    return step.writes.size() == 1 && areBuffers(step.writes);
  }
  bool fits(const Step::Alloc &, const Step &step) const {
    return hasOneBuffer(step);
  }
  bool fits(const Step::Dealloc &, const Step &step) const {
    return hasOneBuffer(step);
  }
  bool fits(const Step::Call &call, const Step &step) const {
    return match(call.results, step.writes);
  }
  bool fits(const Step::Item &, const Step &step) const {
    return step.reads.size() == 1 && step.writes.size() == 1 &&
           areBuffers(step.reads);
  }
  bool fits(const Step::Matmul &, const Step &step) const {
    return hasOneBuffer(step) &&
           (step.reads.size() == 2 || step.reads.size() == 3) &&
           areBuffers(step.reads, 1) &&
           areBuffers({step.reads[0], step.reads[1], step.writes[0]}, 2);
  }

  bool fits(const Step::Launch &launch, const Step &step) const {
    if (launch.segment >= saved.variants.size() || !areKnown(launch.symbols) ||
        !areBuffers(step.writes))
      return false;
    size_t operands = step.reads.size() + step.writes.size();
    return all_of(
        saved.variants[launch.segment], [&](const SavedKernel &kernel) {
          const Variant &variant = kernel.variant;
          return countKnown(variant.sizes, launch.symbols.size() + operands) ==
                     variant.sizes.nodes.size() &&
                 all_of(variant.parameters, [&](KernelParameter parameter) {
                   return parameter.kind == Role::Operand
                              ? parameter.index < operands
                          : parameter.kind == Role::Check
                              ? parameter.index < launch.checks.size()
                              : true;
                 });
        });
  }

  const SavedProgram &saved;
  const Program &program;
  size_t symbols = 0, known = 0;
};

/// Whether each buffer is made once, and used only from then until it is freed.
/// The references must be valid.
bool respectsLifetimes(const Program &program) {
  enum State : uint8_t { Unborn, Given, Live, Freed };
  std::vector<State> states(program.slots.size(), Unborn);
  std::fill_n(states.begin(), program.arguments.size(), Given);
  auto isUsable = [&](SlotId id) {
    const Slot &slot = program.slots[id];
    return slot.bits || states[slot.root] == Given || states[slot.root] == Live;
  };
  auto change = [&](const Step &step, State from, State to) {
    return all_of(step.writes, [&](SlotId id) {
      return program.slots[id].root == id &&
             std::exchange(states[id], to) == from;
    });
  };
  auto follow = [&](const Step &step) {
    bool isLaunch = std::holds_alternative<Step::Launch>(step.action);
    if (!all_of(step.reads, isUsable) ||
        (step.isSpare && !(isLaunch && step.writes.size() == 1)))
      return false;
    if (isLaunch || std::holds_alternative<Step::Matmul>(step.action))
      return all_of(step.writes, isUsable);
    return std::holds_alternative<Step::Dealloc>(step.action)
               ? change(step, Live, Freed)
               : change(step, Unborn, Live);
  };
  return all_of(
             program.phases,
             [&](const Phase &phase) { return all_of(phase.steps, follow); }) &&
         all_of(program.results, isUsable);
}

bool isConsistent(const SavedProgram &saved) {
  for (const std::vector<SavedKernel> &variants : saved.variants)
    for (const SavedKernel &kernel : variants)
      if (!fuser::isConsistent(kernel))
        return false;
  return ProgramChecker(saved).run() && respectsLifetimes(saved.program);
}

} // namespace

bool isConsistent(const SavedKernel &kernel) {
  const Variant &variant = kernel.variant;
  auto exists = [&](SizeId size) { return size < variant.sizes.nodes.size(); };
  auto isValid = [&](KernelParameter parameter) {
    auto [kind, index, bytes] = parameter;
    if (kind == Role::Operand || kind == Role::Workspace)
      return bytes == 8;
    return kind <= Role::Pass && (bytes == 4 || bytes == 8) &&
           (kind > Role::Shift || exists(index));
  };
  return isConsistent(variant.sizes) && !variant.passes.empty() &&
         all_of(variant.passes, exists) &&
         all_of(variant.guards, exists, &SizeRange::size) &&
         (!variant.sharedBytes || exists(*variant.sharedBytes)) &&
         (!variant.workspace || exists(*variant.workspace)) &&
         all_of(variant.parameters, isValid);
}

bool isConsistent(const Bundle &bundle) {
  auto copies = [](const SavedProgram &copier) {
    const std::vector<Port> &ports = copier.program.arguments;
    return isConsistent(copier) && ports.size() == 2 && ports[0].rank;
  };
  auto fits = [](const std::optional<Dims> &order, const Port &port) {
    Dims sizes(port.rank.value_or(0), 1);
    return !order || Layout::dense(port.dtype, sizes, *order).strides == sizes;
  };
  return isConsistent(bundle.main) && all_of(bundle.copiers, copies) &&
         std::ranges::equal(bundle.orders, bundle.main.program.arguments, fits);
}

} // namespace fuser

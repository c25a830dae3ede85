//===- Program.h - A host function as plain data ----------------*- C++ -*-===//
//
// A program is a list of steps over slots, each of which holds one buffer or
// scalar. It is cut into phases. A phase starts when values enter that bind
// symbols, and from then on all of its sizes are known.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_PROGRAM_H
#define FUSER_RUNTIME_PROGRAM_H

#include "fuser/Runtime/Signature.h"
#include "fuser/Runtime/SizeTable.h"

namespace fuser {

/// A position in `Program::slots`.
using SlotId = uint32_t;

struct Slot {
  DType dtype = DType::F32;
  bool isBuffer = false;
  std::vector<SizeId> sizes, strides;
  /// The slot that owns the memory: this one, unless it is a view.
  SlotId root = 0;
  /// For a view, the elements from the first of the root to its own first.
  std::optional<SizeId> offset;
  /// For a scalar that is a size or a constant, its 64 bits.
  std::optional<SizeId> bits;
  /// For a root, whether a budget may take its memory away while it is idle.
  bool isEvictable = false;
};

/// A symbol `k`, which solves `scale * k + addend = x`, where x is read from a
/// value that enters the phase.
struct Symbol {
  enum class Source : uint8_t { Size, Stride, Integer };

  std::string name;
  size_t port = 0;
  Source source = Source::Size;
  size_t axis = 0;
  SizeId scale = 0, addend = 0;
  int64_t min = 0, max = std::numeric_limits<int64_t>::max(), divisor = 1;
};

struct Requirement {
  SizeRange range;
  /// Says what failed, and where in the source.
  std::string message;
};

struct Step {
  /// Gives memory to the buffer that it writes.
  struct Alloc {};
  /// Takes it away again.
  struct Dealloc {};
  /// The kernel's operands are the reads followed by the writes.
  struct Launch {
    /// A position in `Program::segments`.
    size_t segment = 0;
    /// The value of each of the segment's symbols.
    std::vector<SizeId> symbols;
    /// Describes each op of the segment that checks indices.
    std::vector<std::string> checks;
    /// Says why it is apart from each kernel that feeds it.
    std::vector<std::string> cuts;
  };
  /// Reads a batch of matrices, another batch or one matrix, and perhaps a
  /// bias.
  struct Matmul {
    bool allowTF32 = false;
  };
  /// Runs an external function, whose results define the slots written.
  struct Call {
    std::string callee;
    std::vector<Port> results;
    /// If so, the step is the last of its phase.
    bool bindsSymbols = false;
    /// If so, there is no callee: the caller gets the values read, and a ticket
    /// that takes the results.
    bool suspends = false;
    /// As in `fusion.call`.
    std::optional<SizeId> flops, workspace;
  };
  /// Waits for a buffer of one element, and makes a scalar of it.
  struct Item {};

  std::variant<Alloc, Dealloc, Launch, Matmul, Call, Item> action;
  std::vector<SlotId> reads, writes;
  /// Whether it may run again, to recompute what a budget has dropped.
  bool isRecipe = false;
  /// Whether that is the only time that it runs.
  bool isSpare = false;
  /// For messages, such as `norm.mlir:3:5`. It may be empty.
  std::string location;

  /// Whether it does work, rather than allocate or free.
  bool isTask() const {
    return !std::holds_alternative<Alloc>(action) &&
           !std::holds_alternative<Dealloc>(action);
  }
};

struct Phase {
  /// Numbered on from those of earlier phases, in the order of binding.
  std::vector<Symbol> symbols;
  /// Checked before the first step.
  std::vector<Requirement> requirements;
  std::vector<Step> steps;
};

struct Program {
  std::string name;
  /// No node that a symbol's binding or an earlier phase needs follows the
  /// first node of that symbol.
  SizeTable sizes;
  /// The arguments fill the first slots.
  std::vector<Port> arguments;
  std::vector<Slot> slots;
  std::vector<Phase> phases;
  std::vector<SlotId> results;
  /// The names of the segments that it launches.
  std::vector<std::string> segments;
  /// Empty, or for each of them its main ops, as in `mul, sum, rsqrt`.
  std::vector<std::string> segmentOps;
};

} // namespace fuser

#endif // FUSER_RUNTIME_PROGRAM_H

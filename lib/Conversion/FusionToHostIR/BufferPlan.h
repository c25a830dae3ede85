//===- BufferPlan.h - Where each tensor lies --------------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_BUFFERPLAN_H
#define FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_BUFFERPLAN_H

#include "fuser/Dialect/HostIR/IR/HostIROps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser::fusion {

/// The place of a tensor's elements.
struct Buffer {
  /// The argument, or the tensor for which the memory was allocated.
  Value owner;
  hostir::BufferType type;
  /// From the owner's first element to this one's.
  Size offset;

  /// Whether both put each element, counted in row-major order, at one address.
  bool coincides(const Buffer &other) const;
};

/// Decides where each tensor of a segmented program lies. The input of each
/// scatter must be an operand of its segment that nothing else there uses, and
/// no result may be a view of an argument that an update can change.
class BufferPlan {
public:
  BufferPlan(mlir::func::FuncOp func, bool reuseInPlace);

  const Buffer &operator[](Value tensor) const { return buffers.at(tensor); }

  /// Whether an alias has to be a copy, since no strides express it.
  bool isCopy(mlir::Operation *alias) const { return copies.contains(alias); }

  /// The operand that a result of a segment updates, or null. The kernel must
  /// find that operand's elements in the result's buffer.
  mlir::OpOperand *getTiedOperand(Value result) const {
    return ties.lookup(result);
  }

private:
  /// What the signature asks of a tensor.
  struct Target {
    Sizes strides;
    /// The argument in whose memory it should end up, or null.
    Value argument;
  };

  /// The state of an allocation, an argument or a group of overlapping ones.
  struct Memory {
    /// The last step that reads what it holds now.
    unsigned lastRead = 0;
    unsigned lastWrite = 0;
    /// Whether it is dense, and the program may put anything in it.
    bool isScratch = false;
  };

  class Step;

  void findTargets();
  void findLastReads();
  void placeArguments();
  void placeAlias(mlir::Operation *op, unsigned time);
  void placeResults(mlir::Operation *op, unsigned time);
  void place(Value tensor, const Buffer &buffer, unsigned time);
  Buffer getFreshBuffer(Value tensor) const;
  std::optional<Buffer> findArgumentBuffer(mlir::OpResult result, Step &step);
  /// The memory of a value as a tensor of `type`, if a reshape can view it so.
  std::optional<Buffer> findReshaped(mlir::Value value, TensorType type) const;
  std::optional<Buffer> findDyingBuffer(mlir::OpResult result, Step &step);
  bool mayWrite(mlir::OpResult result, const Buffer &buffer, Step &step,
                bool isTied);
  /// The one value that stands for all that may share memory with `owner`.
  Value getGroup(Value owner) const { return groups.lookup_or(owner, owner); }

  mlir::func::FuncOp func;
  bool reuseInPlace;
  llvm::DenseMap<Value, Target> targets;
  /// The last step that reads each tensor or a view of it. Steps count from 1.
  llvm::DenseMap<Value, unsigned> lastReads;
  llvm::DenseMap<Value, Value> groups;
  llvm::DenseMap<Value, Memory> memories;
  llvm::DenseMap<Value, Buffer> buffers;
  llvm::DenseMap<Value, mlir::OpOperand *> ties;
  llvm::DenseSet<mlir::Operation *> copies;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_BUFFERPLAN_H

//===- Paths.h - The ops between a reader and what it reads -----*- C++ -*-===//

#ifndef FUSER_LIB_SEGMENTATION_PATHS_H
#define FUSER_LIB_SEGMENTATION_PATHS_H

#include "Estimates.h"
#include "fuser/Schedule/AxisMap.h"

namespace fuser::fusion::segmentation {

/// The axis maps from a reader's domain to a tensor that it reads. Paths are
/// uniqued, and the null path keeps the index.
struct Path {
  struct Hop {
    AxisMap map, inverse;
    /// The part of the reader's elements that reach the operand: less than all
    /// under a pad or a concat.
    double share = 1;
  };

  const Hop *hop;
  const Path *rest;
  /// The product of the hops' shares.
  double share;
};

/// Makes paths, and moves placements along them. Graphs repeat their shapes, so
/// it remembers every answer.
class Paths {
public:
  explicit Paths(Estimates &estimates) : estimates(estimates) {}

  /// The path through `operand`, and then along `rest`.
  const Path *prepend(mlir::OpOperand &operand, const Path *rest);
  /// The path from the result of a reduction to its input.
  const Path *ofReduction(ReduceOp op);

  /// These return null where the path loses a digit of the placement.
  PlaceAttr toSource(const Path *path, PlaceAttr place);
  PlaceAttr toReader(const Path *path, PlaceAttr place);

private:
  /// Tells apart the ways to read an operand: by the op's name, attributes and
  /// result type, the operand, and any computed indices.
  using HopKey = std::tuple<mlir::OperationName, mlir::Attribute, mlir::Type,
                            unsigned, mlir::Type, Value>;
  using Answers = llvm::DenseMap<std::pair<const Path *, PlaceAttr>, PlaceAttr>;

  const Path *get(mlir::OpOperand &operand, const Path *rest,
                  llvm::function_ref<AxisMap()> makeMap);

  Estimates &estimates;
  llvm::DenseMap<HopKey, std::unique_ptr<Path::Hop>> hops;
  llvm::DenseMap<std::pair<const Path::Hop *, const Path *>,
                 std::unique_ptr<Path>>
      paths;
  Answers atSource, atReader;
};

} // namespace fuser::fusion::segmentation

#endif // FUSER_LIB_SEGMENTATION_PATHS_H

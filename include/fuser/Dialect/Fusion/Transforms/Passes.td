//===- Passes.td - Passes on the Fusion dialect ------------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD
#define FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def InferAllocationOrderPass
    : Pass<"fusion-infer-allocation-order", "mlir::func::FuncOp"> {
  let summary = "Chooses the order in memory of each tensor's axes";
  let description = [{
    Carries the orders of the arguments through the program. Each op whose
    result should not be row-major gets a `fusion.order`, and so does each
    result that states no layout and is neither a view nor an update.
  }];
}

def SegmentPass : Pass<"fusion-segment", "mlir::func::FuncOp"> {
  let summary = "Groups ops into segments, each of which is one kernel";
  let description = [{
    Wraps the ops that compute tensors in `fusion.segment` regions, and gives
    each anchor its `fusion.place`. Cheap ops are cloned into each segment that
    needs them. The steps are then ordered to keep few tensors alive at once.

    Beside segments, the function keeps only views of tensors that are in
    memory, `fusion.cut`, `matmul`, `call`, `item`, `scalar` and `size`.
  }];
}

def VerifyPlacementsPass : Pass<"fusion-verify-placements", "mlir::func::FuncOp"> {
  let summary = "Checks that each segment can run as one kernel";
  let description = [{
    Each anchor must have a `fusion.place` that covers its domain once, with the
    columns that its op needs and as many rows as the others. A reduction may be
    read only in its own row, and a scan only in its own row and column.
  }];
}

#endif // FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD

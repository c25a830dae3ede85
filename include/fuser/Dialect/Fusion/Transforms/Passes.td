//===- Passes.td - Passes on the Fusion dialect ------------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD
#define FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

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

#endif // FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD

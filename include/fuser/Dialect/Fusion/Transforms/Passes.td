//===- Passes.td - Passes on the Fusion dialect ------------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD
#define FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def SimplifyPass : Pass<"fusion-simplify", "mlir::func::FuncOp"> {
  let summary = "Removes ops that a program does not need";
  let description = [{
    Beside what `--canonicalize` does to chains of views and of casts, it:

    - merges common subexpressions, and removes dead ops and needless copies;
    - replaces empty tensors, and what is computed from them, with constants;
    - joins neighbouring slices that are concatenated, and takes a slice of a
      concatenation from the input that holds it;
    - turns a scatter of one update to each line of a constant into a `select`,
      whose `fusion.check_index` still reports a bad index.

    No rounding and no size constraint is lost, and results that had memory of
    their own keep it. It leaves a segmented program as it is.
  }];
}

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
    memory, `fusion.cut`, `matmul`, `call`, `suspend`, `item`,
    `scalar` and `size`.
  }];
}

def VerifyPlacementsPass : Pass<"fusion-verify-placements", "mlir::func::FuncOp"> {
  let summary = "Checks that each segment can run as one kernel";
  let description = [{
    Each anchor must have a `fusion.place` that covers its domain once, with the
    columns that its op needs and as many rows as the others. A reduction may be
    read only in its own row, and a scan only in its own row and column. A total
    may be read only in its column, and a group only in its group.
  }];
}

def SchedulePass : Pass<"fusion-schedule", "mlir::ModuleOp"> {
  let summary = "Gives each kernel a schedule, and the guards under which it holds";
  let description = [{
    Sets `fusion.schedule` and `fusion.guards` on each function that has
    `fusion.kernel`. The schedule is the one that suits the example, and the
    guards cover the sizes and alignments for which it would be picked too.
    Without an example, the schedule is valid for all.

    In an example, `address.N` is the address of the launch's operand `N` modulo
    16, and is 0 if left out. A kernel that has a schedule keeps it, and gets
    the guards that it needs.
  }];
  let options = [
    ListOption<"example", "example", "std::string",
               "Values of the kernels' symbols, as in s0=1024,address.0=8">,
    Option<"forceSeed", "force-seed", "uint64_t", "0",
           "Unless 0, picks a valid schedule at random">,
    Option<"multiprocessors", "multiprocessors", "int", "132",
           "How many multiprocessors the device has">,
    Option<"sharedBytes", "shared-bytes", "int", "232448",
           "The most shared memory that a block can have">,
    Option<"maxCluster", "max-cluster", "int", "16",
           "The most blocks in a cluster; 1 before sm_90">,
  ];
}

#endif // FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_TD

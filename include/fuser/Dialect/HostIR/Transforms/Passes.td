//===- Passes.td - Passes on host functions ----------------*- tablegen -*-===//

#ifndef FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_TD
#define FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def InsertDeallocsPass : Pass<"hostir-insert-deallocs", "mlir::func::FuncOp"> {
  let summary = "Frees each buffer after its last use";
  let description = [{
    A buffer and its views live as one. Results are never freed, nor arguments
    unless they are donated. A buffer that is freed already is left alone.
  }];
  let dependentDialects = ["HostIRDialect"];
}

def VerifyLifetimesPass : Pass<"hostir-verify-lifetimes", "mlir::func::FuncOp"> {
  let summary = "Checks that each buffer is used only while it is allocated";
  let description = [{
    Rejects a use after free, a launch into a freed buffer, a double free and a
    leak. Also rejects freeing a view, and freeing or silently overwriting an
    argument that is not donated.

    An allocation must be written before it is read. An eviction counts as a free. Each ticket must go to one restore or release,
    and each recipe must be of the step that wrote what it is for.
  }];
}

def AnalyzeMemoryPass : Pass<"hostir-analyze-memory", "mlir::func::FuncOp"> {
  let summary = "Shows the bytes in use, as expressions in the symbols";
  let description = [{
    Gives each step a `hostir.live`, and the function a `hostir.peak` and a
    `hostir.floor`, the smallest budget that it can meet. They cover what the
    function allocates or is donated. A call adds what only it knows: workspaces,
    and the rounding of its allocator.
  }];
}

def OffloadPass : Pass<"hostir-offload", "mlir::ModuleOp"> {
  let summary = "Lets buffers leave the device while they are idle";
  let description = [{
    Wherever other steps run between two uses of a buffer that a host function
    owns, writes a `hostir.evict if_needed` and a `hostir.restore`. The steps
    that could compute such a buffer again become recipes. Where one result of a
    kernel follows element by element from others, a spare kernel computes it
    alone. Each call chooses among these candidates by its sizes and its budget.

    With `budget`, the sizes must be static, and the runtime's planner chooses
    at once: the steps are reordered and repeated, and the evictions that remain
    are unconditional. A budget below the floor is an error.

    Run `--hostir-insert-deallocs` first.
  }];
  let options = [
    Option<"budget", "budget", "std::string", "",
           "The most bytes to hold at once, such as 4096 or 2GiB">,
    Option<"reorder", "reorder", "bool", "true", "Let a budget reorder steps">,
    Option<"recompute", "recompute", "bool", "true", "Let a budget repeat steps">,
    Option<"offload", "offload", "bool", "true", "Let a budget copy to the host">,
    Option<"linkSpeed", "link-speed", "double", "0",
           "Bytes a second to and from the host, if not as on an H100">,
    Option<"granularity", "granularity", "int64_t", "1",
           "What the allocator rounds each buffer up to">,
    Option<"matmulWorkspace", "matmul-workspace", "int64_t", "33 << 20",
           "The bytes to leave free for each matrix product">,
  ];
  let dependentDialects = ["HostIRDialect"];
}

#endif // FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_TD

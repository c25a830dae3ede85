//===- HostIROps.td - Buffers, and the steps that use them -*- tablegen -*-===//

#ifndef FUSER_DIALECT_HOSTIR_IR_HOSTIROPS_TD
#define FUSER_DIALECT_HOSTIR_IR_HOSTIROPS_TD

include "fuser/Dialect/Fusion/IR/FusionAttrs.td"
include "fuser/Dialect/Fusion/IR/FusionTypes.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def HostIR_Dialect : Dialect {
  let name = "hostir";
  let cppNamespace = "::fuser::hostir";
  let summary = "What the host does: allocate, launch, call and free";
  let description = [{
    A host function is a `func.func` of one block, over `!hostir.buffer` values
    and the scalars `f64`, `i64` and `i1`. Its ops run in the order written.
    Symbols are bound as in the Fusion dialect, whose `fusion.size` and
    `fusion.scalar` ops make its scalars, and whose `fusion.symbols`,
    `fusion.size`, `fusion.overlaps` and `fusion.donated` attributes it keeps.

    A function may write an argument that it returns, or one that is donated.
  }];
  let dependentDialects = ["::fuser::fusion::FusionDialect"];
  let useDefaultTypePrinterParser = 1;
}

def HostIR_Buffer : TypeDef<HostIR_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "buffer";
  let description = [{
    Elements in device memory, as in
    `!hostir.buffer<[n, d], f32, strides [1, n]>`. Strides count elements, and
    are left out when they are dense and row-major.
  }];
  let parameters = (ins "::fuser::fusion::TensorType":$tensor,
                        ArrayRefParameter<"::fuser::fusion::Size">:$strides);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::fuser::fusion::TensorType":$tensor,
        "::llvm::ArrayRef<::fuser::fusion::Size>":$strides), [{
      return $_get(tensor.getContext(), tensor, strides);
    }]>,
  ];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<fusion::Size> getShape() const { return getTensor().getShape(); }
    ::mlir::Type getElementType() const { return getTensor().getElementType(); }
    int64_t getRank() const { return getTensor().getRank(); }
  }];
}

def HostIR_Ticket : TypeDef<HostIR_Dialect, "Ticket"> {
  let mnemonic = "ticket";
  let summary = "ticket";
  let description = [{
    Stands for the elements of a buffer that has been evicted. Exactly one
    `hostir.restore` or `hostir.release` must take it, and no other op can.
  }];
  let parameters = (ins HostIR_Buffer:$buffer);
  let assemblyFormat = "`` $buffer";
}

def HostIR_Recipe : TypeDef<HostIR_Dialect, "Recipe"> {
  let mnemonic = "recipe";
  let summary = "recipe";
  let description = "Stands for a step that may run again. It holds no memory.";
}

def HostIR_BufferOrScalar : AnyTypeOf<[HostIR_Buffer, Fusion_Scalar]>;

class HostIR_Op<string mnemonic, list<Trait> traits = []>
    : Op<HostIR_Dialect, mnemonic, traits>;

def HostIR_AllocOp : HostIR_Op<"alloc"> {
  let summary = "Allocates a buffer, whose elements are undefined";
  let description = [{
    ```mlir
    %y = hostir.alloc : <[n, d], f32>
    ```
  }];
  let results = (outs Res<HostIR_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def HostIR_DeallocOp : HostIR_Op<"dealloc"> {
  let summary = "Frees a buffer, and with it all of its views";
  let description = [{
    The buffer comes from `hostir.alloc` or `hostir.call`, or is a donated
    argument. It is freed in stream order, after the work queued so far.

    ```mlir
    hostir.dealloc %y : <[n, d], f32>
    ```
  }];
  let arguments = (ins Arg<HostIR_Buffer, "", [MemFree]>:$buffer);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer)";
}

def HostIR_ViewOp : HostIR_Op<"view", [Pure]> {
  let summary = "Other sizes and strides over the memory of a buffer";
  let description = [{
    The view's first element lies `offset` elements past that of the source.

    ```mlir
    %right = hostir.view %x offset d
        : <[n, 2*d], f32> to <[n, d], f32, strides [2*d, 1]>
    ```

    Constraints:
    - The element types are equal.
    - The view lies within its allocation or argument. Each call checks this.
  }];
  let arguments = (ins HostIR_Buffer:$source, Fusion_Size:$offset);
  let results = (outs HostIR_Buffer:$result);
  let assemblyFormat = [{
    $source `offset` custom<Size>($offset) attr-dict `:` type($source) `to`
    type($result)
  }];
  let hasVerifier = 1;
}

def HostIR_LaunchOp : HostIR_Op<"launch", [
    AttrSizedOperandSegments, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a segment as a kernel";
  let description = [{
    `symbols` gives a size for each symbol in the segment's `fusion.kernel`.
    The inputs are its arguments, and the outputs receive its results. An output
    may be an input too. `checks` describes each op of the segment that checks
    indices, for the error that it may cause.

    ```mlir
    hostir.launch @scale[b*s] (%x, %factor) into (%y)
        : (!hostir.buffer<[b*s], f32>, f64) -> !hostir.buffer<[b*s], f32>
    ```

    Constraints:
    - `segment` names a function with `fusion.kernel`, or what it was compiled
      to.
    - The sizes and operands match that function's symbols and types.
  }];
  let arguments = (ins FlatSymbolRefAttr:$segment, Fusion_SizesAttr:$symbols,
                       Arg<Variadic<HostIR_BufferOrScalar>, "", [MemRead]>:$inputs,
                       Arg<Variadic<HostIR_Buffer>, "", [MemWrite]>:$outputs,
                       OptionalAttr<StrArrayAttr>:$checks);
  let assemblyFormat = [{
    $segment `` custom<Sizes>($symbols) ` ` `(` $inputs `)` `into` ` ` `(` $outputs `)`
    attr-dict `:` functional-type($inputs, $outputs)
  }];
}

def HostIR_MatmulOp : HostIR_Op<"matmul"> {
  let summary = "A batch of matrix products, run by the device's library";
  let description = [{
    Stores what `fusion.matmul` returns. The buffers may have any strides: each
    call works through a dense copy of one that the library cannot use where it
    lies. The output shares no memory with the inputs.

    ```mlir
    hostir.matmul %x, %w into %y
        : (!hostir.buffer<[m, k], f32>, !hostir.buffer<[k, n], f32, strides [1, k]>)
          -> !hostir.buffer<[m, n], f32>
    ```

    Constraints:
    - The sizes and element types are as for `fusion.matmul`.
  }];
  let arguments = (ins Arg<HostIR_Buffer, "", [MemRead]>:$lhs,
                       Arg<HostIR_Buffer, "", [MemRead]>:$rhs,
                       Arg<Optional<HostIR_Buffer>, "", [MemRead]>:$bias,
                       Arg<HostIR_Buffer, "", [MemWrite]>:$output,
                       UnitAttr:$approx);
  let assemblyFormat = [{
    (`approx` $approx^)? $lhs `,` $rhs (`,` $bias^)? `into` $output attr-dict `:`
    `(` qualified(type($lhs)) `,` qualified(type($rhs))
    (`,` qualified(type($bias))^)? `)` `->` qualified(type($output))
  }];
  let hasVerifier = 1;
}

def HostIR_CallOp : HostIR_Op<"call", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Calls a function that the user registers";
  let description = [{
    The function allocates its results, and the program then owns them. Their
    dimensions may bind new symbols. A result that comes with other strides than
    its type's, misaligned or with other owners is copied. The attributes are
    those of `fusion.call`. A repeatable call is its own recipe.

    ```mlir
    %kept = hostir.call "nonzero"(%x)
        : (!hostir.buffer<[n], f32>) -> !hostir.buffer<[k], i64>
    ```
  }];
  let arguments = (ins StrAttr:$callee,
                       Arg<Variadic<HostIR_BufferOrScalar>, "", [MemRead]>:$inputs,
                       UnitAttr:$repeatable, OptionalAttr<Fusion_Size>:$flops,
                       OptionalAttr<Fusion_Size>:$workspace);
  let results = (outs Res<Variadic<HostIR_BufferOrScalar>, "", [MemAlloc]>:$results);
  let assemblyFormat = [{
    (`repeatable` $repeatable^)? $callee `(` $inputs `)` attr-dict `:`
    functional-type($inputs, $results)
  }];
}

def HostIR_SuspendOp : HostIR_Op<"suspend", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Returns values to the caller, and waits to be resumed";
  let description = [{
    As `fusion.suspend`. From here on the caller can reach the operands, so the
    function must not write, free or evict them. It frees its share in the
    results, but must not write or evict them either.

    ```mlir
    %dy = hostir.suspend(%y)
        : (!hostir.buffer<[n], f32>) -> !hostir.buffer<[n], f32>
    ```
  }];
  let arguments = (ins Arg<Variadic<HostIR_BufferOrScalar>, "", [MemRead]>:$inputs);
  let results = (outs Res<Variadic<HostIR_BufferOrScalar>, "", [MemAlloc]>:$results);
  let assemblyFormat = [{
    `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
  }];
}

def HostIR_ItemOp : HostIR_Op<"item"> {
  let summary = "Waits for a buffer of rank 0, and reads it as a scalar";
  let description = [{
    ```mlir
    %loss = hostir.item %total : <[], f32> to f64
    ```

    Constraints:
    - The types are as for `fusion.item`.
  }];
  let arguments = (ins Arg<HostIR_Buffer, "", [MemRead]>:$buffer);
  let results = (outs Fusion_Scalar:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer) `to` type($result)";
  let hasVerifier = 1;
}

def HostIR_RequireOp : HostIR_Op<"require"> {
  let summary = "Fails the call unless a size lies in a range";
  let description = [{
    Wherever it stands, it is checked as soon as its symbols are bound. The
    error holds the op's location, the message and the values of those symbols.

    ```mlir
    hostir.require <n - 4 in [0, 9223372036854775807]>, "expected at least 4 rows"
    ```
  }];
  let arguments = (ins Fusion_RangeAttr:$range, StrAttr:$message);
  let assemblyFormat = "$range `,` $message attr-dict";
}

class HostIR_TicketFor<string buffer> : TypesMatchWith<
    "the ticket is for the type of " # buffer, buffer, "ticket",
    "TicketType::get($_self.getContext(), ::llvm::cast<BufferType>($_self))">;

def HostIR_EvictOp : HostIR_Op<"evict", [HostIR_TicketFor<"buffer">]> {
  let summary = "Takes the memory of an idle buffer away, for a ticket";
  let description = [{
    The buffer and its views end here, as at a `hostir.dealloc`. Its elements
    are copied to the host, starting right after their last write. Elements that
    are there already are not copied again.

    With `if_needed` the op is a candidate, and each call decides by its sizes
    and its budget. Where it is not taken, the buffer stays, and the restore
    returns that same memory. With a recipe, the call may also drop the elements
    and compute them again.

    ```mlir
    %ticket = hostir.evict if_needed %h recipe %r : <[n, d], f32>
    ```

    Constraints:
    - Only a candidate has a recipe.
    - The recipe is of the step that last wrote the buffer, or a spare for that.
  }];
  let arguments = (ins Arg<HostIR_Buffer, "", [MemRead, MemFree]>:$buffer,
                       Optional<HostIR_Recipe>:$recipe, UnitAttr:$ifNeeded);
  let results = (outs Res<HostIR_Ticket, "", [MemAlloc]>:$ticket);
  let assemblyFormat = [{
    (`if_needed` $ifNeeded^)? $buffer (`recipe` $recipe^)? attr-dict `:`
    type($buffer)
  }];
  let hasVerifier = 1;
}

def HostIR_RestoreOp : HostIR_Op<"restore", [HostIR_TicketFor<"result">]> {
  let summary = "Gives a buffer with the elements that a ticket stands for";
  let description = [{
    A copy from the host runs beside the steps before the first use. For a
    candidate, it starts as early as the budget allows.

    ```mlir
    %back = hostir.restore %ticket : <[n, d], f32>
    ```
  }];
  let arguments = (ins Arg<HostIR_Ticket, "", [MemRead, MemFree]>:$ticket);
  let results = (outs Res<HostIR_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$ticket attr-dict `:` type($result)";
}

def HostIR_ReleaseOp : HostIR_Op<"release"> {
  let summary = "Gives up the elements that a ticket stands for";
  let description = [{
    ```mlir
    hostir.release %ticket : <[n, d], f32>
    ```
  }];
  let arguments = (ins Arg<HostIR_Ticket, "", [MemFree]>:$ticket);
  let assemblyFormat = "$ticket attr-dict `:` custom<TicketFor>(type($ticket))";
}

def HostIR_RecipeOp : HostIR_Op<"recipe", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Runs a step, and lets a call run it again";
  let description = [{
    The step runs once where it stands. To bring back a buffer that it has
    dropped, a call repeats the step into new memory. The step then reads the
    same elements as the first time. Those that are gone are first computed
    again in turn, by the recipes that are the operands.

    A `spare` step does not run where it stands. It is a cheaper way to the same
    elements that its output holds already.

    ```mlir
    %second = hostir.recipe(%first) {
      hostir.launch @gelu[n] (%a) into (%b)
          : (!hostir.buffer<[n], f32>) -> !hostir.buffer<[n], f32>
    }
    ```

    Constraints:
    - The region holds one launch or matrix product.
    - Each operand is the recipe of a step that wrote what this one reads.
    - A spare step is a launch with one output, which the step before it has
      written into a new allocation. It uses no buffer that that step does not.
  }];
  let arguments = (ins Variadic<HostIR_Recipe>:$sources, UnitAttr:$spare);
  let results = (outs HostIR_Recipe:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`spare` $spare^)? (`(` $sources^ `)`)? attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Operation *getStep() { return &getBody()->front(); }
  }];
}

#endif // FUSER_DIALECT_HOSTIR_IR_HOSTIROPS_TD

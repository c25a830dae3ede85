//===- BoundaryOps.td - Ops at the edges of kernels --------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_BOUNDARYOPS_TD
#define FUSER_DIALECT_FUSION_IR_BOUNDARYOPS_TD

include "fuser/Dialect/Fusion/IR/FusionOpBase.td"

class Fusion_IdentityOp<string mnemonic, list<Trait> traits = []>
    : Fusion_Op<mnemonic, traits # [AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins Fusion_Tensor:$input);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def Fusion_CutOp : Fusion_IdentityOp<"cut", [Pure]> {
  let summary = "Forces a tensor into memory, between two kernels";
  let description = [{
    ```mlir
    %stored = fusion.cut %x : <[n], f32>
    %columns = fusion.cut %y strides [1, n] : <[n, d], f32>
    ```

    With `strides` the result has those, and so every view of it has known
    strides too. A kernel stores the operand that way if it can, and otherwise
    it is copied. This gives a registered function the layout that it needs.

    Constraints:
    - There is a stride for each dimension, and they keep the elements apart.
  }];
  let arguments = (ins Fusion_Tensor:$input,
                       OptionalAttr<Fusion_SizesAttr>:$strides);
  let assemblyFormat = [{
    $input (`strides` custom<Sizes>($strides)^)? attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Fusion_CopyOp : Fusion_IdentityOp<"copy", [Pure, Fusion_Elementwise]> {
  let summary = "The same elements, but never a view of the input";
  let description = [{
    A result that is a copy gets memory of its own. Inside a kernel a copy costs
    nothing.

    ```mlir
    %fresh = fusion.copy %x : <[n], f32>
    ```
  }];
}

def Fusion_MatmulOp : Fusion_Op<"matmul", [Pure, InferTypeOpAdaptor]> {
  let summary = "A batch of matrix products, run by the device's library";
  let description = [{
    Multiplies `[batch..., m, k]` by `[batch..., k, n]` or by `[k, n]`, and adds
    an optional bias of `[n]` to each row. It accumulates in f32 or wider. With
    `approx`, f32 operands may be rounded to TF32.

    ```mlir
    %y = fusion.matmul %x, %w, %bias : <[b, s, k], bf16>, <[k, n], bf16>, <[n], bf16>
    ```

    Constraints:
    - The shapes are as above.
    - The operands share one of the types f16, bf16, f32 and f64.
  }];
  let arguments = (ins Fusion_FloatTensor:$lhs, Fusion_FloatTensor:$rhs,
                       Optional<Fusion_FloatTensor>:$bias, UnitAttr:$approx);
  let results = (outs Fusion_FloatTensor:$result);
  let assemblyFormat = [{
    (`approx` $approx^)? $lhs `,` $rhs (`,` $bias^)? attr-dict `:`
    type($lhs) `,` type($rhs) `` custom<OptionalTensorType>(type($bias))
  }];
}

def Fusion_OrdersAttr
    : OptionalAttr<TypedArrayAttrBase<DenseI64ArrayAttr, "orders">>;

def Fusion_CallOp : Fusion_Op<"call", [Fusion_ExternalInterface]> {
  let summary = "Calls a function that the user registers";
  let description = [{
    The function gets tensors of any strides, leaves them unchanged and returns
    new ones. Calls run in the order written. A result's dimensions may bind new
    symbols. `orders` states the allocation order of each result, with an empty
    entry for a scalar; the default is row-major.

    ```mlir
    %kept = fusion.call "nonzero"(%x)
        : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[k], i64>
    ```

    The rest is for memory budgets. A `repeatable` function has no effects, and
    gives the same bits for the same operands, so a call may run it again.
    `flops` is its work, as the operations of a matrix product in the type of
    its first tensor that would take as long. `workspace` is the device bytes
    that it allocates for itself while it runs.

    ```mlir
    %y = fusion.call repeatable "attend"(%x)
        {flops = #fusion.size<256*n*n>, workspace = #fusion.size<4*n>}
        : (!fusion.tensor<[n, 64], f16>) -> !fusion.tensor<[n, 64], f16>
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<Fusion_TensorOrScalar>:$inputs,
                       Fusion_OrdersAttr:$orders, UnitAttr:$repeatable,
                       OptionalAttr<Fusion_Size>:$flops,
                       OptionalAttr<Fusion_Size>:$workspace);
  let results = (outs Variadic<Fusion_TensorOrScalar>:$results);
  let assemblyFormat = [{
    (`repeatable` $repeatable^)? $callee `(` $inputs `)` attr-dict `:`
    functional-type($inputs, $results)
  }];
}

def Fusion_SuspendOp : Fusion_Op<"suspend", [Fusion_ExternalInterface]> {
  let summary = "Returns values and a ticket to the caller, who resumes later";
  let description = [{
    This joins a forward and a backward pass into one program, under one memory
    budget. The call returns the operands and then a ticket. Resuming the ticket
    supplies the results. No step moves across the op, though a cheap op may be
    computed on both sides.

    The program never writes over the operands or the results. Until it ends,
    the caller must leave those and the arguments unchanged, and an update of an
    argument may be incomplete. `orders` is as for `fusion.call`.

    ```mlir
    %dy = fusion.suspend(%y)
        : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32>
    ```
  }];
  let arguments = (ins Variadic<Fusion_TensorOrScalar>:$inputs,
                       Fusion_OrdersAttr:$orders);
  let results = (outs Variadic<Fusion_TensorOrScalar>:$results);
  let assemblyFormat = [{
    `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
  }];
}

def Fusion_ItemOp : Fusion_Op<"item", [Pure, InferTypeOpAdaptor]> {
  let summary = "The only element of a tensor of rank 0, as a scalar";
  let description = [{
    The scalar is an f64, an i64 or an i1, whichever holds the element. The host
    waits for the device to read it.

    ```mlir
    %loss = fusion.item %total : <[], f32>
    ```
  }];
  let arguments = (ins Fusion_Tensor:$input);
  let results = (outs Fusion_Scalar:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Fusion_SegmentOp : Fusion_Op<"segment", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "Ops that run as one kernel";
  let description = [{
    The block's arguments stand for the operands, and it yields the results.
    Each yielded value is defined by an op of the block. Those ops, and all
    reductions and scans, carry a `fusion.place`. `cuts` says why the segment
    was not merged with those that compute its operands.

    ```mlir
    %y = fusion.segment(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32> {
    ^bb0(%a: !fusion.tensor<[n], f32>):
      %e = fusion.exp %a {fusion.place = #fusion.place<rows [n:1], columns []>} : <[n], f32>
      fusion.yield %e : <[n], f32>
    }
    ```
  }];
  let arguments = (ins Variadic<Fusion_TensorOrScalar>:$inputs,
                       OptionalAttr<StrArrayAttr>:$cuts);
  let results = (outs Variadic<Fusion_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inputs `)` attr-dict `:` functional-type($inputs, $results) $region
  }];
  let hasRegionVerifier = 1;
}

def Fusion_YieldOp
    : Fusion_Op<"yield", [Pure, Terminator, HasParent<"SegmentOp">]> {
  let summary = "Gives the results of a segment";
  let arguments = (ins Variadic<Fusion_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` custom<TensorTypes>(type($values))";
}

#endif // FUSER_DIALECT_FUSION_IR_BOUNDARYOPS_TD

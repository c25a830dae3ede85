//===- AxisOps.td - Reductions, scans and indexing ---------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_AXISOPS_TD
#define FUSER_DIALECT_FUSION_IR_AXISOPS_TD

include "fuser/Dialect/Fusion/IR/FusionOpBase.td"

def Fusion_ReduceOp : Fusion_Op<"reduce", [Pure, InferTypeOpAdaptor]> {
  let summary = "Combines the elements along some dimensions, and drops those";
  let description = [{
    ```mlir
    %sums = fusion.reduce sum %x over [1] : <[n, d], bf16>
    ```

    Floats accumulate in f32 or wider, in an unspecified but fixed order, and
    are rounded once to the input's type. Integers wrap.

    | Kind | Elements | Of no elements | Notes |
    |---|---|---|---|
    | `sum`, `prod` | numbers | 0, 1 | |
    | `max`, `min` | any | the type's lowest, highest; infinite for floats | NaN if any element is. |
    | `any`, `all` | bools | false, true | |
    | `argmax`, `argmin` | any | 0 | An i64: the row-major index among `dims` of the first extreme. NaN is the most extreme. |
    | `variance` | floats | NaN | The mean squared distance from the mean, accurate far from zero. |

    Constraints:
    - `dims` are dimensions of the input, ascending.
  }];
  let arguments = (ins Fusion_ReduceKind:$kind, Fusion_Tensor:$input,
                       DenseI64ArrayAttr:$dims);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat = "$kind $input `over` $dims attr-dict `:` type($input)";
  let hasVerifier = 1;
}

def Fusion_CumsumOp : Fusion_Op<"cumsum", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "The sum of each element and those before it along a dimension";
  let description = [{
    It accumulates as `fusion.reduce sum` does.

    ```mlir
    %offsets = fusion.cumsum %counts dim 0 : <[n], i64>
    ```

    Constraints:
    - `dim` is a dimension of the input.
  }];
  let arguments = (ins Fusion_NumberTensor:$input, I64Attr:$dim);
  let results = (outs Fusion_NumberTensor:$result);
  let assemblyFormat = "$input `dim` $dim attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Fusion_GatherOp
    : Fusion_Op<"gather", [Pure, InferTypeOpAdaptor, Fusion_ChecksIndices]> {
  let summary = "Reads along a dimension at computed indices";
  let description = [{
    Indices of rank 1 pick whole slices, as `torch.index_select`. Indices of the
    input's rank pick single elements, as `torch.gather`.

    ```mlir
    %rows = fusion.gather %table[%ids] dim 0 : <[v, d], bf16>, <[n], i64>
    ```

    An index that is negative or too large reads as zero, and the next call or
    synchronization reports it. An index whose element no result depends on may
    go unreported.

    Constraints:
    - `dim` is a dimension of the input.
    - The indices have rank 1, or the input's shape outside `dim`.
  }];
  let arguments = (ins Fusion_Tensor:$input, Fusion_IndexTensor:$indices,
                       I64Attr:$dim);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat = [{
    $input `[` $indices `]` `dim` $dim attr-dict `:` type($input) `,` type($indices)
  }];
}

def Fusion_ScatterOp : Fusion_Op<"scatter", [
    Pure, AllTypesMatch<["input", "result"]>, Fusion_ChecksIndices]> {
  let summary = "A tensor with the elements at computed indices set or increased";
  let description = [{
    The indices are as for `fusion.gather`, and the updates have the type that
    it would return.

    ```mlir
    %new = fusion.scatter set unique %cache[%positions], %keys dim 0
        : <[m, d], bf16>, <[n], i64>
    ```

    Updates apply in order, so the last `set` of an element wins, and each `add`
    rounds. The exception is `add` of floats with indices of the input's rank,
    whose order may vary. `unique` promises that no element is updated twice,
    which lets all updates run at once.

    An update whose index is negative or too large is skipped, and the next call
    or synchronization reports it.

    Constraints:
    - Those of `fusion.gather`.
    - `add` needs numbers.
  }];
  let arguments = (ins Fusion_ScatterKind:$kind, Fusion_Tensor:$input,
                       Fusion_IndexTensor:$indices, Fusion_Tensor:$updates,
                       I64Attr:$dim, UnitAttr:$unique);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat = [{
    $kind (`unique` $unique^)? $input `[` $indices `]` `,` $updates `dim` $dim
    attr-dict `:` type($input) `,` type($indices) ``
    custom<UpdatesType>(ref(type($input)), ref(type($indices)), ref($dim),
                        type($updates))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether updates that meet may be added atomically, in any order.
    bool isAtomic();
    /// Whether one thread must apply the updates along `dim`, in order.
    bool isOrdered() { return !getUnique() && !isAtomic(); }
  }];
}

def Fusion_CheckIndexOp : Fusion_Op<"check_index", [
    Pure, Fusion_Elementwise, Fusion_ChecksIndices,
    AllTypesMatch<["input", "result"]>]> {
  let summary = "Reports indices that are negative or not below a size";
  let description = [{
    Such an index becomes -1, and is reported as a fault of the op `origin`.
    A rewrite that removes a gather or a scatter keeps its check with this op.

    ```mlir
    %safe = fusion.check_index %labels below v for "fusion.scatter" : <[n], i64>
    ```
  }];
  let arguments = (ins Fusion_IndexTensor:$input, Fusion_Size:$bound,
                       OptionalAttr<StrAttr>:$origin);
  let results = (outs Fusion_IndexTensor:$result);
  let assemblyFormat = [{
    $input `below` custom<Size>($bound) (`for` $origin^)? attr-dict `:` type($result)
  }];
}

#endif // FUSER_DIALECT_FUSION_IR_AXISOPS_TD

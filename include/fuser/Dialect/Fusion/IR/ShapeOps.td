//===- ShapeOps.td - Ops that only move elements -----------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_SHAPEOPS_TD
#define FUSER_DIALECT_FUSION_IR_SHAPEOPS_TD

include "fuser/Dialect/Fusion/IR/FusionOpBase.td"

class Fusion_ShapeOp<string mnemonic, list<Trait> traits>
    : Fusion_Op<mnemonic, traits # [Pure, Fusion_IndexRule]> {
  let results = (outs Fusion_Tensor:$result);
  let hasFolder = 1;
}

// The result states its shape and takes the input's element type.
defvar ToShape = [{
  attr-dict `:` type($input) `to` custom<Shape>(ref(type($input)), type($result))
}];

def Fusion_BroadcastOp : Fusion_ShapeOp<"broadcast", [Fusion_View]> {
  let summary = "Repeats a tensor along new or unit dimensions";
  let description = [{
    Input dimension `i` becomes result dimension `dims[i]`.

    ```mlir
    %rows = fusion.broadcast %w dims [1] : <[d], f32> to [n, d]
    ```

    Constraints:
    - `dims` names a result dimension for each input dimension, ascending.
    - Each input size equals its result size, or is a literal 1.
  }];
  let arguments = (ins Fusion_Tensor:$input, DenseI64ArrayAttr:$dims);
  let assemblyFormat = "$input `dims` $dims " # !cast<string>(ToShape);
  let hasVerifier = 1;
}

def Fusion_ReshapeOp
    : Fusion_ShapeOp<"reshape", [Fusion_View, Fusion_Constrained]> {
  let summary = "Regroups the elements, keeping their row-major order";
  let description = [{
    ```mlir
    %heads = fusion.reshape %x : <[b*s, 4096], bf16> to [b, s, 32, 128]
    ```

    Constraints:
    - Both shapes hold the same number of elements.
  }];
  let arguments = (ins Fusion_Tensor:$input);
  let assemblyFormat = "$input " # !cast<string>(ToShape);
  let hasVerifier = 1;
}

def Fusion_TransposeOp
    : Fusion_ShapeOp<"transpose", [Fusion_View, InferTypeOpAdaptor]> {
  let summary = "Reorders the dimensions";
  let description = [{
    Result dimension `i` is input dimension `permutation[i]`.

    ```mlir
    %t = fusion.transpose %x [1, 0] : <[n, d], f32>
    ```

    Constraints:
    - `permutation` names each input dimension once.
  }];
  let arguments = (ins Fusion_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$input $permutation attr-dict `:` type($input)";
}

def Fusion_SliceOp : Fusion_ShapeOp<"slice", [Fusion_View, Fusion_Constrained]> {
  let summary = "Takes evenly spaced elements";
  let description = [{
    Along each dimension, result element `i` is input element
    `start + i*step`. A negative step walks backward. Steps of 1 may be left
    out.

    ```mlir
    %odd = fusion.slice %x from [0, 1] step [1, 2] : <[n, 2*d], f32> to [n, d]
    ```

    Constraints:
    - There is a start, a nonzero step and a result size for each dimension.
    - The elements lie inside the input.
  }];
  let arguments = (ins Fusion_Tensor:$input, Fusion_SizesAttr:$starts,
                       DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $input `from` custom<Sizes>($starts) `` custom<Steps>(ref($starts), $steps)
  }] # !cast<string>(ToShape);
  let extraClassDeclaration = [{
    /// The lowest and the highest index that it takes along a dimension.
    std::pair<Size, Size> getSpan(size_t dim);
  }];
  let hasVerifier = 1;
}

def Fusion_PadOp : Fusion_ShapeOp<"pad", [InferTypeOpAdaptor, Fusion_Constrained]> {
  let summary = "Surrounds a tensor with a constant";
  let description = [{
    ```mlir
    %p = fusion.pad %x low [0, 1] high [0, k] with 0.0 : <[n, d], f32>
    ```

    Constraints:
    - `low` and `high` give a count for each dimension, and none is negative.
  }];
  let arguments = (ins Fusion_Tensor:$input, Fusion_SizesAttr:$low,
                       Fusion_SizesAttr:$high, Fusion_NumberAttr:$value);
  let assemblyFormat = [{
    $input `low` custom<Sizes>($low) `high` custom<Sizes>($high)
    `with` custom<Number>($value) attr-dict `:` type($input)
  }];
  let hasVerifier = 1;
}

def Fusion_ConcatOp : Fusion_ShapeOp<"concat", [InferTypeOpAdaptor]> {
  let summary = "Joins tensors along a dimension";
  let description = [{
    ```mlir
    %both = fusion.concat %a, %b dim 0 : <[n, d], f32>, <[m, d], f32>
    ```

    Constraints:
    - There is at least one input, and the inputs differ only in dimension `dim`.
  }];
  let arguments = (ins Variadic<Fusion_Tensor>:$inputs, I64Attr:$dim);
  let assemblyFormat =
      "$inputs `dim` $dim attr-dict `:` custom<TensorTypes>(type($inputs))";
}

#endif // FUSER_DIALECT_FUSION_IR_SHAPEOPS_TD

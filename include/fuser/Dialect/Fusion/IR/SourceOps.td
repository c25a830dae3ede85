//===- SourceOps.td - Ops that make tensors and scalars ----*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_SOURCEOPS_TD
#define FUSER_DIALECT_FUSION_IR_SOURCEOPS_TD

include "fuser/Dialect/Fusion/IR/FusionOpBase.td"

def Fusion_ConstantOp : Fusion_Op<"constant", [Pure]> {
  let summary = "A tensor filled with one number";
  let description = [{
    The number is an f64, an i64 or a bool, converted as by `fusion.cast`.
    `inf`, `-inf` and `nan` are numbers too.

    ```mlir
    %eps = fusion.constant 1.0e-6 : <[n], f32>
    ```
  }];
  let arguments = (ins Fusion_NumberAttr:$value);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat = "custom<Number>($value) attr-dict `:` type($result)";
}

def Fusion_ScalarOp : Fusion_Op<"scalar", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A constant f64, i64 or i1";
  let description = [{
    ```mlir
    %half = fusion.scalar 0.5
    ```
  }];
  let arguments = (ins Fusion_NumberAttr:$value);
  let results = (outs Fusion_Scalar:$result);
  let assemblyFormat = "custom<Number>($value) attr-dict";
}

def Fusion_SizeOp : Fusion_Op<"size", [Pure]> {
  let summary = "A size as an i64";
  let description = [{
    ```mlir
    %tokens = fusion.size b*s
    ```
  }];
  let arguments = (ins Fusion_Size:$value);
  let results = (outs I64:$result);
  let assemblyFormat = "custom<Size>($value) attr-dict";
  let hasVerifier = 1;
}

def Fusion_SplatOp : Fusion_Op<"splat", [Pure]> {
  let summary = "A tensor filled with a scalar";
  let description = [{
    The scalar is converted as by `fusion.cast`.

    ```mlir
    %count = fusion.splat %tokens : i64 to <[d], f32>
    ```
  }];
  let arguments = (ins Fusion_Scalar:$input);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def Fusion_IotaOp : Fusion_Op<"iota", [Pure]> {
  let summary = "Each element's index along a dimension";
  let description = [{
    The index is an i64, converted as by `fusion.cast`.

    ```mlir
    %column = fusion.iota dim 1 : <[n, d], i64>
    ```

    Constraints:
    - `dim` is a dimension of the result.
  }];
  let arguments = (ins I64Attr:$dim);
  let results = (outs Fusion_NumberTensor:$result);
  let assemblyFormat = "`dim` $dim attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Fusion_RandomOp : Fusion_Op<"random", [
    Pure, TypesMatchWith<"seed is an i64 of rank 0", "result", "seed",
                         "::fuser::fusion::getSeedType($_self.getContext())">]> {
  let summary = "Random numbers, uniform in [0, 1) or standard normal";
  let description = [{
    ```mlir
    %noise = fusion.random normal %seed stream 3 : <[n, d], f32>
    ```

    `%seed` is a `<[], i64>`. Ops with different streams are independent. An
    element depends only on the seed, the stream and its row-major index `i`,
    through Philox4x32-10. The key is the seed, and the counter is a block
    number followed by the stream, all with the low word first.

    Below f64 the block is `i floordiv 4`:
    - `uniform` takes the top `p` bits of word `i mod 4`, times `2^-p`, where
      `p` is the type's precision.
    - `normal` takes words 0 and 1 if `i mod 4 < 2`, and otherwise 2 and 3, as
      f32 uniforms `u` and `v`. It is `sqrt(-2 log(1 - u))` times `cos(2 pi v)`
      for even `i`, or `sin(2 pi v)` for odd `i`, computed in f32.

    In f64 the block is `i`. Words 0 and 1, and 2 and 3, each form 64 bits with
    the low word first, whose top 53 give `u` and `v`. `uniform` is `u`, and
    `normal` takes the cosine.
  }];
  let arguments = (ins Fusion_Distribution:$distribution, Fusion_Tensor:$seed,
                       I64Attr:$stream);
  let results = (outs Fusion_FloatTensor:$result);
  let assemblyFormat =
      "$distribution $seed `stream` $stream attr-dict `:` type($result)";
}

#endif // FUSER_DIALECT_FUSION_IR_SOURCEOPS_TD

//===- MathOps.td - Functions of single elements -----------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_MATHOPS_TD
#define FUSER_DIALECT_FUSION_IR_MATHOPS_TD

include "fuser/Dialect/Fusion/IR/FusionOpBase.td"

// Floats narrower than f32 are computed in f32 and rounded once. Integers wrap.
class Fusion_MathOp<string name, Type type, list<string> inputs, string text,
                    list<Trait> traits = [], bit hasApprox = 0>
    : Fusion_Op<!tolower(name), traits # [
        Pure, Fusion_Elementwise, Fusion_MathOpInterface,
        AllTypesMatch<inputs # ["result"]>]> {
  let summary = text;
  let arguments = !con(!dag(ins, !listsplat(type, !size(inputs)), inputs),
                       !if(hasApprox, (ins UnitAttr:$approx), (ins)));
  let results = (outs type:$result);
  let assemblyFormat = !if(hasApprox, "(`approx` $approx^)? ", "")
      # "$" # !interleave(inputs, " `,` $") # " attr-dict `:` type($result)";
  let extraClassDeclaration =
      "static MathFunction getFunction() { return MathFunction::" # name # "; }";
}

class Fusion_UnaryOp<string name, string text, Type type = Fusion_FloatTensor>
    : Fusion_MathOp<name, type, ["input"], text>;

class Fusion_BinaryOp<string name, string text, Type type, list<Trait> traits = []>
    : Fusion_MathOp<name, type, ["lhs", "rhs"], text, traits>;

class Fusion_TernaryOp<string name, string text, Type type, list<string> inputs>
    : Fusion_MathOp<name, type, inputs, text>;

defvar ApproxText = [{
    With `approx`, a type narrower than f64 uses the GPU's fast instructions.
    They err by about 2^-21 of the result (for `log`, `log2`, `sin`, `cos` and
    `tanh`, of 1), more for large arguments, and may treat subnormals as zero.
}];

class Fusion_ApproxUnaryOp<string name, string text>
    : Fusion_MathOp<name, Fusion_FloatTensor, ["input"], text, [], 1> {
  let description = ApproxText;
}

def Fusion_AbsOp : Fusion_UnaryOp<"Abs", "Absolute value", Fusion_NumberTensor>;
def Fusion_NegOp : Fusion_UnaryOp<"Neg", "Negation", Fusion_NumberTensor>;
def Fusion_SignOp : Fusion_UnaryOp<"Sign", "-1, 0 or 1; 0 for NaN", Fusion_NumberTensor>;
def Fusion_NotOp : Fusion_UnaryOp<"Not", "Flips each bit", Fusion_BitsTensor>;
def Fusion_CeilOp : Fusion_UnaryOp<"Ceil", "Rounds up">;
def Fusion_FloorOp : Fusion_UnaryOp<"Floor", "Rounds down">;
def Fusion_TruncOp : Fusion_UnaryOp<"Trunc", "Rounds toward zero">;
def Fusion_RoundOp : Fusion_UnaryOp<"Round", "Rounds to the nearest integer, ties to even">;
def Fusion_SqrtOp : Fusion_ApproxUnaryOp<"Sqrt", "Square root">;
def Fusion_RsqrtOp : Fusion_ApproxUnaryOp<"Rsqrt", "Reciprocal of the square root">;
def Fusion_ExpOp : Fusion_ApproxUnaryOp<"Exp", "Power of e">;
def Fusion_Exp2Op : Fusion_ApproxUnaryOp<"Exp2", "Power of 2">;
def Fusion_Expm1Op : Fusion_UnaryOp<"Expm1", "exp(x) - 1, accurate near zero">;
def Fusion_LogOp : Fusion_ApproxUnaryOp<"Log", "Natural logarithm">;
def Fusion_Log2Op : Fusion_ApproxUnaryOp<"Log2", "Logarithm to base 2">;
def Fusion_Log10Op : Fusion_UnaryOp<"Log10", "Logarithm to base 10">;
def Fusion_Log1pOp : Fusion_UnaryOp<"Log1p", "log(1 + x), accurate near zero">;
def Fusion_SinOp : Fusion_ApproxUnaryOp<"Sin", "Sine">;
def Fusion_CosOp : Fusion_ApproxUnaryOp<"Cos", "Cosine">;
def Fusion_TanOp : Fusion_UnaryOp<"Tan", "Tangent">;
def Fusion_AsinOp : Fusion_UnaryOp<"Asin", "Inverse sine">;
def Fusion_AcosOp : Fusion_UnaryOp<"Acos", "Inverse cosine">;
def Fusion_AtanOp : Fusion_UnaryOp<"Atan", "Inverse tangent">;
def Fusion_SinhOp : Fusion_UnaryOp<"Sinh", "Hyperbolic sine">;
def Fusion_CoshOp : Fusion_UnaryOp<"Cosh", "Hyperbolic cosine">;
def Fusion_TanhOp : Fusion_ApproxUnaryOp<"Tanh", "Hyperbolic tangent">;
def Fusion_AsinhOp : Fusion_UnaryOp<"Asinh", "Inverse hyperbolic sine">;
def Fusion_AcoshOp : Fusion_UnaryOp<"Acosh", "Inverse hyperbolic cosine">;
def Fusion_AtanhOp : Fusion_UnaryOp<"Atanh", "Inverse hyperbolic tangent">;
def Fusion_ErfOp : Fusion_UnaryOp<"Erf", "Error function">;
def Fusion_ErfcOp : Fusion_UnaryOp<"Erfc", "1 - erf(x), accurate for large x">;
def Fusion_ErfinvOp : Fusion_UnaryOp<"Erfinv", "Inverse error function">;
def Fusion_LgammaOp : Fusion_UnaryOp<"Lgamma", "Logarithm of the gamma function's magnitude">;
def Fusion_SigmoidOp : Fusion_ApproxUnaryOp<"Sigmoid", "1 / (1 + exp(-x))">;

def Fusion_AddOp : Fusion_BinaryOp<"Add", "Sum", Fusion_NumberTensor>;
def Fusion_SubOp : Fusion_BinaryOp<"Sub", "Difference", Fusion_NumberTensor>;
def Fusion_MulOp : Fusion_BinaryOp<"Mul", "Product", Fusion_NumberTensor>;
def Fusion_DivOp : Fusion_MathOp<"Div", Fusion_NumberTensor, ["lhs", "rhs"],
                                 "Quotient; integers round toward zero", [], 1> {
  let description = [{
    For integers, here and in `floordiv`, `rem` and `mod`, a divisor of 0 gives
    0, and the lowest value over -1 wraps.

    With `approx`, a float narrower than f64 is multiplied by an approximate
    reciprocal. The result errs by about 2^-22 of itself, for divisors of
    magnitude 2^-126 to 2^126.
  }];
}
def Fusion_FloorDivOp : Fusion_BinaryOp<"FloorDiv", "Quotient rounded down, as Python's `//`", Fusion_NumberTensor>;
def Fusion_RemOp : Fusion_BinaryOp<"Rem", "Remainder with the sign of `lhs`, as C's `fmod`", Fusion_NumberTensor>;
def Fusion_ModOp : Fusion_BinaryOp<"Mod", "Remainder with the sign of `rhs`, as `torch.remainder`", Fusion_NumberTensor>;
def Fusion_PowOp : Fusion_BinaryOp<"Pow", "Power", Fusion_NumberTensor> {
  let description = "An integer other than 1 and -1 to a negative power is 0.";
}
def Fusion_MinOp : Fusion_BinaryOp<"Min", "The smaller operand; NaN if either is", Fusion_Tensor>;
def Fusion_MaxOp : Fusion_BinaryOp<"Max", "The larger operand; NaN if either is", Fusion_Tensor>;
def Fusion_FMinOp : Fusion_BinaryOp<"FMin", "The smaller operand; NaN only if both are", Fusion_FloatTensor>;
def Fusion_FMaxOp : Fusion_BinaryOp<"FMax", "The larger operand; NaN only if both are", Fusion_FloatTensor>;
def Fusion_Atan2Op : Fusion_BinaryOp<"Atan2", "Angle of the point (rhs, lhs)", Fusion_FloatTensor>;
def Fusion_CopySignOp : Fusion_BinaryOp<"CopySign", "`lhs` with the sign of `rhs`", Fusion_FloatTensor>;
def Fusion_HypotOp : Fusion_BinaryOp<"Hypot", "Length of the vector (lhs, rhs)", Fusion_FloatTensor>;
def Fusion_AndOp : Fusion_BinaryOp<"And", "Bitwise and", Fusion_BitsTensor>;
def Fusion_OrOp : Fusion_BinaryOp<"Or", "Bitwise or", Fusion_BitsTensor>;
def Fusion_XorOp : Fusion_BinaryOp<"Xor", "Bitwise exclusive or", Fusion_BitsTensor>;
def Fusion_ShlOp : Fusion_BinaryOp<"Shl", "Left shift", Fusion_IntegerTensor> {
  let description = "A count that is negative or not below the width shifts all bits out.";
}
def Fusion_ShrOp : Fusion_BinaryOp<"Shr", "Right shift that keeps the sign", Fusion_IntegerTensor> {
  let description = "A count that is negative or not below the width shifts all bits out.";
}

def Fusion_FmaOp : Fusion_TernaryOp<"Fma", "lhs * rhs + addend, with the product unrounded",
                                    Fusion_FloatTensor, ["lhs", "rhs", "addend"]>;
def Fusion_ClampOp : Fusion_TernaryOp<"Clamp", "min(max(input, low), high)",
                                      Fusion_NumberTensor, ["input", "low", "high"]>;
def Fusion_LerpOp : Fusion_TernaryOp<"Lerp", "Linear interpolation",
                                     Fusion_FloatTensor, ["start", "end", "weight"]> {
  let description = [{
    `fma(weight, end - start, start)` where `abs(weight) < 0.5`, and otherwise
    `fma(weight - 1, end - start, end)`, so that both ends are exact.
  }];
}

def Fusion_CompareOp : Fusion_Op<"compare", [
    Pure, Fusion_Elementwise, AllTypesMatch<["lhs", "rhs"]>,
    Fusion_BoolsLike<"lhs", "result">]> {
  let summary = "Compares elements";
  let description = [{
    Only `ne` holds for NaN.

    ```mlir
    %less = fusion.compare lt %a, %b : <[n], f32>
    ```
  }];
  let arguments = (ins Fusion_Predicate:$predicate, Fusion_Tensor:$lhs,
                       Fusion_Tensor:$rhs);
  let results = (outs Fusion_BoolTensor:$result);
  let assemblyFormat = "$predicate $lhs `,` $rhs attr-dict `:` type($lhs)";
}

def Fusion_SelectOp : Fusion_Op<"select", [
    Pure, Fusion_Elementwise, AllTypesMatch<["onTrue", "onFalse", "result"]>,
    Fusion_BoolsLike<"result", "condition">]> {
  let summary = "Picks each element from one of two tensors";
  let description = [{
    ```mlir
    %r = fusion.select %less, %a, %b : <[n], f32>
    ```
  }];
  let arguments = (ins Fusion_BoolTensor:$condition, Fusion_Tensor:$onTrue,
                       Fusion_Tensor:$onFalse);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat =
      "$condition `,` $onTrue `,` $onFalse attr-dict `:` type($result)";
}

def Fusion_CastOp : Fusion_Op<"cast", [Pure, Fusion_Elementwise]> {
  let summary = "Converts elements to another type";
  let description = [{
    ```mlir
    %wide = fusion.cast %x : <[n, d], bf16> to f32
    ```

    - To a float: rounds to nearest, ties to even. A float narrower than f32 is
      reached through f32. `f8E4M3FN` has no infinity, and overflows to NaN.
    - From a float to an integer: rounds toward zero and saturates. NaN gives 0.
    - Between integers: extends or wraps.
    - To bool: whether the element is not zero.
  }];
  let arguments = (ins Fusion_Tensor:$input);
  let results = (outs Fusion_Tensor:$result);
  let assemblyFormat = [{
    $input attr-dict `:` type($input) `to`
    custom<ElementType>(ref(type($input)), type($result))
  }];
  let builders = [
    OpBuilder<(ins "::mlir::Value":$input, "::mlir::Type":$elementType), [{
      build($_builder, $_state, getTensorType(input).with(elementType), input);
    }]>,
  ];
  let hasVerifier = 1;
  let hasFolder = 1;
}

#endif // FUSER_DIALECT_FUSION_IR_MATHOPS_TD

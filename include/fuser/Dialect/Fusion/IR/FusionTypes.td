//===- FusionTypes.td - Tensors with symbolic sizes --------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONTYPES_TD
#define FUSER_DIALECT_FUSION_IR_FUSIONTYPES_TD

include "fuser/Dialect/Fusion/IR/FusionBase.td"

def Fusion_Tensor : TypeDef<Fusion_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "tensor";
  let description = [{
    As in `!fusion.tensor<[b, 2*s + 1, 4096], bf16>`. Fusion ops leave out the
    prefix: `<[b, 2*s + 1, 4096], bf16>`.

    The element types are `f64`, `f32`, `f16`, `bf16`, `f8E4M3FN`, `f8E5M2`,
    the signed integers `i64`, `i32`, `i16` and `i8`, the unsigned `ui8`, and
    `i1` for bool. The rank is at most 32.
  }];
  let parameters = (ins ArrayRefParameter<"Size">:$shape,
                        "::mlir::Type":$elementType);
  let assemblyFormat = "`<` custom<SizeList>($shape) `,` $elementType `>`";
  let genVerifyDecl = 1;
  let builders = [
    TypeBuilderWithInferredContext<(ins "::llvm::ArrayRef<Size>":$shape,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), shape, elementType);
    }]>,
  ];
  let extraClassDeclaration = [{
    static constexpr int64_t maxRank = 32;

    int64_t getRank() const { return static_cast<int64_t>(getShape().size()); }
    Size getNumElements() const;
    DType getDType() const;

    TensorType with(::mlir::Type elementType) const {
      return get(getShape(), elementType);
    }
    TensorType with(::llvm::ArrayRef<Size> shape) const {
      return get(shape, getElementType());
    }
    TensorType withDim(int64_t dim, Size size) const;
  }];
}

class Fusion_TensorOf<code condition, string summary> : ConfinedType<
    Fusion_Tensor,
    [CPred<!subst("$element",
        "::llvm::cast<::fuser::fusion::TensorType>($_self).getElementType()",
        condition)>],
    summary, "::fuser::fusion::TensorType">;

def Fusion_FloatTensor
    : Fusion_TensorOf<"::llvm::isa<::mlir::FloatType>($element)", "tensor of floats">;
def Fusion_NumberTensor
    : Fusion_TensorOf<"!$element.isInteger(1)", "tensor of floats or integers">;
def Fusion_BitsTensor
    : Fusion_TensorOf<"$element.isInteger()", "tensor of integers or bools">;
def Fusion_IntegerTensor
    : Fusion_TensorOf<"$element.isInteger() && !$element.isInteger(1)",
                      "tensor of integers">;
def Fusion_BoolTensor : Fusion_TensorOf<"$element.isInteger(1)", "tensor of bools">;
def Fusion_IndexTensor
    : Fusion_TensorOf<"$element.isInteger(32) || $element.isInteger(64)",
                      "tensor of i32 or i64">;

def Fusion_Scalar : AnyTypeOf<[F64, I64, I1], "f64, i64 or i1">;
def Fusion_TensorOrScalar : AnyTypeOf<[Fusion_Tensor, Fusion_Scalar]>;

#endif // FUSER_DIALECT_FUSION_IR_FUSIONTYPES_TD

//===- FusionOpBase.td - Traits and interfaces of the ops --*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONOPBASE_TD
#define FUSER_DIALECT_FUSION_IR_FUSIONOPBASE_TD

include "fuser/Dialect/Fusion/IR/FusionAttrs.td"
include "fuser/Dialect/Fusion/IR/FusionTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Fusion_Op<string mnemonic, list<Trait> traits = []>
    : Op<Fusion_Dialect, mnemonic, traits>;

class Fusion_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = Fusion_Dialect.cppNamespace;
}
def Fusion_Elementwise : Fusion_Trait<"Elementwise">;
def Fusion_View : Fusion_Trait<"View">;
def Fusion_ChecksIndices : Fusion_Trait<"ChecksIndices">;

class Fusion_Interface<string name> : OpInterface<name> {
  let cppNamespace = Fusion_Dialect.cppNamespace;
}

def Fusion_MathOpInterface : Fusion_Interface<"MathOp"> {
  let description = "A function of elements whose operands and result share one type.";
  let methods = [
    InterfaceMethod<"Which function this is.",
                    "::fuser::fusion::MathFunction", "getFunction">,
    InterfaceMethod<"Whether the result may be approximate.", "bool", "isApprox",
                    (ins), [{ return $_op->hasAttr("approx"); }]>,
  ];
}

def Fusion_IndexRuleInterface : Fusion_Interface<"IndexRuleOp"> {
  let description = "An op that only moves the elements of its operands.";
  let methods = [
    InterfaceMethod<"Where in an operand the result's element at `index` lies.",
                    "::fuser::fusion::OperandIndex", "getOperandIndex",
                    (ins "unsigned":$operand, "::llvm::ArrayRef<Size>":$index)>,
  ];
}

def Fusion_ConstrainedInterface : Fusion_Interface<"ConstrainedOp"> {
  let description = [{
    An op that is valid only for some sizes. A constraint that is known to fail
    is an error, and one that is not known to hold is checked by each call.
  }];
  let methods = [
    InterfaceMethod<"Appends the constraints.", "void", "getConstraints",
                    (ins "::llvm::SmallVectorImpl<SizeConstraint> &":$constraints)>,
  ];
}

def Fusion_ExternalInterface : Fusion_Interface<"ExternalOp"> {
  let description = [{
    An op that hands its operands to code outside the program, and receives its
    results from there. Those may bind new symbols.
  }];
  let methods = [
    InterfaceMethod<"The allocation order of each result, or null.",
                    "::mlir::ArrayAttr", "getOrdersAttr">,
  ];
  let verify = [{ return ::fuser::fusion::verifyExternalOp($_op); }];
}

def Fusion_IndexRule : DeclareOpInterfaceMethods<Fusion_IndexRuleInterface>;
def Fusion_Constrained : DeclareOpInterfaceMethods<Fusion_ConstrainedInterface>;

// Says that the type of `to` is that of `from`, with bools for elements.
class Fusion_BoolsLike<string from, string to> : TypesMatchWith<
    to # " is bools in the shape of " # from, from, to,
    "::fuser::fusion::getBoolsLike($_self)">;

def Fusion_NumberAttr : AnyAttrOf<[F64Attr, I64Attr, BoolAttr], "number"> {
  let storageType = "::mlir::TypedAttr";
  let returnType = storageType;
}

#endif // FUSER_DIALECT_FUSION_IR_FUSIONOPBASE_TD

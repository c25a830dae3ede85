//===- FusionBase.td - The Fusion dialect ------------------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONBASE_TD
#define FUSER_DIALECT_FUSION_IR_FUSIONBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Fusion_Dialect : Dialect {
  let name = "fusion";
  let cppNamespace = "::fuser::fusion";
  let summary = "Pure tensor ops with symbolic sizes";
  let description = [{
    A program is a `func.func` of one block, over `!fusion.tensor` values and
    the scalars `f64`, `i64` and `i1`. No op broadcasts or promotes implicitly,
    and each op rounds to its result type.

    A symbol is bound by the first argument dimension or stride that is
    `a*symbol + b` with no other unbound symbol, by an integer argument, or by a
    dimension of a result of `fusion.call`.

    | Attribute | On | Meaning |
    |---|---|---|
    | `fusion.symbols = {n = #fusion.symbol<...>}` | function | Ranges and divisors, checked on entry. |
    | `fusion.requires = [[#fusion.range<...>, "message", loc(...)]]` | function | Conditions on sizes that each call checks, kept from ops that were simplified away. |
    | `fusion.order = array<i64: 0, 2, 3, 1>` | argument, result, op | Dense, with these axes from outermost to innermost. On an op it is a hint. |
    | `fusion.strides = #fusion.sizes<[2*d, 1]>` | argument, result | These strides, in elements. |
    | `fusion.size = #fusion.size<n>` | `i64` argument | The argument equals this size. |
    | `fusion.updates = 0` | result | The new value of that argument, stored in its memory. |
    | `fusion.overlaps = 0` | argument | May share memory with the other arguments of that group. |
    | `fusion.donated` | argument | The call may overwrite and free it. |
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasCanonicalizer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let extraClassDeclaration = [{
  private:
    void registerAttributes();
    void registerTypes();
  }];
}

class Fusion_Attr<string name, string keyword>
    : AttrDef<Fusion_Dialect, name> {
  let mnemonic = keyword;
}

class Fusion_Enum<string name, string summary, list<string> cases,
                  list<string> keywords = !foreach(c, cases, !tolower(c))>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases),
                           I32EnumAttrCase<cases[i], i, keywords[i]>)> {
  let cppNamespace = Fusion_Dialect.cppNamespace;
}

#endif // FUSER_DIALECT_FUSION_IR_FUSIONBASE_TD

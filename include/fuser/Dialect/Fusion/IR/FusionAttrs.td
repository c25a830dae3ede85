//===- FusionAttrs.td - Sizes, and what is said with them --*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONATTRS_TD
#define FUSER_DIALECT_FUSION_IR_FUSIONATTRS_TD

include "fuser/Dialect/Fusion/IR/FusionBase.td"

def Fusion_Size : Fusion_Attr<"Size", "size"> {
  let cppClassName = "Size";
  let summary = "An integer expression in symbols";
  let description = [{
    A size is built from integers and symbols with `+`, `-`, `*`, `floordiv`,
    `mod`, `min(a, b)` and `max(a, b)`. It is kept as a polynomial in a normal
    form, so `(a + b)*c` and `c*b + a*c` are the same attribute. Divisors must
    be positive.

    A size may have up to 1,024 terms and 64 levels of nesting.
  }];
  let parameters = (ins ArrayRefParameter<"Term">:$terms);
  let hasCustomAssemblyFormat = 1;
  let skipDefaultBuilders = 1;
  let builders = [
    AttrBuilder<(ins "int64_t":$constant)>,
    AttrBuilderWithInferredContext<(ins "Atom":$atom)>,
    // Sorts and adds up any terms.
    AttrBuilder<(ins "::llvm::ArrayRef<Term>":$terms)>,
  ];
  let extraClassDeclaration = [{
    static Size getSymbol(::mlir::MLIRContext *context, ::llvm::StringRef name);
    /// What arithmetic gives once a coefficient overflows or the terms grow too
    /// many. It spreads to all that is computed from it, and no type holds it.
    static Size getOverflow(::mlir::MLIRContext *context);
    bool isOverflow() const;
    /// Itself, or an overflow if it nests too deep or is too long to write out.
    /// Sizes from users pass through this.
    Size limit() const;

    std::optional<int64_t> getConstant() const;
    bool is(int64_t constant) const { return getConstant() == constant; }
    /// The atom that this size is, or null.
    Atom getAtom() const;

    /// Replaces the outermost atoms.
    Size replaceAtoms(::llvm::function_ref<Size(Atom)> replace) const;
    /// Replaces the symbols for which `replace` does not return null.
    Size substitute(::llvm::function_ref<Size(::mlir::StringAttr)> replace) const;
    /// The value for these values of the symbols, unless it overflows.
    std::optional<int64_t>
    evaluate(::llvm::function_ref<int64_t(::mlir::StringAttr)> valueOf) const;
    /// Visits each symbol once.
    void walkSymbols(::llvm::function_ref<void(::mlir::StringAttr)> visit) const;

    /// The bare expression, as in `2*s + 1`.
    std::string str() const;

  private:
    /// Takes terms that are in the normal form already.
    static Size getNormal(::mlir::MLIRContext *context, ::llvm::ArrayRef<Term> terms);

  public:
  }];
}

def Fusion_Atom : AttrDef<Fusion_Dialect, "Atom"> {
  let cppClassName = "Atom";
  let attrName = "fusion.atom";
  let summary = "A factor of a size: a symbol, or an operation on two sizes";
  let parameters = (ins "AtomKind":$kind, "::mlir::StringAttr":$name,
                        "Size":$lhs, "Size":$rhs);
  let extraClassDeclaration = [{
    /// Applies this atom's operation to other operands.
    Size rebuild(Size lhs, Size rhs) const;
  }];
}

def Fusion_SizesAttr : Fusion_Attr<"Sizes", "sizes"> {
  let summary = "A list of sizes";
  let parameters = (ins ArrayRefParameter<"Size">:$value);
  let assemblyFormat = "`<` custom<SizeList>($value) `>`";
  let returnType = "::llvm::ArrayRef<::fuser::fusion::Size>";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::fuser::fusion::SizesAttr::get($_builder.getContext(), $0)";
}

def Fusion_SymbolAttr : Fusion_Attr<"Symbol", "symbol"> {
  let summary = "The range and divisor of a symbol";
  let description = [{
    As in `#fusion.symbol<min = 1, max = 4096, divisor = 8>`. Each field is
    optional, and `min` is 0 by default.
  }];
  let parameters = (ins
    DefaultValuedParameter<"int64_t", "0">:$min,
    DefaultValuedParameter<"int64_t", "INT64_MAX">:$max,
    DefaultValuedParameter<"int64_t", "1">:$divisor);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Fusion_RangeAttr : Fusion_Attr<"Range", "range"> {
  let summary = "The condition that a size lies between two integers";
  let description = [{
    As in `#fusion.range<d in [2049, 4096]>`. Both ends are included.
  }];
  let parameters = (ins "Size":$size, "int64_t":$min, "int64_t":$max);
  let assemblyFormat = "`<` custom<Size>($size) `in` ` ` `[` $min `,` $max `]` `>`";
}

def Fusion_FactorAttr : Fusion_Attr<"Factor", "factor"> {
  let summary = "A digit of a row-major linear index, as `extent:stride`";
  let parameters = (ins "Size":$extent, "Size":$stride);
  let assemblyFormat = "`<` custom<Size>($extent) `` `:` `` custom<Size>($stride) `>`";
}

def Fusion_PlaceAttr : Fusion_Attr<"Place", "place"> {
  let summary = "Where a kernel computes each element of an op";
  let description = [{
    A kernel works on independent rows. An op's domain is its input for a
    reduction or a scan, its updates for a scatter, and otherwise its result.
    The placement splits that domain into the kernel's rows and the op's own
    columns.

    A row number and a column number are each split into digits by the extents
    of their factors, outermost first. The sum of each digit times its stride
    is the element's row-major linear index in the domain. So a sum over axis 0
    of `[n, d]` has `#fusion.place<rows [d:1], columns [n:d]>`.

    Beside reductions along its columns, a kernel may have *totals*, which reduce
    across its rows. As one, that sum has `<rows [n:d], columns [d:1]>`. What is
    computed from a total has the total's columns, and no rows.

    A reduction whose columns hold kept digits too works on *groups*: the innermost
    2 to 128 columns, a power of two. What has one element for each group ends its
    columns in a factor of stride 0, as in `<rows [n:k], columns [k:1, 32:0]>`.
  }];
  let parameters = (ins ArrayRefParameter<"FactorAttr">:$rows,
                        ArrayRefParameter<"FactorAttr">:$columns);
  let assemblyFormat = [{
    `<` `rows` custom<Factors>($rows) `,` `columns` custom<Factors>($columns) `>`
  }];
  let extraClassDeclaration = [{
    Size getNumRows() const;
    Size getNumColumns() const;
  }];
}

def Fusion_Axis : Fusion_Enum<"Axis", "an axis of a kernel", ["Rows", "Columns"]>;

def Fusion_ScheduleAttr : Fusion_Attr<"Schedule", "schedule"> {
  let summary = "How a kernel spreads its rows and columns over threads";
  let description = [{
    ```mlir
    #fusion.schedule<inner = columns, vector = 8, column_threads = 128,
                     column_unroll = 4, held = true, index_bits = 32>
    ```

    - `inner` is the axis along which neighbouring threads lie, and along which
      each thread handles `vector` neighbouring elements at once.
    - A block has `row_threads * column_threads` threads.
    - A thread handles `row_unroll` rows, and `column_unroll` columns at a time.
      The grid covers the remaining rows.
    - If `held`, one step covers all columns, and loaded elements stay in
      registers between dependent reductions. Otherwise each stage loops over
      the columns and loads again.
    - `index_bits` is the width of index arithmetic, 32 or 64.

    The other fields are off unless given:

    | Field | Meaning |
    |---|---|
    | `cluster` | That many blocks take turns at the steps over a row's columns, and combine their reductions through each other's shared memory. With `held`, they take one step each. |
    | `split` | Independent blocks take turns instead, as many as keep the grid within this number, or with `held` one for each step. Partial reductions go through a workspace, and each sweep is a pass of its own. |
    | `owners` | For an ordered scatter: that many blocks walk all the indices, and each applies the updates of its own share of the targets. |
    | `row_blocks` | At most this many blocks or clusters loop over the rows. They carry reductions across rows along, which a second pass finishes. |
    | `stages` | Each thread copies its elements to shared memory first, where the sweeps find them. Above 1, the copies run ahead in the loop over rows. |
    | `peel` | Each row's first step starts at an aligned address before the row, so that any length moves in vectors. |
    | `exchange` | Accesses that are not aligned vectors along `inner` go through a tile in shared memory, and move in whichever direction is contiguous. |
    | `online` | A sum of `exp(x - max(x))` runs in the sweep of that maximum, and is rescaled whenever it rises. |
    | `tile` | Splits the elements of a kernel with no columns into rows and columns. |
    | `occupancy` | Registers are limited so that this many blocks fit on a multiprocessor. |

    `vector`, `cluster`, `owners` and thread counts are powers of two. Along
    columns, `column_threads` may also be any number of warps.
  }];
  let parameters = (ins
    EnumParameter<Fusion_Axis>:$inner,
    DefaultValuedParameter<"int64_t", "1">:$vector,
    DefaultValuedParameter<"int64_t", "1">:$row_threads,
    DefaultValuedParameter<"int64_t", "1">:$row_unroll,
    DefaultValuedParameter<"int64_t", "1">:$column_threads,
    DefaultValuedParameter<"int64_t", "1">:$column_unroll,
    DefaultValuedParameter<"bool", "false">:$held,
    DefaultValuedParameter<"int64_t", "1">:$cluster,
    DefaultValuedParameter<"int64_t", "0">:$split,
    DefaultValuedParameter<"int64_t", "1">:$owners,
    DefaultValuedParameter<"int64_t", "0">:$row_blocks,
    DefaultValuedParameter<"int64_t", "0">:$stages,
    DefaultValuedParameter<"bool", "false">:$peel,
    DefaultValuedParameter<"bool", "false">:$exchange,
    DefaultValuedParameter<"bool", "false">:$online,
    OptionalParameter<"PlaceAttr">:$tile,
    DefaultValuedParameter<"int64_t", "0">:$occupancy,
    DefaultValuedParameter<"int64_t", "64">:$index_bits);
  let extraClassDeclaration = [{
    static constexpr int64_t warpSize = 32, maxThreads = 1024;
    static constexpr int64_t maxCluster = 16, maxGrid = 4096;

    int64_t getThreads() const { return getRowThreads() * getColumnThreads(); }
  }];
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Fusion_Predicate
    : Fusion_Enum<"Predicate", "a comparison", ["EQ", "NE", "LT", "LE", "GT", "GE"]>;

def Fusion_ReduceKind : Fusion_Enum<"ReduceKind", "a kind of reduction", [
  "Sum", "Prod", "Max", "Min", "Any", "All", "ArgMax", "ArgMin", "Variance"]>;

def Fusion_ScatterKind
    : Fusion_Enum<"ScatterKind", "a kind of scatter", ["Set", "Add"]>;

def Fusion_Distribution
    : Fusion_Enum<"Distribution", "a distribution", ["Uniform", "Normal"]>;

// One case for each op of MathOps.td.
def Fusion_MathFunction : Fusion_Enum<"MathFunction", "an elementwise function", [
  "Abs", "Neg", "Sign", "Not", "Ceil", "Floor", "Trunc", "Round", "Sqrt",
  "Rsqrt", "Exp", "Exp2", "Expm1", "Log", "Log2", "Log10", "Log1p", "Sin", "Cos",
  "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh",
  "Atanh", "Erf", "Erfc", "Erfinv", "Lgamma", "Sigmoid",
  "Add", "Sub", "Mul", "Div", "FloorDiv", "Rem", "Mod", "Pow", "Min", "Max",
  "FMin", "FMax", "Atan2", "CopySign", "Hypot", "And", "Or", "Xor", "Shl", "Shr",
  "Fma", "Clamp", "Lerp"]>;

#endif // FUSER_DIALECT_FUSION_IR_FUSIONATTRS_TD

// RUN: fuser-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected an element type of f64, f32, f16, bf16, f8E4M3FN, f8E5M2, i64, i32, i16, i8, ui8 or i1, got 'i4'}}
func.func private @f(!fusion.tensor<[4], i4>)

// -----

// expected-error @below {{expected a rank of at most 32, got 33}}
func.func private @f(!fusion.tensor<[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1], f32>)

// -----

// expected-error @below {{expected no negative size, got [n, -1]}}
func.func private @f(!fusion.tensor<[n, -1], f32>)

// -----

// expected-error @below {{the size of [0, 2147483648, 2147483648] overflows 64 bits}}
func.func private @f(!fusion.tensor<[0, 2147483648, 2147483648], f32>)

// -----

// expected-error @below {{expected min <= max, got 2 and 1}}
func.func private @f() attributes {fusion.symbols = {n = #fusion.symbol<min = 2, max = 1>}}

// -----

// expected-error @below {{expected a positive divisor, got 0}}
func.func private @f() attributes {fusion.symbols = {n = #fusion.symbol<divisor = 0>}}

// -----

// expected-error @below {{expected vector to be a power of two up to 16, got 3}}
func.func private @f() attributes {fusion.schedule = #fusion.schedule<inner = rows, vector = 3>}

// -----

// expected-error @below {{expected at most 1024 threads in a block, got 2048}}
func.func private @f() attributes {fusion.schedule = #fusion.schedule<inner = rows, row_threads = 64, column_threads = 32>}

// -----

// expected-error @below {{expected each thread to handle 1 to 256 elements at once, got 16 * 32 * 1}}
func.func private @f() attributes {fusion.schedule = #fusion.schedule<inner = rows, vector = 16, row_unroll = 32>}

// -----

// expected-error @below {{expected index_bits to be 32 or 64, got 16}}
func.func private @f() attributes {fusion.schedule = #fusion.schedule<inner = rows, index_bits = 16>}

// -----

// expected-error @below {{fusion.colour: is not an attribute that Fuser knows here}}
func.func private @f() attributes {fusion.colour}

// -----

// expected-error @below {{fusion.symbols: expected a dictionary of #fusion.symbo}}
func.func private @f() attributes {fusion.symbols = {n = 4}}

// -----

// expected-error @below {{fusion.requires: expected an array of [range, message, location]}}
func.func private @f() attributes {fusion.requires = [["why"]]}

// -----

// expected-error @below {{fusion.kernel: expected an array of symbol names}}
func.func private @f() attributes {fusion.kernel = [0]}

// -----

// expected-error @below {{fusion.guards: expected an array of #fusion.range}}
func.func private @f() attributes {fusion.guards = [0]}

// -----

// expected-error @below {{fusion.updates of argument 0: is not an attribute that Fuser knows here}}
func.func private @f(!fusion.tensor<[n], f32> {fusion.updates = 0})

// -----

// expected-error @below {{fusion.order of argument 0: expected an array<i64>, got [0]}}
func.func private @f(!fusion.tensor<[n], f32> {fusion.order = [0]})

// -----

// expected-error @below {{expected to describe one tensor}}
func.func private @f(f64 {fusion.order = array<i64>})

// -----

// expected-error @below {{expected 1 strides, got [n, 1]}}
func.func private @f(!fusion.tensor<[n], f32> {fusion.strides = #fusion.sizes<[n, 1]>})

// -----

// expected-error @below {{expected the number of a group, got -1}}
func.func private @f(!fusion.tensor<[n], f32> {fusion.overlaps = -1})

// -----

// expected-error @below {{expected an i64, got 'f64'}}
func.func private @f(f64 {fusion.size = #fusion.size<n>})

// -----

// expected-error @below {{fusion.updates of result 0: expected one of 0 arguments, got 0}}
func.func private @f() -> (!fusion.tensor<[n], f32> {fusion.updates = 0})

// -----

// expected-error @below {{expected a tensor of argument 0's type '!fusion.tensor<[n, d], f32>', got '!fusion.tensor<[n], f32>'}}
func.func private @f(!fusion.tensor<[n, d], f32>) -> (!fusion.tensor<[n], f32> {fusion.updates = 0})

// -----

// expected-error @below {{result 0 updates argument 0 already}}
func.func private @f(!fusion.tensor<[n], f32>) -> (!fusion.tensor<[n], f32> {fusion.updates = 0}, !fusion.tensor<[n], f32> {fusion.updates = 0})

// -----

// expected-error @below {{expected a func.func}}
llvm.func @f(i64) -> (i64 {fusion.updates = 0})

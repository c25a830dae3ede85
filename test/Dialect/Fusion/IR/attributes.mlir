// RUN: fuser-opt %s | fuser-opt --mlir-print-local-scope | FileCheck %s

!t = !fusion.tensor<[n, d], f32>

// CHECK-LABEL: @program
// CHECK-SAME:    {fusion.donated, fusion.order = array<i64: 1, 0>}
// CHECK-SAME:    {fusion.overlaps = 2 : i64, fusion.strides = #fusion.sizes<[d + 8, -1]>}
// CHECK-SAME:    {fusion.size = #fusion.size<d*n>}
// CHECK-SAME:    {fusion.updates = 1 : i64}
// CHECK-SAME:    fusion.requires = {{\[}}[#fusion.range<n - 4 in [0, 9]>, "too few rows", loc("a.py":1:2)]]
// CHECK-SAME:    d = #fusion.symbol<min = -1, max = 4096, divisor = 8>, n = #fusion.symbol<>}
func.func private @program(!t {fusion.donated, fusion.order = array<i64: 1, 0>},
                           !t {fusion.overlaps = 2, fusion.strides = #fusion.sizes<[8 + d, -1]>},
                           i64 {fusion.size = #fusion.size<n*d>}) -> (!t {fusion.updates = 1})
    attributes {fusion.requires = [[#fusion.range<n - 4 in [0, 9]>, "too few rows", loc("a.py":1:2)]],
                fusion.symbols = {n = #fusion.symbol<min = 0>,
                                  d = #fusion.symbol<divisor = 8, max = 4096, min = -1>}}

// CHECK-LABEL: @kernel
// CHECK-SAME:    {fusion.operand = 0 : i64}
// CHECK-SAME:    {fusion.multiplier = #fusion.size<s0>}
// CHECK-SAME:    {fusion.shift = #fusion.size<s0>}
// CHECK-SAME:    {fusion.status}
// CHECK-SAME:    {fusion.check = 1 : i64}
// CHECK-SAME:    fusion.blocks = #fusion.size<(s0 + 3) floordiv 4>
// CHECK-SAME:    fusion.guards = [#fusion.range<address.0 in [0, 0]>]
// CHECK-SAME:    fusion.kernel = ["s0"]
// CHECK-SAME:    fusion.place = #fusion.place<rows [h:d*s, s:d], columns [d:1]>
// CHECK-SAME:    fusion.schedule = #fusion.schedule<inner = columns, vector = 8, row_threads = 2, row_unroll = 3,
// CHECK-SAME:      column_threads = 128, column_unroll = 4, held = true, index_bits = 32>
func.func private @kernel(i64 {fusion.operand = 0}, i32 {fusion.multiplier = #fusion.size<s0>},
                          i32 {fusion.shift = #fusion.size<s0>}, i64 {fusion.status}, i32 {fusion.check = 1})
    attributes {
      fusion.blocks = #fusion.size<(s0 + 3) floordiv 4>,
      fusion.guards = [#fusion.range<address.0 in [0, 0]>],
      fusion.kernel = ["s0"],
      fusion.place = #fusion.place<rows [h:s*d, s:d], columns [d:1]>,
      fusion.schedule = #fusion.schedule<inner = columns, vector = 8, row_threads = 2, row_unroll = 3,
                                         column_threads = 128, column_unroll = 4, held = true, index_bits = 32>}

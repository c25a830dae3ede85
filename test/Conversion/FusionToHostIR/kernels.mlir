// RUN: fuser-opt %s --split-input-file --convert-fusion-to-hostir | fuser-opt --split-input-file \
// RUN:   | FileCheck %s

// A kernel states strides, and knows its symbols by other names.
// CHECK-LABEL: func.func @scale
// CHECK-SAME:    (%[[X:.+]]: !hostir.buffer<[n, d], f32, strides [1, n]>, %[[S:.+]]: f64)
// CHECK-SAME:    -> !hostir.buffer<[n, d], f32, strides [1, n]>
// CHECK-SAME:    fusion.symbols = {d = #fusion.symbol<divisor = 8>}
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc : <[n, d], f32, strides [1, n]>
// CHECK-NEXT:    hostir.launch @segment0[n, d] (%[[X]], %[[S]]) into (%[[Y]])
// CHECK-NEXT:    return %[[Y]]
// CHECK:       func.func private @segment0
// CHECK-SAME:    (%{{.+}}: !fusion.tensor<[s0, s1], f32> {fusion.strides = #fusion.sizes<[1, s0]>}, %{{.+}}: f64)
// CHECK-SAME:    -> (!fusion.tensor<[s0, s1], f32> {fusion.strides = #fusion.sizes<[1, s0]>})
// CHECK-SAME:    {fusion.kernel = ["s0", "s1"], fusion.symbols = {s1 = #fusion.symbol<divisor = 8>}}
// CHECK-NEXT:    fusion.splat
// CHECK-NEXT:    fusion.mul {{.*}} {fusion.place = #fusion.place<rows [s1:1, s0:s1], columns []>}
!t = !fusion.tensor<[n, d], f32>
func.func @scale(%x: !t {fusion.order = array<i64: 1, 0>}, %s: f64) -> !t
    attributes {fusion.symbols = {d = #fusion.symbol<divisor = 8>}} {
  %y = fusion.segment(%x, %s) : (!t, f64) -> !t {
  ^bb0(%a: !t, %b: f64):
    %0 = fusion.splat %b : f64 to !t
    %1 = fusion.mul %a, %0 {fusion.order = array<i64: 1, 0>,
                            fusion.place = #fusion.place<rows [d:1, n:d], columns []>} : !t
    fusion.yield %1 : !t
  }
  return %y : !t
}

// -----

// Symbols and locations do not tell segments apart. Strides and operands do.
// CHECK-LABEL: func.func @sharing
// CHECK:         hostir.launch @segment0[n]
// CHECK:         hostir.launch @segment0[m]
// CHECK:         hostir.launch @segment1[n]
// CHECK:         hostir.launch @segment2[n]
// CHECK-COUNT-3: func.func private
// CHECK-NOT:     func.func
!n = !fusion.tensor<[n], f32>
!m = !fusion.tensor<[m], f32>
func.func @sharing(%x: !n, %y: !m, %z: !n {fusion.strides = #fusion.sizes<[2]>}) -> (!n, !m, !n, !n) {
  %0 = fusion.segment(%x, %x) : (!n, !n) -> !n {
  ^bb0(%a: !n, %b: !n):
    %r = fusion.sub %a, %b {fusion.place = #fusion.place<rows [n:1], columns []>} : !n
    fusion.yield %r : !n
  }
  %1 = fusion.segment(%y, %y) : (!m, !m) -> !m {
  ^bb0(%a: !m, %b: !m):
    %r = fusion.sub %a, %b {fusion.place = #fusion.place<rows [m:1], columns []>} : !m
    fusion.yield %r : !m
  }
  %2 = fusion.segment(%x, %z) : (!n, !n) -> !n {
  ^bb0(%a: !n, %b: !n):
    %r = fusion.sub %a, %b {fusion.place = #fusion.place<rows [n:1], columns []>} : !n
    fusion.yield %r : !n
  }
  %3 = fusion.segment(%x, %x) : (!n, !n) -> !n {
  ^bb0(%a: !n, %b: !n):
    %r = fusion.sub %b, %a {fusion.place = #fusion.place<rows [n:1], columns []>} : !n
    fusion.yield %r : !n
  }
  return %0, %1, %2, %3 : !n, !m, !n, !n
}

// -----

// CHECK-LABEL: func.func @forced
// CHECK-NOT:     fusion.schedule
// CHECK:       func.func private @segment0
// CHECK-SAME:    fusion.schedule = #fusion.schedule<inner = rows, row_threads = 64>
func.func @forced(%x: !fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32>
    attributes {fusion.schedule = #fusion.schedule<inner = rows, row_threads = 64>} {
  %0 = fusion.copy %x : <[n], f32>
  return %0 : !fusion.tensor<[n], f32>
}

// -----

// A launch describes its checks, and the kernel avoids a name that is taken.
// CHECK-LABEL: func.func @segment0(
// CHECK:         hostir.launch @segment0_{{.*}} {checks = ["fusion.gather at model.py:3:5"]}
!t = !fusion.tensor<[n], f32>
!i = !fusion.tensor<[n], i64>
func.func @segment0(%x: !t, %i: !i) -> !t {
  %y = fusion.segment(%x, %i) : (!t, !i) -> !t {
  ^bb0(%a: !t, %b: !i):
    %0 = fusion.gather %a[%b] dim 0 {fusion.place = #fusion.place<rows [n:1], columns []>}
        : !t, !i loc("model.py":3:5)
    fusion.yield %0 : !t
  }
  return %y : !t
}

// -----

// Only what is not known to hold is required, and each condition once.
// CHECK-LABEL: func.func @requirements
// CHECK-NEXT:    hostir.require <m in [1, 9]>, "recorded"
// CHECK-NEXT:    hostir.require <n - 4 in [0, 9223372036854775807]>, "fusion.slice: expected the slice to lie inside dimension 0, but 4 <= n is false"
// CHECK-NEXT:    hostir.require <m - n in [0, 0]>, "fusion.reshape: expected as many elements in [n] as in [m], but n == m is false"
// CHECK-NOT:     hostir.require
!n = !fusion.tensor<[n], f32>
!m = !fusion.tensor<[m], f32>
func.func @requirements(%x: !n, %y: !m) -> !m
    attributes {fusion.requires = [[#fusion.range<m in [1, 9]>, "recorded", loc(unknown)]]} {
  %0 = fusion.slice %x from [0] : !n to [4]
  %1 = fusion.slice %x from [1] : !n to [3]
  %2 = fusion.reshape %x : !n to [1, n]
  %3 = fusion.segment(%x) : (!n) -> !m {
  ^bb0(%a: !n):
    %r = fusion.reshape %a {fusion.place = #fusion.place<rows [m:1], columns []>} : !n to [m]
    fusion.yield %r : !m
  }
  return %3 : !m
}

// -----

// CHECK-LABEL: func.func @calls_and_scalars
// CHECK-SAME:    (%[[X:.+]]: !hostir.buffer<[], f32> {fusion.donated}, %{{.+}}: i64 {fusion.size = #fusion.size<n>})
// CHECK-NEXT:    %[[ITEM:.+]] = hostir.item %[[X]] : <[], f32> to f64
// CHECK-NEXT:    %[[HALF:.+]] = fusion.scalar 0.5
// CHECK-NEXT:    %[[R:.+]] = hostir.call "make"(%[[ITEM]], %[[HALF]]) {{.*}} -> !hostir.buffer<[k, n], f32, strides [1, k]>
// CHECK-NEXT:    %[[K:.+]] = fusion.size k
// CHECK-NEXT:    return %[[R]], %[[K]]
func.func @calls_and_scalars(%x: !fusion.tensor<[], f32> {fusion.donated},
                             %n: i64 {fusion.size = #fusion.size<n>})
    -> (!fusion.tensor<[k, n], f32>, i64) {
  %item = fusion.item %x : <[], f32>
  %half = fusion.scalar 0.5
  %0 = fusion.call "make"(%item, %half) {orders = [array<i64: 1, 0>]}
      : (f64, f64) -> !fusion.tensor<[k, n], f32>
  %k = fusion.size k
  return %0, %k : !fusion.tensor<[k, n], f32>, i64
}

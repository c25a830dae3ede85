// RUN: fuser-opt %s --fusion-segment --fusion-verify-placements \
// RUN:   | FileCheck %s --implicit-check-not=fusion.segment

// Where programs are cut, and the reasons given.

!h = !fusion.tensor<[n, n], bf16>
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
!one = !fusion.tensor<[], f32>
!ids = !fusion.tensor<[n], i64>

// CHECK-LABEL: func.func @by_hand
// CHECK-NEXT:    %[[A:.+]] = fusion.segment(%arg0)
// CHECK:         %[[CUT:.+]] = fusion.cut %[[A]]
// CHECK-NEXT:    fusion.segment(%[[CUT]]) {cuts = ["operand 0: the program cuts here"]}
func.func @by_hand(%x: !f) -> !f {
  %a = fusion.add %x, %x : !f
  %cut = fusion.cut %a : !f
  %b = fusion.add %cut, %cut : !f
  return %b : !f
}

// CHECK-LABEL: func.func @cycle_through_matmul
// CHECK-NEXT:    %[[A:.+]] = fusion.segment(%arg0)
// CHECK:         %[[P:.+]] = fusion.matmul %[[A]], %[[A]]
// CHECK-NEXT:    fusion.segment(%[[A]], %[[P]])
// CHECK-SAME:      "operand 0: another step must run between them"
func.func @cycle_through_matmul(%x: !f) -> !f {
  %a = fusion.exp %x : !f
  %p = fusion.matmul %a, %a : !f, !f
  %y = fusion.add %a, %p : !f
  return %y : !f
}

// Each merge alone is acyclic, but the two together would not be.
// CHECK-LABEL: func.func @crossed_siblings
// CHECK-COUNT-3: fusion.segment
func.func @crossed_siblings(%x: !f, %y: !f) -> (!f, !f) {
  %a = fusion.sin %x : !f
  %b = fusion.sin %y : !f
  %p = fusion.matmul %a, %a : !f, !f
  %q = fusion.matmul %b, %b : !f, !f
  %c = fusion.add %y, %p : !f
  %d = fusion.add %x, %q : !f
  return %c, %d : !f, !f
}

// CHECK-LABEL: func.func @siblings
// CHECK-NEXT:    :3 = fusion.segment(%arg0)
func.func @siblings(%x: !f) -> (!v, !v, !f) {
  %low = fusion.reduce min %x over [1] : !f
  %high = fusion.reduce max %x over [1] : !f
  %y = fusion.neg %x : !f
  return %low, %high, %y : !v, !v, !f
}

// CHECK-LABEL: func.func @unrelated
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:         fusion.segment(%arg1)
func.func @unrelated(%x: !f, %y: !f) -> (!f, !f) {
  %a = fusion.neg %x : !f
  %b = fusion.neg %y : !f
  return %a, %b : !f, !f
}

// A sum across the rows is a total of the kernel that sums along them.
// CHECK-LABEL: func.func @row_and_column_sums
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:           over [1] {{.*}}<rows [n:n], columns [n:1]>
// CHECK-NEXT:      over [0] {{.*}}<rows [n:n], columns [n:1]>
func.func @row_and_column_sums(%x: !f) -> (!v, !v) {
  %rows = fusion.reduce sum %x over [1] : !f
  %columns = fusion.reduce sum %x over [0] : !f
  return %rows, %columns : !v, !v
}

// A variance cannot be one. Both kernels repeat the cheap cast and product, and no temporary is stored.
// CHECK-LABEL: func.func @row_sums_and_column_variances
// CHECK-NEXT:    fusion.segment(%arg0, %arg1)
// CHECK:           fusion.mul
// CHECK-NEXT:      <rows [n:n], columns [n:1]>
// CHECK:         fusion.segment(%arg0, %arg1)
// CHECK:           fusion.mul
// CHECK-NEXT:      <rows [n:1], columns [n:n]>
func.func @row_sums_and_column_variances(%x: !h, %w: !v) -> (!v, !v) {
  %wide = fusion.cast %x : !h to f32
  %ws = fusion.broadcast %w dims [1] : !v to [n, n]
  %scaled = fusion.mul %wide, %ws : !f
  %rows = fusion.reduce sum %scaled over [1] : !f
  %columns = fusion.reduce variance %scaled over [0] : !f
  return %rows, %columns : !v, !v
}

// The cut falls after the narrowing cast, and before the widening one.
// CHECK-LABEL: func.func @narrow_cut
// CHECK-NEXT:    :2 = fusion.segment(%arg0){{.*}} -> (!fusion.tensor<[n, n], bf16>, !fusion.tensor<[n], f32>)
// CHECK:         fusion.segment({{.*}}"operand 0: one reduces along memory and the other across it"]} : (!fusion.tensor<[n, n], bf16>) ->
func.func @narrow_cut(%x: !f) -> (!v, !v) {
  %e = fusion.exp %x : !f
  %narrow = fusion.cast %e : !f to bf16
  %wide = fusion.cast %narrow : !h to f32
  %rows = fusion.reduce sum %wide over [1] : !f
  %columns = fusion.reduce variance %wide over [0] : !f
  return %rows, %columns : !v, !v
}

// Element (i, j) needs the sum of row j, so one of the two reads is elsewhere.
// CHECK-LABEL: func.func @other_row
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:           fusion.rsqrt
// CHECK:         fusion.segment({{.*}}"operand 0: they have different rows"
// CHECK-NOT:       fusion.rsqrt
func.func @other_row(%x: !f) -> !f {
  %sum = fusion.reduce sum %x over [1] : !f
  %scale = fusion.rsqrt %sum : !v
  %down = fusion.broadcast %scale dims [0] : !v to [n, n]
  %across = fusion.broadcast %scale dims [1] : !v to [n, n]
  %y = fusion.mul %down, %across : !f
  return %y : !f
}

// CHECK-LABEL: func.func @reversed_rows
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:         fusion.segment({{.*}}"operand 0: they have different rows"
func.func @reversed_rows(%x: !f) -> !v {
  %sum = fusion.reduce sum %x over [1] : !f
  %flipped = fusion.slice %sum from [n - 1] step [-1] : !v to [n]
  %y = fusion.neg %flipped : !v
  return %y : !v
}

// Its schedule can split the one row among blocks.
// CHECK-LABEL: func.func @whole_tensor
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK-COUNT-2:   <rows [], columns [n:1]>
func.func @whole_tensor(%x: !v) -> !v {
  %sum = fusion.reduce sum %x over [0] : !v
  %sums = fusion.broadcast %sum dims [] : !one to [n]
  %y = fusion.div %x, %sums : !v
  return %y : !v
}

// CHECK-LABEL: func.func @small_reduction
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:         fusion.segment({{.*}}the reduction is too small to shape the kernel
// CHECK:           <rows [16777216:1], columns []>
!large = !fusion.tensor<[64, 262144], f32>
func.func @small_reduction(%few: !fusion.tensor<[64, 8], f32>, %x: !large) -> !large {
  %sum = fusion.reduce sum %few over [1] : <[64, 8], f32>
  %sums = fusion.broadcast %sum dims [0] : <[64], f32> to [64, 262144]
  %y = fusion.mul %x, %sums : !large
  return %y : !large
}

// CHECK-LABEL: func.func @costly_under_broadcast
// CHECK-NEXT:    fusion.segment(%arg1) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], bf16>
// CHECK:         fusion.segment({{.*}}recomputing it costs more than storing it
func.func @costly_under_broadcast(%x: !h, %w: !v) -> !h {
  %a = fusion.sin %w : !v
  %b = fusion.lgamma %a : !v
  %c = fusion.erfinv %b : !v
  %narrow = fusion.cast %c : !v to bf16
  %scales = fusion.broadcast %narrow dims [1] : <[n], bf16> to [n, n]
  %y = fusion.mul %x, %scales : !h
  return %y : !h
}

// CHECK-LABEL: func.func @unequal_results
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:         fusion.segment({{.*}}they store different numbers of elements
func.func @unequal_results(%x: !v) -> (!v, !f) {
  %a = fusion.neg %x : !v
  %wide = fusion.broadcast %a dims [0] : !v to [n, n]
  %b = fusion.abs %wide : !f
  return %a, %b : !v, !f
}

// CHECK-LABEL: func.func @scan_in_place
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK-COUNT-3:   <rows [n:n], columns [n:1]>
func.func @scan_in_place(%x: !f) -> !f {
  %scan = fusion.cumsum %x dim 1 : !f
  %max = fusion.reduce max %scan over [1] : !f
  %maxes = fusion.broadcast %max dims [0] : !v to [n, n]
  %y = fusion.div %scan, %maxes : !f
  return %y : !f
}

// CHECK-LABEL: func.func @scan_at_other_column
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:         fusion.segment({{.*}}they have different rows
func.func @scan_at_other_column(%x: !f) -> !f {
  %scan = fusion.cumsum %x dim 1 : !f
  %flipped = fusion.slice %scan from [0, n - 1] step [1, -1] : !f to [n, n]
  %y = fusion.neg %flipped : !f
  return %y : !f
}

// The updates are inlined. The input and the result are in memory.
// CHECK-LABEL: func.func @scatter
// CHECK-NEXT:    %[[ZEROS:.+]] = fusion.segment()
// CHECK:         fusion.segment(%arg0, %[[ZEROS]], %arg1) {cuts = ["operand 1: a scatter needs it in memory"]}
// CHECK:           fusion.tanh
// CHECK-NEXT:      fusion.scatter add {{.*}}<rows [n:1], columns [n:n]>
// CHECK:         fusion.segment({{.*}}"operand 0: a scatter needs it in memory"
func.func @scatter(%x: !f, %ids: !ids) -> !f {
  %zero = fusion.constant 0.0 : !one
  %zeros = fusion.broadcast %zero dims [] : !one to [n, n]
  %updates = fusion.tanh %x : !f
  %sums = fusion.scatter add %zeros[%ids], %updates dim 0 : !f, !ids
  %y = fusion.neg %sums : !f
  return %y : !f
}

// Reading the old rows in the scatter's kernel would force a copy of them all.
// CHECK-LABEL: func.func @scatter_of_old_values
// CHECK-NEXT:    %[[ROWS:.+]] = fusion.segment(%arg0, %arg1)
// CHECK:           fusion.gather
// CHECK:         fusion.segment(%arg0, %arg2, %[[ROWS]])
func.func @scatter_of_old_values(%cache: !f, %from: !ids, %to: !ids) -> (!f {fusion.updates = 0}) {
  %rows = fusion.gather %cache[%from] dim 0 : !f, !ids
  %new = fusion.scatter set unique %cache[%to], %rows dim 0 : !f, !ids
  return %new : !f
}

// Each step reads the last at two other indices, so inlining doubles the code.
// CHECK-LABEL: func.func @doubling
// CHECK-NEXT:    fusion.segment(%arg0
// CHECK:         fusion.segment({{.*}}one kernel would be too large
func.func @doubling(%v0: !fusion.tensor<[8], f32>, %i: !fusion.tensor<[8], i32>, %j: !fusion.tensor<[8], i32>)
    -> !fusion.tensor<[8], f32> {
  %a1 = fusion.gather %v0[%i] dim 0 : <[8], f32>, <[8], i32>
  %b1 = fusion.gather %v0[%j] dim 0 : <[8], f32>, <[8], i32>
  %v1 = fusion.add %a1, %b1 : <[8], f32>
  %a2 = fusion.gather %v1[%i] dim 0 : <[8], f32>, <[8], i32>
  %b2 = fusion.gather %v1[%j] dim 0 : <[8], f32>, <[8], i32>
  %v2 = fusion.add %a2, %b2 : <[8], f32>
  %a3 = fusion.gather %v2[%i] dim 0 : <[8], f32>, <[8], i32>
  %b3 = fusion.gather %v2[%j] dim 0 : <[8], f32>, <[8], i32>
  %v3 = fusion.add %a3, %b3 : <[8], f32>
  %a4 = fusion.gather %v3[%i] dim 0 : <[8], f32>, <[8], i32>
  %b4 = fusion.gather %v3[%j] dim 0 : <[8], f32>, <[8], i32>
  %v4 = fusion.add %a4, %b4 : <[8], f32>
  %a5 = fusion.gather %v4[%i] dim 0 : <[8], f32>, <[8], i32>
  %b5 = fusion.gather %v4[%j] dim 0 : <[8], f32>, <[8], i32>
  %v5 = fusion.add %a5, %b5 : <[8], f32>
  %a6 = fusion.gather %v5[%i] dim 0 : <[8], f32>, <[8], i32>
  %b6 = fusion.gather %v5[%j] dim 0 : <[8], f32>, <[8], i32>
  %v6 = fusion.add %a6, %b6 : <[8], f32>
  %a7 = fusion.gather %v6[%i] dim 0 : <[8], f32>, <[8], i32>
  %b7 = fusion.gather %v6[%j] dim 0 : <[8], f32>, <[8], i32>
  %v7 = fusion.add %a7, %b7 : <[8], f32>
  %a8 = fusion.gather %v7[%i] dim 0 : <[8], f32>, <[8], i32>
  %b8 = fusion.gather %v7[%j] dim 0 : <[8], f32>, <[8], i32>
  %v8 = fusion.add %a8, %b8 : <[8], f32>
  %a9 = fusion.gather %v8[%i] dim 0 : <[8], f32>, <[8], i32>
  %b9 = fusion.gather %v8[%j] dim 0 : <[8], f32>, <[8], i32>
  %v9 = fusion.add %a9, %b9 : <[8], f32>
  return %v9 : !fusion.tensor<[8], f32>
}

// RUN: fuser-opt %s --fusion-infer-allocation-order | FileCheck %s

!full = !fusion.tensor<[n, n, n, n], f32>
!matrix = !fusion.tensor<[n, n], f32>
#last = array<i64: 0, 2, 3, 1>

// CHECK-LABEL: @relu
// CHECK-SAME:    -> ({{.*}} {fusion.order = array<i64: 0, 2, 3, 1>})
// CHECK-NEXT:    fusion.constant 0.0 : <
// CHECK-NEXT:    fusion.max {{.*}} {fusion.order = array<i64: 0, 2, 3, 1>}
func.func @relu(%x: !full {fusion.order = #last}) -> !full {
  %zero = fusion.constant 0.0 : !full
  %y = fusion.max %x, %zero : !full
  return %y : !full
}

// CHECK-LABEL: @order_from_strides
// CHECK-SAME:    -> ({{.*}} {fusion.order = array<i64: 0, 2, 3, 1>})
func.func @order_from_strides(
    %x: !fusion.tensor<[2, 4, 8, 8], f32> {fusion.strides = #fusion.sizes<[256, 1, 32, 4]>})
    -> !fusion.tensor<[2, 4, 8, 8], f32> {
  %y = fusion.neg %x : <[2, 4, 8, 8], f32>
  return %y : !fusion.tensor<[2, 4, 8, 8], f32>
}

// CHECK-LABEL: @scalars
// CHECK:         fusion.add %{{.}}, %{{.}} : <
// CHECK-COUNT-3: fusion.add {{.*}} {fusion.order = array<i64: 0, 2, 3, 1>}
func.func @scalars(%x: !full {fusion.order = #last}, %s: f64, %t: f64) -> (!full, !full, !full) {
  %a = fusion.splat %s : f64 to !full
  %b = fusion.splat %t : f64 to !full
  %both = fusion.add %a, %b : !full
  %0 = fusion.add %x, %a : !full
  %1 = fusion.add %a, %x : !full
  %2 = fusion.add %both, %x : !full
  return %0, %1, %2 : !full, !full, !full
}

// CHECK-LABEL: @four_axes_beat_two
// CHECK-COUNT-2: fusion.add {{.*}} {fusion.order = array<i64: 1, 0, 2, 3>}
func.func @four_axes_beat_two(
    %x: !fusion.tensor<[n, 1, 1, n], f32> {fusion.order = array<i64: 0, 2, 1, 3>},
    %b: !full {fusion.order = array<i64: 1, 0, 2, 3>}) -> (!full, !full) {
  %a = fusion.broadcast %x dims [0, 1, 2, 3] : <[n, 1, 1, n], f32> to [n, n, n, n]
  %0 = fusion.add %a, %b : !full
  %1 = fusion.add %b, %a : !full
  return %0, %1 : !full, !full
}

// CHECK-LABEL: @three_axes_beat_two
// CHECK-COUNT-2: fusion.add {{.*}} {fusion.order = array<i64: 1, 0, 2, 3>}
func.func @three_axes_beat_two(
    %x: !fusion.tensor<[n, 1, 1, n], f32> {fusion.order = array<i64: 0, 2, 1, 3>},
    %y: !fusion.tensor<[n, n, n, 1], f32> {fusion.order = array<i64: 1, 0, 2, 3>})
    -> (!full, !full) {
  %a = fusion.broadcast %x dims [0, 1, 2, 3] : <[n, 1, 1, n], f32> to [n, n, n, n]
  %b = fusion.broadcast %y dims [0, 1, 2, 3] : <[n, n, n, 1], f32> to [n, n, n, n]
  %0 = fusion.add %a, %b : !full
  %1 = fusion.add %b, %a : !full
  return %0, %1 : !full, !full
}

// CHECK-LABEL: @leftmost_wins_a_tie
// CHECK-NEXT:    fusion.add {{.*}} {fusion.order = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT:    fusion.add {{.*}} {fusion.order = array<i64: 1, 0, 2, 3>}
!tie = !fusion.tensor<[n, n, 1, 1], f32>
func.func @leftmost_wins_a_tie(%a: !tie {fusion.order = array<i64: 0, 2, 1, 3>},
                               %b: !tie {fusion.order = array<i64: 1, 0, 2, 3>}) -> (!tie, !tie) {
  %0 = fusion.add %a, %b : !tie
  %1 = fusion.add %b, %a : !tie
  return %0, %1 : !tie, !tie
}

// CHECK-LABEL: @three_axes_beat_one
// CHECK-SAME:    -> ({{.*}} {fusion.order = array<i64: 3, 2, 0, 1>})
func.func @three_axes_beat_one(
    %x: !fusion.tensor<[1, n, n, n], f32> {fusion.order = array<i64: 3, 2, 0, 1>},
    %y: !fusion.tensor<[n, 1, 1, 1], f32>) -> !full {
  %a = fusion.broadcast %x dims [0, 1, 2, 3] : <[1, n, n, n], f32> to [n, n, n, n]
  %b = fusion.broadcast %y dims [0, 1, 2, 3] : <[n, 1, 1, 1], f32> to [n, n, n, n]
  %0 = fusion.add %a, %b : !full
  return %0 : !full
}

// CHECK-LABEL: @factories_have_no_order
// CHECK:         fusion.add %{{[a-z0-9_]+}}, %{{[a-z0-9_]+}} : <
// CHECK-COUNT-3: fusion.add {{.*}} {fusion.order = array<i64: 1, 0>}
!filled = !fusion.tensor<[16, 32], f32>
func.func @factories_have_no_order(%x: !fusion.tensor<[16, 1], f32> {fusion.order = array<i64: 1, 0>})
    -> (!filled, !filled, !filled) {
  %a = fusion.broadcast %x dims [0, 1] : <[16, 1], f32> to [16, 32]
  %one = fusion.constant 1.0 : !filled
  %two = fusion.constant 2.0 : !filled
  %three = fusion.add %one, %two : !filled
  %0 = fusion.add %a, %one : !filled
  %1 = fusion.add %one, %a : !filled
  %2 = fusion.add %three, %a : !filled
  return %0, %1, %2 : !filled, !filled, !filled
}

// CHECK-LABEL: @no_order_is_row_major
// CHECK-SAME:    -> ({{.*}} {fusion.order = array<i64: 0, 1>})
func.func @no_order_is_row_major() -> !filled {
  %0 = fusion.iota dim 0 : !filled
  return %0 : !filled
}

// CHECK-LABEL: @broadcasts
// CHECK-NEXT:    {fusion.order = array<i64: 0, 3, 5, 7, 1, 4, 6, 2>}
// CHECK-NEXT:    {fusion.order = array<i64: 0, 2, 3, 1>}
func.func @broadcasts(%x: !full {fusion.order = #last}, %v: !fusion.tensor<[n], f32>) {
  %0 = fusion.broadcast %x dims [1, 2, 4, 6] : !full to [1, n, n, 1, n, 1, n, 1]
  %1 = fusion.broadcast %v dims [1] : <[n], f32> to [1, n, 1, 1]
  return
}

// CHECK-LABEL: @select
// CHECK-SAME:    -> ({{.*}} {fusion.order = array<i64: 0, 2, 3, 1>})
func.func @select(%a: !full {fusion.order = #last}, %b: !full {fusion.order = #last},
                  %c: !full {fusion.order = #last}) -> !full {
  %zero = fusion.constant 0.0 : !full
  %positive = fusion.compare gt %a, %zero : !full
  %0 = fusion.select %positive, %b, %c : !full
  return %0 : !full
}

// CHECK-LABEL: @reductions
// CHECK-NEXT:    fusion.reduce {{.*}} {fusion.order = array<i64: 1, 2, 0>}
// CHECK-NEXT:    fusion.reduce {{.*}} {fusion.order = array<i64: 1, 0>}
// CHECK-NEXT:    fusion.broadcast %arg1 dims [0, 1] : <
// CHECK-NEXT:    fusion.add {{.*}} {fusion.order = array<i64: 1, 0>}
// CHECK-NEXT:    fusion.broadcast {{.*}} {fusion.order = array<i64: 0, 3, 2, 1>}
func.func @reductions(%x: !full {fusion.order = array<i64: 1, 2, 3, 0>},
                      %y: !fusion.tensor<[n, 1], f32>) {
  %0 = fusion.reduce sum %x over [1] : !full
  %1 = fusion.reduce sum %0 over [1] : <[n, n, n], f32>
  %2 = fusion.broadcast %y dims [0, 1] : <[n, 1], f32> to [n, n]
  %3 = fusion.add %2, %1 : !matrix
  %4 = fusion.broadcast %1 dims [1, 2] : !matrix to [1, n, n, 1]
  return
}

// A statistic stays a broadcast while constants are added to it.
// CHECK-LABEL: @broadcast_axes_last
// CHECK:         fusion.add {{.*}} {fusion.order = array<i64: 1, 0>}
// CHECK-NEXT:    fusion.mul %{{.}}, %arg0 : <
func.func @broadcast_axes_last(%x: !matrix, %v: !fusion.tensor<[n], f32>) -> !matrix {
  %rows = fusion.broadcast %v dims [0] : <[n], f32> to [n, n]
  %eps = fusion.constant 1.0e-6 : !matrix
  %scale = fusion.add %rows, %eps : !matrix
  %0 = fusion.mul %scale, %x : !matrix
  return %0 : !matrix
}

// CHECK-LABEL: @views
// CHECK-NEXT:    fusion.transpose {{.*}} {fusion.order = array<i64: 1, 3, 0, 2>}
// CHECK-NEXT:    fusion.slice {{.*}} {fusion.order = array<i64: 0, 2, 3, 1>}
// CHECK-NEXT:    fusion.reshape {{.*}} {fusion.order = array<i64: 0, 2, 1>} {{.*}} to [b, c, h*w]
// CHECK-NEXT:    fusion.reshape %arg0 : {{.*}} to [b, c*h, w]
// CHECK-NEXT:    fusion.reshape {{.*}} {fusion.order = array<i64: 0, 2, 1>} {{.*}} to [b, c, w]
func.func @views(%x: !fusion.tensor<[b, c, h, w], f32> {fusion.order = #last}) {
  %0 = fusion.transpose %x [3, 0, 1, 2] : <[b, c, h, w], f32>
  %1 = fusion.slice %x from [0, 0, 0, 0] : <[b, c, h, w], f32> to [b, c, 1, w]
  %2 = fusion.reshape %x : <[b, c, h, w], f32> to [b, c, h*w]
  %3 = fusion.reshape %x : <[b, c, h, w], f32> to [b, c*h, w]
  %4 = fusion.reshape %1 : <[b, c, 1, w], f32> to [b, c, w]
  return
}

// CHECK-LABEL: @pad_concat_and_libraries
// CHECK-NEXT:    fusion.pad {{.*}} {fusion.order = array<i64: 1, 0>}
// CHECK-NEXT:    fusion.concat {{.*}} {fusion.order = array<i64: 1, 0>}
// CHECK-NEXT:    fusion.matmul %arg0, %arg0 : <
// CHECK-NEXT:    fusion.add %{{.}}, %arg0 : <
// CHECK-NEXT:    fusion.call
// CHECK-NEXT:    fusion.add {{.*}} {fusion.order = array<i64: 1, 0>}
func.func @pad_concat_and_libraries(%x: !matrix {fusion.order = array<i64: 1, 0>}, %y: !matrix) {
  %0 = fusion.pad %x low [0, 1] high [0, 1] with 0.0 : !matrix
  %1 = fusion.concat %x, %y dim 0 : !matrix, !matrix
  %2 = fusion.matmul %x, %x : !matrix, !matrix
  %3 = fusion.add %2, %x : !matrix
  %4 = fusion.call "solve"(%y) {orders = [array<i64: 1, 0>]} : (!matrix) -> !matrix
  %5 = fusion.add %4, %y : !matrix
  return
}

// Stated layouts, updates and views keep what they have.
// CHECK-LABEL: @signature_wins
// CHECK-SAME:    -> ({{[^{]*}} {fusion.order = array<i64: 0, 1>},
// CHECK-SAME:        {fusion.strides = #fusion.sizes<[2*n, 1]>},
// CHECK-SAME:        {fusion.updates = 1 : i64}, !fusion.tensor<[n, n], f32>)
// CHECK-NEXT:    fusion.neg %arg0 : <
// CHECK-NEXT:    fusion.abs %arg0 : <
// CHECK-NEXT:    fusion.exp %arg0 : <
func.func @signature_wins(%x: !matrix {fusion.order = array<i64: 1, 0>}, %y: !matrix)
    -> (!matrix {fusion.order = array<i64: 0, 1>},
        !matrix {fusion.strides = #fusion.sizes<[2*n, 1]>},
        !matrix {fusion.updates = 1}, !matrix) {
  %0 = fusion.neg %x : !matrix
  %1 = fusion.abs %x : !matrix
  %2 = fusion.exp %x : !matrix
  %3 = fusion.transpose %y [1, 0] : !matrix
  return %0, %1, %2, %3 : !matrix, !matrix, !matrix, !matrix
}

// The inferred order (0, 2, 1, 3) would split the batch of the product.
// CHECK-LABEL: @matmul_needs_its_batch_outermost
// CHECK-NEXT:    fusion.transpose {{.*}} {fusion.order = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT:    fusion.neg %0 : <
// CHECK-NEXT:    fusion.abs %0 : <
// CHECK-NEXT:    fusion.transpose {{.*}} {fusion.order = array<i64: 0, 1, 3, 2>}
func.func @matmul_needs_its_batch_outermost(%x: !fusion.tensor<[b, s, h, d], f32>)
    -> !fusion.tensor<[b, h, s, s], f32> {
  %heads = fusion.transpose %x [0, 2, 1, 3] : <[b, s, h, d], f32>
  %q = fusion.neg %heads : <[b, h, s, d], f32>
  %k = fusion.abs %heads : <[b, h, s, d], f32>
  %kt = fusion.transpose %k [0, 1, 3, 2] : <[b, h, s, d], f32>
  %0 = fusion.matmul %q, %kt : <[b, h, s, d], f32>, <[b, h, d, s], f32>
  return %0 : !fusion.tensor<[b, h, s, s], f32>
}

// A reshape that must be in memory gets an operand that it can be a view of.
// CHECK-LABEL: @flattened_result
// CHECK-NEXT:    fusion.neg %arg0 : <
func.func @flattened_result(%x: !matrix {fusion.order = array<i64: 1, 0>})
    -> !fusion.tensor<[n*n], f32> {
  %0 = fusion.neg %x : !matrix
  %1 = fusion.reshape %0 : !matrix to [n*n]
  return %1 : !fusion.tensor<[n*n], f32>
}

// CHECK-LABEL: @hints_are_kept
// CHECK-SAME:    -> ({{.*}} {fusion.order = array<i64: 1, 0>})
func.func @hints_are_kept(%x: !matrix) -> !matrix {
  %0 = fusion.neg %x {fusion.order = array<i64: 1, 0>} : !matrix
  %1 = fusion.exp %0 : !matrix
  return %1 : !matrix
}

// The strides reach the op before the cut, and those after it.
// CHECK-LABEL: @cut_with_strides
// CHECK-SAME:    -> ({{.*}} {fusion.order = array<i64: 1, 0>})
// CHECK-NEXT:    fusion.neg %arg0 {fusion.order = array<i64: 1, 0>}
// CHECK-NEXT:    fusion.cut
// CHECK-NEXT:    fusion.exp {{.*}} {fusion.order = array<i64: 1, 0>}
func.func @cut_with_strides(%x: !matrix) -> !matrix {
  %0 = fusion.neg %x : !matrix
  %1 = fusion.cut %0 strides [1, n + 8] : !matrix
  %2 = fusion.exp %1 : !matrix
  return %2 : !matrix
}

// A table that is read many times follows its reader, rather than its source.
// CHECK-LABEL: @broadcast_table
// CHECK-NEXT:    fusion.cos %arg1 : <
func.func @broadcast_table(%x: !full, %angles: !matrix {fusion.order = array<i64: 1, 0>}) -> !full {
  %table = fusion.cos %angles : !matrix
  %spread = fusion.broadcast %table dims [2, 3] : !matrix to [n, n, n, n]
  %y = fusion.mul %x, %spread : !full
  return %y : !full
}

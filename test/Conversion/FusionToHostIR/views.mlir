// RUN: fuser-opt %s --convert-fusion-to-hostir | FileCheck %s

!t = !fusion.tensor<[n, d], f32>
!tt = !fusion.tensor<[d, n], f32>
!square = !fusion.tensor<[d, d], f32>
!flat = !fusion.tensor<[n*d], f32>

// CHECK-LABEL: func.func @chain
// CHECK-NEXT:    %[[V:.+]] = hostir.view %arg0 offset 2*d - 1
// CHECK-SAME:      to <[3, d, n], f32, strides [0, -2, 2*d]>
// CHECK-NEXT:    return %[[V]], %arg0
func.func @chain(%x: !fusion.tensor<[n, 2*d], f32>)
    -> (!fusion.tensor<[3, d, n], f32>, !fusion.tensor<[n, 2*d], f32>) {
  %0 = fusion.slice %x from [0, 2*d - 1] step [1, -2] : <[n, 2*d], f32> to [n, d]
  %1 = fusion.transpose %0 [1, 0] : !t
  %2 = fusion.cut %1 : !tt
  %3 = fusion.broadcast %2 dims [1, 2] : !tt to [3, d, n]
  return %3, %x : !fusion.tensor<[3, d, n], f32>, !fusion.tensor<[n, 2*d], f32>
}

// CHECK-LABEL: func.func @reshapes_within_runs
// CHECK-NEXT:    hostir.view {{.*}} to <[b*s, 4, 16], f32, strides [192, 16, 1]>
// CHECK-NEXT:    return
func.func @reshapes_within_runs(%qkv: !fusion.tensor<[b, s, 192], f32>)
    -> !fusion.tensor<[b*s, 4, 16], f32> {
  %k = fusion.slice %qkv from [0, 0, 64] : <[b, s, 192], f32> to [b, s, 64]
  %0 = fusion.reshape %k : <[b, s, 64], f32> to [b*s, 4, 16]
  return %0 : !fusion.tensor<[b*s, 4, 16], f32>
}

// CHECK-LABEL: func.func @reshape_across_runs
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc : <[d*n], f32>
// CHECK-NEXT:    hostir.launch @[[RESHAPE:segment[0-9]+]][n, d] (%arg0) into (%[[Y]])
// CHECK-NEXT:    return %[[Y]]
func.func @reshape_across_runs(%x: !t {fusion.order = array<i64: 1, 0>}) -> !flat {
  %0 = fusion.reshape %x : !t to [n*d]
  return %0 : !flat
}

// CHECK-LABEL: func.func @copy_is_never_a_view
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[Y]])
// CHECK-NEXT:    return %[[Y]]
func.func @copy_is_never_a_view(%x: !t) -> !t {
  %0 = fusion.copy %x : !t
  return %0 : !t
}

// CHECK-LABEL: func.func @stated_layout_of_a_view
// CHECK-NEXT:    %[[V:.+]] = hostir.view %arg0
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc : <[d, n], f32>
// CHECK-NEXT:    hostir.launch {{.*}} (%[[V]]) into (%[[Y]])
// CHECK-NEXT:    return %[[V]], %[[Y]]
func.func @stated_layout_of_a_view(%x: !t)
    -> (!tt {fusion.order = array<i64: 1, 0>}, !tt {fusion.order = array<i64: 0, 1>}) {
  %0 = fusion.transpose %x [1, 0] : !t
  return %0, %0 : !tt, !tt
}

// The stated strides reach the allocation through the view.
// CHECK-LABEL: func.func @stated_layout_of_a_product
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc : <[n, d], f32, strides [d + 8, 1]>
// CHECK-NEXT:    hostir.matmul %arg0, %arg1 into %[[Y]]
// CHECK-NEXT:    %[[V:.+]] = hostir.view %[[Y]]
// CHECK-NEXT:    return %[[V]]
func.func @stated_layout_of_a_product(%x: !t, %w: !square)
    -> (!tt {fusion.strides = #fusion.sizes<[1, d + 8]>}) {
  %0 = fusion.matmul %x, %w : !t, !square
  %1 = fusion.transpose %0 [1, 0] : !t
  return %1 : !tt
}

// CHECK-LABEL: func.func @view_of_a_result
// CHECK-NEXT:    %[[W:.+]] = hostir.view %arg1 {{.*}} strides [1, d]>
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.matmul approx %arg0, %[[W]], %arg2 into %[[Y]]
// CHECK-NEXT:    %[[V:.+]] = hostir.view %[[Y]]
// CHECK-NEXT:    return %[[Y]], %[[V]]
func.func @view_of_a_result(%x: !t, %w: !square, %bias: !fusion.tensor<[d], f32>) -> (!t, !flat) {
  %wt = fusion.transpose %w [1, 0] : !square
  %0 = fusion.matmul approx %x, %wt, %bias : !t, !square, <[d], f32>
  %1 = fusion.reshape %0 : !t to [n*d]
  return %0, %1 : !t, !flat
}

// One operand has no adjacent elements, and the other repeats its row.
// CHECK-LABEL: func.func @operands_that_are_not_matrices
// CHECK-NEXT:    %[[L:.+]] = hostir.alloc : <[n, d], f32>
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[L]])
// CHECK:         %[[R:.+]] = hostir.alloc : <[d, d], f32>
// CHECK:         hostir.matmul %[[L]], %[[R]]
func.func @operands_that_are_not_matrices(%x: !t {fusion.strides = #fusion.sizes<[2*d, 2]>},
                                          %row: !fusion.tensor<[d], f32>) -> !t {
  %w = fusion.broadcast %row dims [1] : <[d], f32> to [d, d]
  %0 = fusion.matmul %x, %w : !t, !square
  return %0 : !t
}

// CHECK-LABEL: func.func @cut_with_the_strides_of_its_operand
// CHECK-NEXT:    %[[V:.+]] = hostir.view %arg0 {{.*}} strides [1, d]>
// CHECK-NEXT:    return %[[V]]
func.func @cut_with_the_strides_of_its_operand(%x: !t) -> !tt {
  %0 = fusion.transpose %x [1, 0] : !t
  %1 = fusion.cut %0 strides [1, d] : !tt
  return %1 : !tt
}

// CHECK-LABEL: func.func @cut_with_other_strides
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc : <[n, d], f32, strides [1, n]>
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[Y]])
// CHECK-NEXT:    return %[[Y]]
func.func @cut_with_other_strides(%x: !t) -> !t {
  %0 = fusion.cut %x strides [1, n] : !t
  return %0 : !t
}

// The product is stored as the first cut says, and only the second copies.
// CHECK-LABEL: func.func @two_cuts_of_a_product
// CHECK-NEXT:    %[[Y:.+]] = hostir.alloc : <[n, d], f32, strides [d + 8, 1]>
// CHECK-NEXT:    hostir.matmul %arg0, %arg1 into %[[Y]]
// CHECK-NEXT:    %[[Z:.+]] = hostir.alloc : <[n, d], f32, strides [1, n]>
// CHECK-NEXT:    hostir.launch {{.*}} (%[[Y]]) into (%[[Z]])
// CHECK-NEXT:    return %[[Z]]
func.func @two_cuts_of_a_product(%x: !t, %w: !square) -> !t {
  %0 = fusion.matmul %x, %w : !t, !square
  %1 = fusion.cut %0 strides [d + 8, 1] : !t
  %2 = fusion.cut %1 strides [1, n] : !t
  return %2 : !t
}

// CHECK:      func.func private @[[RESHAPE]](
// CHECK-NEXT:   fusion.reshape %arg0 {fusion.place = #fusion.place<rows [s0*s1:1], columns []>}

// RUN: fuser-opt %s --canonicalize | FileCheck %s

!t = !fusion.tensor<[n, d], f32>
!v = !fusion.tensor<[n], f32>

// CHECK-LABEL: @identities
// CHECK-NEXT:    %[[R:.+]] = fusion.neg %arg0
// CHECK-NEXT:    return %[[R]]
func.func @identities(%x: !t) -> !t {
  %0 = fusion.cast %x : !t to f32
  %1 = fusion.pad %0 low [0, 0] high [0, 0] with 1.0 : !t
  %2 = fusion.concat %1 dim 0 : !t
  %3 = fusion.broadcast %2 dims [0, 1] : !t to [n, d]
  %4 = fusion.reshape %3 : !t to [n, d]
  %5 = fusion.transpose %4 [0, 1] : !t
  %6 = fusion.slice %5 from [0, 0] : !t to [n, d]
  %7 = fusion.neg %6 : !t
  return %7 : !t
}

// CHECK-LABEL: @same_type_but_other_elements
// CHECK-NEXT:    fusion.transpose
// CHECK-NEXT:    fusion.slice
func.func @same_type_but_other_elements(%x: !fusion.tensor<[n, n], f32>) -> !fusion.tensor<[n, n], f32> {
  %0 = fusion.transpose %x [1, 0] : <[n, n], f32>
  %1 = fusion.slice %0 from [n - 1, 0] step [-1, 1] : <[n, n], f32> to [n, n]
  return %1 : !fusion.tensor<[n, n], f32>
}

// CHECK-LABEL: @results_do_not_become_views
// CHECK-NEXT:    fusion.cast
// CHECK-NEXT:    fusion.concat
func.func @results_do_not_become_views(%x: !v) -> (!v, !fusion.tensor<[n, 1], f32>) {
  %0 = fusion.cast %x : !v to f32
  %1 = fusion.concat %x dim 0 : !v
  %2 = fusion.reshape %1 : !v to [n, 1]
  return %0, %2 : !v, !fusion.tensor<[n, 1], f32>
}

// CHECK-LABEL: @kernels_are_left_alone
// CHECK-COUNT-2: fusion.reshape
func.func @kernels_are_left_alone(%x: !v) -> !v {
  %y = fusion.segment(%x) : (!v) -> !v {
  ^bb0(%a: !v):
    %0 = fusion.reshape %a : !v to [n]
    %1 = fusion.reshape %0 {fusion.place = #fusion.place<rows [n:1], columns []>} : !v to [n]
    fusion.yield %1 : !v
  }
  return %y : !v
}

// CHECK-LABEL: @transposes
// CHECK-NEXT:    %[[R:.+]] = fusion.transpose %arg0 [1, 0, 2]
// CHECK-NEXT:    return %[[R]], %arg0
func.func @transposes(%x: !fusion.tensor<[a, b, c], f32>)
    -> (!fusion.tensor<[b, a, c], f32>, !fusion.tensor<[a, b, c], f32>) {
  %0 = fusion.transpose %x [1, 2, 0] : <[a, b, c], f32>
  %1 = fusion.transpose %0 [0, 2, 1] : <[b, c, a], f32>
  %2 = fusion.transpose %0 [2, 0, 1] : <[b, c, a], f32>
  return %1, %2 : !fusion.tensor<[b, a, c], f32>, !fusion.tensor<[a, b, c], f32>
}

// CHECK-LABEL: @broadcasts
// CHECK-NEXT:    fusion.broadcast %arg0 dims [2] : <[n], f32> to [2, 3, n]
// CHECK-NEXT:    return
func.func @broadcasts(%x: !v) -> !fusion.tensor<[2, 3, n], f32> {
  %0 = fusion.broadcast %x dims [1] : !v to [1, n]
  %1 = fusion.broadcast %0 dims [0, 2] : <[1, n], f32> to [2, 3, n]
  return %1 : !fusion.tensor<[2, 3, n], f32>
}

// CHECK-LABEL: @reshapes
// CHECK-NEXT:    fusion.reshape %arg0 : <[n, d], f32> to [d, n]
// CHECK-NEXT:    return
func.func @reshapes(%x: !t) -> !fusion.tensor<[d, n], f32> {
  %0 = fusion.reshape %x : !t to [n*d]
  %1 = fusion.reshape %0 : <[n*d], f32> to [d, n]
  return %1 : !fusion.tensor<[d, n], f32>
}

// CHECK-LABEL: @slices
// CHECK-NEXT:    fusion.slice %arg0 from [4*n - 1] step [-4] : <[4*n], f32> to [n]
// CHECK-NEXT:    return
func.func @slices(%x: !fusion.tensor<[4*n], f32>) -> !v {
  %0 = fusion.slice %x from [1] step [2] : <[4*n], f32> to [2*n]
  %1 = fusion.slice %0 from [2*n - 1] step [-2] : <[2*n], f32> to [n]
  return %1 : !v
}

// CHECK-LABEL: @constraints_stay
// CHECK-COUNT-2: fusion.reshape
// CHECK-COUNT-2: fusion.slice
func.func @constraints_stay(%x: !v) -> (!v, !fusion.tensor<[2], f32>) {
  %0 = fusion.reshape %x : !v to [8]
  %1 = fusion.reshape %0 : <[8], f32> to [n]
  %2 = fusion.slice %x from [0] : !v to [4]
  %3 = fusion.slice %2 from [0] : <[4], f32> to [2]
  return %1, %3 : !v, !fusion.tensor<[2], f32>
}

// CHECK-LABEL: @exact_casts
// CHECK-NEXT:    fusion.cast %arg0 : <[], bf16> to f16
// CHECK-NEXT:    fusion.cast %arg1 : <[], ui8> to i8
// CHECK-NEXT:    fusion.cast %arg1 : <[], ui8> to i32
// CHECK-NEXT:    return
func.func @exact_casts(%x: !fusion.tensor<[], bf16>, %y: !fusion.tensor<[], ui8>)
    -> (!fusion.tensor<[], f16>, !fusion.tensor<[], i8>, !fusion.tensor<[], i32>) {
  %0 = fusion.cast %x : <[], bf16> to f32
  %1 = fusion.cast %0 : <[], f32> to f16
  %2 = fusion.cast %y : <[], ui8> to i16
  %3 = fusion.cast %2 : <[], i16> to i8
  %4 = fusion.cast %y : <[], ui8> to bf16
  %5 = fusion.cast %4 : <[], bf16> to i32
  return %1, %3, %5 : !fusion.tensor<[], f16>, !fusion.tensor<[], i8>, !fusion.tensor<[], i32>
}

// Each step loses range, precision, a fraction or a sign, or it saturates.
// CHECK-LABEL:   @lossy_casts
// CHECK-COUNT-9: fusion.cast
func.func @lossy_casts(%x: !fusion.tensor<[], f32>) -> !fusion.tensor<[], i8> {
  %0 = fusion.cast %x : <[], f32> to bf16
  %1 = fusion.cast %0 : <[], bf16> to f16
  %2 = fusion.cast %1 : <[], f16> to i32
  %3 = fusion.cast %2 : <[], i32> to f32
  %4 = fusion.cast %3 : <[], f32> to i16
  %5 = fusion.cast %4 : <[], i16> to i8
  %6 = fusion.cast %5 : <[], i8> to ui8
  %7 = fusion.cast %6 : <[], ui8> to f32
  %8 = fusion.cast %7 : <[], f32> to i8
  return %8 : !fusion.tensor<[], i8>
}

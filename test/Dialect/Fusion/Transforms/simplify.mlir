// RUN: fuser-opt %s --fusion-simplify --mlir-print-local-scope | fuser-opt --mlir-print-local-scope \
// RUN:   | FileCheck %s

!v = !fusion.tensor<[n], f32>
!t = !fusion.tensor<[n, d], f32>
!wide = !fusion.tensor<[n, 3*d], f32>
!none = !fusion.tensor<[n, 0], f32>

// CHECK-LABEL: @common_and_dead
// CHECK-NEXT:    %[[E:.+]] = fusion.exp %arg0
// CHECK-NEXT:    %[[A:.+]] = fusion.exp approx %arg0
// CHECK-NEXT:    %[[C:.+]] = fusion.cut %[[E]]
// CHECK-NEXT:    fusion.call
// CHECK-NEXT:    fusion.call
// CHECK-NEXT:    %[[R:.+]] = fusion.fma %[[E]], %[[C]], %[[A]]
// CHECK-NEXT:    return %[[R]]
func.func @common_and_dead(%x: !v) -> !v {
  %0 = fusion.exp %x : !v
  %1 = fusion.exp %x : !v
  %2 = fusion.exp approx %x : !v
  %3 = fusion.cut %1 : !v
  %dead = fusion.sin %0 : !v
  fusion.call "log"(%x) : (!v) -> ()
  fusion.call "log"(%x) : (!v) -> ()
  %4 = fusion.fma %0, %3, %2 : !v
  return %4 : !v
}

// Equal results are computed once, but stay apart. Views stay views.
// CHECK-LABEL: @results_keep_their_memory
// CHECK-NEXT:    %[[A:.+]] = fusion.exp %arg0
// CHECK-NEXT:    %[[B:.+]] = fusion.copy %[[A]] :
// CHECK-NEXT:    %[[V:.+]] = fusion.reshape %[[B]]
// CHECK-NEXT:    %[[C:.+]] = fusion.copy %arg0 :
// CHECK-NEXT:    %[[D:.+]] = fusion.copy %arg0 :
// CHECK-NEXT:    return %[[A]], %[[A]], %[[B]], %[[V]], %[[C]], %[[D]], %arg0
func.func @results_keep_their_memory(%x: !v) -> (!v, !v, !v, !fusion.tensor<[1, n], f32>, !v, !v, !v) {
  %a = fusion.exp %x : !v
  %b = fusion.exp %x : !v
  %view = fusion.reshape %b : !v to [1, n]
  %wide = fusion.cast %x : !v to f64
  %c = fusion.cast %wide : <[n], f64> to f32
  %d = fusion.copy %x : !v
  return %a, %a, %b, %view, %c, %d, %x : !v, !v, !v, !fusion.tensor<[1, n], f32>, !v, !v, !v
}

// CHECK-LABEL: @copies
// CHECK-NEXT:    %[[T:.+]] = fusion.transpose %arg0
// CHECK-NEXT:    %[[C:.+]] = fusion.copy %[[T]]
// CHECK-NEXT:    %[[R:.+]] = fusion.matmul %arg0, %[[C]]
// CHECK-NEXT:    return %[[R]]
func.func @copies(%x: !t) -> !fusion.tensor<[n, n], f32> {
  %0 = fusion.copy %x : !t
  %1 = fusion.cast %0 : !t to f32
  %2 = fusion.transpose %1 [1, 0] : !t
  %3 = fusion.copy %2 : <[d, n], f32>
  %4 = fusion.matmul %0, %3 : !t, <[d, n], f32>
  %5 = fusion.copy %4 : <[n, n], f32>
  return %5 : !fusion.tensor<[n, n], f32>
}

// CHECK-LABEL: @split_then_concat
// CHECK-NEXT:    %[[A:.+]] = fusion.slice %arg0 from [0, 0] : {{.*}} to [n, d]
// CHECK-NEXT:    %[[WHOLE:.+]] = fusion.neg %arg0
// CHECK-NEXT:    %[[BC:.+]] = fusion.slice %arg0 from [0, d] : {{.*}} to [n, 2*d]
// CHECK-NEXT:    %[[TURNED:.+]] = fusion.concat %[[BC]], %[[A]] dim 1
// CHECK-NEXT:    return %[[WHOLE]], %[[TURNED]]
func.func @split_then_concat(%x: !wide) -> (!wide, !wide) {
  %first = fusion.slice %x from [0, 0] : !wide to [n, d]
  %rest = fusion.slice %x from [0, d] : !wide to [n, 2*d]
  %whole = fusion.concat %first, %rest dim 1 : !t, <[n, 2*d], f32>
  %0 = fusion.neg %whole : !wide
  %a = fusion.slice %x from [0, 0] : !wide to [n, d]
  %b = fusion.slice %x from [0, d] : !wide to [n, d]
  %c = fusion.slice %x from [0, 2*d] : !wide to [n, d]
  %1 = fusion.concat %b, %c, %a dim 1 : !t, !t, !t
  return %0, %1 : !wide, !wide
}

// The last slice spans two inputs.
// CHECK-LABEL: @slice_of_concat
// CHECK-NEXT:    %[[ALL:.+]] = fusion.concat
// CHECK-NEXT:    %[[BACK:.+]] = fusion.slice %arg2 from [0, d - 1] step [1, -1]
// CHECK-NEXT:    %[[ACROSS:.+]] = fusion.slice %[[ALL]]
// CHECK-NEXT:    fusion.fma %arg1, %[[BACK]], %[[ACROSS]]
func.func @slice_of_concat(%a: !t, %b: !t, %c: !t) -> !t {
  %all = fusion.concat %a, %b, %c dim 1 : !t, !t, !t
  %0 = fusion.slice %all from [0, d] : !wide to [n, d]
  %1 = fusion.slice %all from [0, 3*d - 1] step [1, -1] : !wide to [n, d]
  %2 = fusion.slice %all from [0, 0] step [1, 2] : !wide to [n, d]
  %3 = fusion.fma %0, %1, %2 : !t
  return %3 : !t
}

// CHECK-LABEL: @empty_operands
// CHECK-NEXT:    %[[P:.+]] = fusion.constant 7.0 : <[n, d], f32>
// CHECK-NEXT:    %[[R:.+]] = fusion.add %arg0, %[[P]]
// CHECK-NEXT:    %[[E:.+]] = fusion.constant 0 : <[n, 0], f32>
// CHECK-NEXT:    return %[[R]], %[[E]]
func.func @empty_operands(%x: !t, %e: !none, %ids: !fusion.tensor<[0], i64>) -> (!t, !none) {
  %0 = fusion.concat %e, %x, %e dim 1 : !none, !t, !none
  %1 = fusion.scatter set %0[%ids], %e dim 1 : !t, <[0], i64>
  %2 = fusion.pad %e low [0, 0] high [0, d] with 7.0 : !none
  %3 = fusion.add %1, %2 : !t
  %4 = fusion.exp %e : !none
  return %3, %4 : !t, !none
}

// CHECK-LABEL: @empty_reductions
// CHECK-NEXT:    fusion.constant 0.0 : <[n], f32>
// CHECK-NEXT:    fusion.constant 1.0 : <[n], f32>
// CHECK-NEXT:    fusion.constant -inf : <[n], f32>
// CHECK-NEXT:    fusion.constant inf : <[n], f32>
// CHECK-NEXT:    fusion.constant nan : <[n], f32>
// CHECK-NEXT:    fusion.constant 0.0 : <[], i1>
// CHECK-NEXT:    return
func.func @empty_reductions(%e: !none, %b: !fusion.tensor<[0], i1>)
    -> (!v, !v, !v, !v, !v, !fusion.tensor<[], i1>) {
  %0 = fusion.reduce sum %e over [1] : !none
  %1 = fusion.reduce prod %e over [1] : !none
  %2 = fusion.reduce max %e over [1] : !none
  %3 = fusion.reduce min %e over [1] : !none
  %4 = fusion.reduce variance %e over [1] : !none
  %5 = fusion.reduce max %b over [0] : <[0], i1>
  return %0, %1, %2, %3, %4, %5 : !v, !v, !v, !v, !v, !fusion.tensor<[], i1>
}

// The sum with zero stays, since it turns -0 into 0.
// CHECK-LABEL: @one_hot
// CHECK-NEXT:    %[[ZERO:.+]] = fusion.constant 0.0 : <[n, d], f32>
// CHECK-NEXT:    %[[SAFE:.+]] = fusion.check_index %arg0 below d for "fusion.scatter"
// CHECK-NEXT:    %[[WIDE:.+]] = fusion.cast %[[SAFE]] : <[n, 1], i32> to i64
// CHECK-NEXT:    %[[INDEX:.+]] = fusion.broadcast %[[WIDE]]
// CHECK-NEXT:    %[[IOTA:.+]] = fusion.iota dim 1
// CHECK-NEXT:    %[[HIT:.+]] = fusion.compare eq %[[IOTA]], %[[INDEX]]
// CHECK-NEXT:    %[[UPDATE:.+]] = fusion.broadcast %arg1
// CHECK-NEXT:    %[[SUM:.+]] = fusion.add %[[ZERO]], %[[UPDATE]]
// CHECK-NEXT:    fusion.select %[[HIT]], %[[SUM]], %[[ZERO]]
func.func @one_hot(%labels: !fusion.tensor<[n, 1], i32>, %g: !fusion.tensor<[n, 1], f32>,
                   %d: i64 {fusion.size = #fusion.size<d>}) -> !t {
  %zero = fusion.constant 0.0 : <[], f32>
  %zeros = fusion.broadcast %zero dims [] : <[], f32> to [n, d]
  %0 = fusion.scatter add %zeros[%labels], %g dim 1 : !t, <[n, 1], i32>
  return %0 : !t
}

// CHECK-LABEL: @real_scatters
// CHECK-COUNT-2: fusion.scatter
func.func @real_scatters(%x: !v, %one: !fusion.tensor<[1], i64>, %u: !fusion.tensor<[1], f32>,
                         %many: !fusion.tensor<[n], i64>) -> !v {
  %0 = fusion.scatter set %x[%one], %u dim 0 : !v, <[1], i64>
  %zeros = fusion.constant 0.0 : !v
  %1 = fusion.scatter add %zeros[%many], %0 dim 0 : !v, <[n], i64>
  return %1 : !v
}

// CHECK-LABEL: @constraints_outlive_their_ops
// CHECK-SAME:    fusion.requires = {{\[}}[#fusion.range<n - 4 in [0, 9223372036854775807]>,
// CHECK-SAME:      "fusion.slice: expected the slice to lie inside dimension 0, but 4 <= n is false",
// CHECK-SAME:      loc("model.py":1:2)]]
// CHECK-NEXT:    fusion.constant 1.0 : <[4], f32>
// CHECK-NEXT:    fusion.slice
func.func @constraints_outlive_their_ops(%x: !v) -> (!fusion.tensor<[4], f32>, !fusion.tensor<[2], f32>) {
  %ones = fusion.constant 1.0 : !v
  %0 = fusion.slice %ones from [0] : !v to [4] loc("model.py":1:2)
  %1 = fusion.slice %x from [0] : !v to [2]
  %2 = fusion.copy %0 : <[4], f32>
  return %2, %1 : !fusion.tensor<[4], f32>, !fusion.tensor<[2], f32>
}

// CHECK-LABEL: @repeated_after_a_suspension
// CHECK-NEXT:    fusion.exp
// CHECK:         fusion.suspend
// CHECK-NEXT:    fusion.exp
func.func @repeated_after_a_suspension(%x: !v) -> !v {
  %0 = fusion.exp %x : !v
  %y = fusion.sin %0 : !v
  %dy = fusion.suspend(%y) : (!v) -> !v
  %1 = fusion.exp %x : !v
  %dx = fusion.mul %1, %dy : !v
  return %dx : !v
}

// RUN: fuser-opt %s --convert-fusion-to-hostir=reuse-in-place | FileCheck %s
// RUN: fuser-opt %s --convert-fusion-to-hostir | FileCheck %s --check-prefix=OFF

!t = !fusion.tensor<[n, n], f32>
!row = !fusion.tensor<[n], f32>
#each = #fusion.place<rows [n*n:1], columns []>
#rows = #fusion.place<rows [n:n], columns [n:1]>

// Only one of two results can have the buffer.
// CHECK-LABEL: func.func @dying_temporary
// CHECK:         hostir.matmul %arg0, %arg0 into %[[T:.+]] :
// CHECK-NEXT:    %[[U:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0, %[[T]]) into (%[[T]], %[[U]])
// OFF-LABEL:   func.func @dying_temporary
// OFF-COUNT-3:   hostir.alloc
// OFF-NEXT:      hostir.launch
func.func @dying_temporary(%x: !t) -> (!t, !t) {
  %t = fusion.matmul %x, %x : !t, !t
  %r:2 = fusion.segment(%x, %t) : (!t, !t) -> (!t, !t) {
  ^bb0(%a: !t, %b: !t):
    %0 = fusion.add %a, %b {fusion.place = #each} : !t
    %1 = fusion.sub %a, %b {fusion.place = #each} : !t
    fusion.yield %0, %1 : !t, !t
  }
  return %r#0, %r#1 : !t, !t
}

// The others are returned through a view, have another order, or may overlap.
// CHECK-LABEL: func.func @donated
// CHECK-NEXT:    hostir.launch {{.*}} into (%arg3)
func.func @donated(%w: !t {fusion.donated}, %x: !t {fusion.donated, fusion.order = array<i64: 1, 0>},
                   %y: !t {fusion.donated, fusion.overlaps = 0}, %z: !t {fusion.donated}) -> (!t, !t) {
  %view = fusion.transpose %w [1, 0] : !t
  %r = fusion.segment(%w, %x, %y, %z) : (!t, !t, !t, !t) -> !t {
  ^bb0(%a: !t, %b: !t, %c: !t, %d: !t):
    %0 = fusion.fma %a, %b, %c : !t
    %1 = fusion.add %0, %d {fusion.place = #each} : !t
    fusion.yield %1 : !t
  }
  return %r, %view : !t, !t
}

// All threads of a row read its element of %y.
// CHECK-LABEL: func.func @row_level
// CHECK-NEXT:    %[[R:.+]] = hostir.alloc : <[n], f32>
// CHECK-NEXT:    hostir.launch {{.*}} into (%arg0, %[[R]])
func.func @row_level(%x: !t {fusion.donated}, %y: !row {fusion.donated}) -> (!t, !row) {
  %r:2 = fusion.segment(%x, %y) : (!t, !row) -> (!t, !row) {
  ^bb0(%a: !t, %b: !row):
    %0 = fusion.reduce sum %a over [1] {fusion.place = #rows} : !t
    %1 = fusion.neg %a {fusion.place = #rows} : !t
    %2 = fusion.add %b, %0 {fusion.place = #fusion.place<rows [n:1], columns []>} : !row
    fusion.yield %1, %2 : !t, !row
  }
  return %r#0, %r#1 : !t, !row
}

// A result would keep all of the larger buffer alive.
// CHECK-LABEL: func.func @part_of_a_buffer
// CHECK:         %[[R:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} into (%[[R]])
func.func @part_of_a_buffer(%x: !fusion.tensor<[2*n, n], f32> {fusion.donated}) -> !t {
  %half = fusion.slice %x from [0, 0] : <[2*n, n], f32> to [n, n]
  %r = fusion.segment(%half) : (!t) -> !t {
  ^bb0(%a: !t):
    %0 = fusion.neg %a {fusion.place = #each} : !t
    fusion.yield %0 : !t
  }
  return %r : !t
}

// CHECK-LABEL: func.func @other_shape
// CHECK:         hostir.matmul %arg0, %arg0 into %[[T:.+]] :
// CHECK-NEXT:    %[[FLAT:.+]] = hostir.view %[[T]]
// CHECK-NEXT:    hostir.launch {{.*}} (%[[T]]) into (%[[FLAT]])
!flat = !fusion.tensor<[n*n], f32>
func.func @other_shape(%x: !t) -> !flat {
  %t = fusion.matmul %x, %x : !t, !t
  %r = fusion.segment(%t) : (!t) -> !flat {
  ^bb0(%a: !t):
    %0 = fusion.reshape %a : !t to [n*n]
    %1 = fusion.exp %0 {fusion.place = #each} : !flat
    fusion.yield %1 : !flat
  }
  return %r : !flat
}

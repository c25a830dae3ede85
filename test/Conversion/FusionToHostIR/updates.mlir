// RUN: fuser-opt %s --convert-fusion-to-hostir --hostir-insert-deallocs --hostir-verify-lifetimes -o %t
// RUN: fuser-opt %s --convert-fusion-to-hostir | FileCheck %s

!t = !fusion.tensor<[n, n], f32>
!row = !fusion.tensor<[n], f32>
!flat = !fusion.tensor<[n*n], f32>
#each = #fusion.place<rows [n*n:1], columns []>
#rows = #fusion.place<rows [n:n], columns [n:1]>
#row = #fusion.place<rows [n:1], columns []>

// Both updates read both arguments, as in an optimizer's step.
// CHECK-LABEL: func.func @in_place
// CHECK-NEXT:    hostir.launch @[[STEP:segment[0-9]+]][n] (%arg0, %arg1) into (%arg0, %arg1)
// CHECK-NEXT:    return %arg0, %arg1
func.func @in_place(%p: !t, %m: !t) -> (!t {fusion.updates = 0}, !t {fusion.updates = 1}) {
  %r:2 = fusion.segment(%p, %m) : (!t, !t) -> (!t, !t) {
  ^bb0(%a: !t, %b: !t):
    %0 = fusion.add %a, %b {fusion.place = #each} : !t
    %1 = fusion.sub %a, %0 {fusion.place = #each} : !t
    fusion.yield %1, %0 : !t, !t
  }
  return %r#0, %r#1 : !t, !t
}

// CHECK-LABEL: func.func @through_reshapes
// CHECK-NEXT:    %[[V:.+]] = hostir.view %arg0
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[V]])
// CHECK-NEXT:    return %arg0
func.func @through_reshapes(%x: !t) -> (!t {fusion.updates = 0}) {
  %r = fusion.segment(%x) : (!t) -> !flat {
  ^bb0(%a: !t):
    %0 = fusion.reshape %a : !t to [n*n]
    %1 = fusion.neg %0 {fusion.place = #each} : !flat
    fusion.yield %1 : !flat
  }
  %y = fusion.reshape %r : !flat to [n, n]
  return %y : !t
}

// CHECK-LABEL: func.func @normalization
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0, %arg1) into (%arg0, %arg1)
func.func @normalization(%x: !t, %total: !row) -> (!t {fusion.updates = 0}, !row {fusion.updates = 1}) {
  %r:2 = fusion.segment(%x, %total) : (!t, !row) -> (!t, !row) {
  ^bb0(%a: !t, %b: !row):
    %0 = fusion.reduce sum %a over [1] {fusion.place = #rows} : !t
    %1 = fusion.broadcast %0 dims [0] : !row to [n, n]
    %2 = fusion.div %a, %1 {fusion.place = #rows} : !t
    %3 = fusion.add %b, %0 {fusion.place = #row} : !row
    fusion.yield %2, %3 : !t, !row
  }
  return %r#0, %r#1 : !t, !row
}

// CHECK-LABEL: func.func @read_elsewhere
// CHECK-NEXT:    %[[T:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[T]])
// CHECK-NEXT:    hostir.launch {{.*}} (%[[T]]) into (%arg0)
// CHECK-NEXT:    return %arg0
func.func @read_elsewhere(%x: !t) -> (!t {fusion.updates = 0}) {
  %r = fusion.segment(%x) : (!t) -> !t {
  ^bb0(%a: !t):
    %0 = fusion.transpose %a [1, 0] : !t
    %1 = fusion.add %a, %0 {fusion.place = #each} : !t
    fusion.yield %1 : !t
  }
  return %r : !t
}

// CHECK-LABEL: func.func @read_through_a_view
// CHECK:         %[[T:.+]] = hostir.alloc
// CHECK:         hostir.launch {{.*}} (%[[T]]) into (%arg0)
func.func @read_through_a_view(%x: !t) -> (!t {fusion.updates = 0}) {
  %xt = fusion.transpose %x [1, 0] : !t
  %r = fusion.segment(%xt) : (!t) -> !t {
  ^bb0(%a: !t):
    %0 = fusion.neg %a {fusion.place = #each} : !t
    fusion.yield %0 : !t
  }
  return %r : !t
}

// The sums read each element in another thread than the one that stores it.
// CHECK-LABEL: func.func @read_at_another_place
// CHECK-NEXT:    %[[T:.+]] = hostir.alloc
// CHECK:         hostir.launch {{.*}} (%[[T]]) into (%arg0)
func.func @read_at_another_place(%x: !t) -> (!t {fusion.updates = 0}, !row) {
  %r:2 = fusion.segment(%x) : (!t) -> (!t, !row) {
  ^bb0(%a: !t):
    %0 = fusion.neg %a {fusion.place = #rows} : !t
    %1 = fusion.reduce sum %a over [0] {fusion.place = #fusion.place<rows [n:1], columns [n:n]>} : !t
    fusion.yield %0, %1 : !t, !row
  }
  return %r#0, %r#1 : !t, !row
}

// CHECK-LABEL: func.func @read_later
// CHECK:         hostir.launch {{.*}} (%arg0) into (%[[T:.+]]) :
// CHECK:         hostir.matmul %[[T]], %arg0
// CHECK-NEXT:    hostir.launch {{.*}} (%[[T]]) into (%arg0)
func.func @read_later(%x: !t) -> (!t {fusion.updates = 0}, !t) {
  %new = fusion.copy %x : !t
  %y = fusion.matmul %new, %x : !t, !t
  return %new, %y : !t, !t
}

// CHECK-LABEL: func.func @preallocated
// CHECK-NEXT:    %[[V:.+]] = hostir.view %arg1
// CHECK-NEXT:    hostir.matmul %arg0, %arg0 into %[[V]]
// CHECK-NEXT:    return %arg1
func.func @preallocated(%x: !t, %out: !flat) -> (!flat {fusion.updates = 1}) {
  %0 = fusion.matmul %x, %x : !t, !t
  %1 = fusion.reshape %0 : !t to [n*n]
  return %1 : !flat
}

// CHECK-LABEL: func.func @overlaps_what_is_read
// CHECK-NEXT:    %[[T:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.matmul %arg0, %arg0 into %[[T]]
// CHECK-NEXT:    hostir.launch {{.*}} (%[[T]]) into (%arg1)
func.func @overlaps_what_is_read(%x: !t {fusion.overlaps = 0}, %out: !t {fusion.overlaps = 0})
    -> (!t {fusion.updates = 1}) {
  %0 = fusion.matmul %x, %x : !t, !t
  return %0 : !t
}

// CHECK-LABEL: func.func @overlapping_updates
// CHECK:         hostir.matmul %arg0, %arg0 into %[[A:.+]] :
// CHECK:         hostir.matmul %[[A]], %[[A]] into %[[B:.+]] :
// CHECK-NEXT:    hostir.launch {{.*}} (%[[A]]) into (%arg1)
// CHECK-NEXT:    hostir.launch {{.*}} (%[[B]]) into (%arg2)
func.func @overlapping_updates(%x: !t, %a: !t {fusion.overlaps = 0}, %b: !t {fusion.overlaps = 0})
    -> (!t {fusion.updates = 1}, !t {fusion.updates = 2}) {
  %0 = fusion.matmul %x, %x : !t, !t
  %1 = fusion.matmul %0, %0 : !t, !t
  return %0, %1 : !t, !t
}

// CHECK-LABEL: func.func @old_value_is_returned
// CHECK-NEXT:    %[[OLD:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[OLD]])
// CHECK-NEXT:    hostir.matmul %arg1, %arg1 into %arg0
// CHECK-NEXT:    return %arg0, %[[OLD]]
func.func @old_value_is_returned(%x: !t, %y: !t) -> (!t {fusion.updates = 0}, !t) {
  %0 = fusion.matmul %y, %y : !t, !t
  return %0, %x : !t, !t
}

// CHECK-LABEL: func.func @swap
// CHECK-NEXT:    %[[T:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[T]])
// CHECK-NEXT:    hostir.launch {{.*}} (%arg1) into (%arg0)
// CHECK-NEXT:    hostir.launch {{.*}} (%[[T]]) into (%arg1)
// CHECK-NEXT:    return %arg0, %arg1
func.func @swap(%x: !t, %y: !t) -> (!t {fusion.updates = 0}, !t {fusion.updates = 1}) {
  return %y, %x : !t, !t
}

// CHECK-LABEL: func.func @unchanged
// CHECK-NEXT:    return %arg0, %arg0
func.func @unchanged(%x: !t) -> (!t {fusion.updates = 0}, !t) {
  return %x, %x : !t, !t
}

// CHECK:      func.func private @[[STEP]](
// CHECK-SAME:   fusion.updates = 0 : i64}, {{.*}} fusion.updates = 1 : i64})

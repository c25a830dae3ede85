// RUN: fuser-opt %s --fusion-segment --fusion-verify-placements > %t
// RUN: FileCheck %s --implicit-check-not=fusion.segment < %t
// RUN: fuser-opt %t --fusion-segment | diff %t -

// What stays outside of segments, and the order of the steps.

!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
!one = !fusion.tensor<[], f32>

// CHECK-LABEL: func.func @only_views
// CHECK-NEXT:    fusion.transpose %arg0
// CHECK-NEXT:    fusion.slice
// CHECK-NEXT:    fusion.size n
// CHECK-NEXT:    return
func.func @only_views(%x: !f) -> (!fusion.tensor<[1, n], f32>, i64, !f) {
  %dead = fusion.matmul %x, %x : !f, !f
  %t = fusion.transpose %x [1, 0] : !f
  %first = fusion.slice %t from [0, 0] : !f to [1, n]
  %n = fusion.size n
  return %first, %n, %x : !fusion.tensor<[1, n], f32>, i64, !f
}

// The host views the stored tensor, and the next kernel has its own transpose.
// CHECK-LABEL: func.func @view_for_matmul
// CHECK-NEXT:    %[[E:.+]] = fusion.segment(%arg0)
// CHECK:         %[[T:.+]] = fusion.transpose %[[E]]
// CHECK-NEXT:    %[[P:.+]] = fusion.matmul %[[T]], %arg0
// CHECK-NEXT:    fusion.segment(%[[E]], %[[P]])
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      fusion.transpose
func.func @view_for_matmul(%x: !f) -> !f {
  %e = fusion.exp %x : !f
  %t = fusion.transpose %e [1, 0] : !f
  %p = fusion.matmul %t, %x : !f, !f
  %y = fusion.add %t, %p : !f
  return %y : !f
}

// CHECK-LABEL: func.func @copy
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:           fusion.transpose
// CHECK-NEXT:      fusion.copy {{.*}}fusion.place
func.func @copy(%x: !f) -> !f {
  %t = fusion.transpose %x [1, 0] : !f
  %y = fusion.copy %t : !f
  return %y : !f
}

// A view cannot choose its memory, so this one is stored itself.
// CHECK-LABEL: func.func @view_as_update
// CHECK-NEXT:    %[[Y:.+]] = fusion.segment(%arg1)
// CHECK:           fusion.broadcast {{.*}}fusion.place
// CHECK:         return %[[Y]]
func.func @view_as_update(%x: !f, %w: !v) -> (!f {fusion.updates = 0}) {
  %a = fusion.neg %w : !v
  %y = fusion.broadcast %a dims [1] : !v to [n, n]
  return %y : !f
}

// Constant scalars are cloned into the kernel, and others are operands.
// CHECK-LABEL: func.func @scalars
// CHECK-NEXT:    %[[ITEM:.+]] = fusion.item %arg0
// CHECK-NEXT:    fusion.segment(%[[ITEM]])
// CHECK:           fusion.scalar
func.func @scalars(%x: !one, %shape: !v) -> !v {
  %item = fusion.item %x : !one
  %half = fusion.scalar 0.5
  %a = fusion.splat %item : f64 to !v
  %b = fusion.splat %half : f64 to !v
  %y = fusion.mul %a, %b : !v
  return %y : !v
}

// The iota has no operand, but needs the k that the call binds.
// CHECK-LABEL: func.func @calls
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:         fusion.call "first"
// CHECK-NEXT:    fusion.call "nonzero"
// CHECK-NEXT:    fusion.segment()
// CHECK:         fusion.call "last"
func.func @calls(%x: !v) -> !fusion.tensor<[k], i64> {
  %a = fusion.neg %x : !v
  fusion.call "first"(%a) : (!v) -> ()
  %kept = fusion.call "nonzero"(%x) : (!v) -> !fusion.tensor<[k], i64>
  %positions = fusion.iota dim 0 : <[k], i64>
  fusion.call "last"() : () -> ()
  return %positions : !fusion.tensor<[k], i64>
}

// Neither the siblings nor the reductions merge, and each temporary is reduced
// before the next is made.
// CHECK-LABEL: func.func @branches
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:           fusion.sin
// CHECK:         fusion.segment
// CHECK:           fusion.reduce
// CHECK:         fusion.segment(%arg0)
// CHECK:           fusion.cos
// CHECK:         fusion.segment
// CHECK:           fusion.reduce
// CHECK:         fusion.segment(%arg0)
// CHECK:           fusion.tan
// CHECK:         fusion.segment({{.*}}one kernel would keep more temporaries alive
// CHECK:           fusion.reduce
func.func @branches(%x: !f) -> !v {
  %a = fusion.sin %x : !f
  %b = fusion.cos %x : !f
  %c = fusion.tan %x : !f
  %storedA = fusion.cut %a : !f
  %storedB = fusion.cut %b : !f
  %storedC = fusion.cut %c : !f
  %sumA = fusion.reduce sum %storedA over [1] : !f
  %sumB = fusion.reduce sum %storedB over [1] : !f
  %sumC = fusion.reduce sum %storedC over [1] : !f
  %two = fusion.add %sumA, %sumB : !v
  %three = fusion.add %two, %sumC : !v
  return %three : !v
}

// The written order would hold the first product while the others are made.
// CHECK-LABEL: func.func @hungriest_first
// CHECK-NEXT:    fusion.matmul %arg1, %arg1
// CHECK-NEXT:    fusion.matmul
// CHECK-NEXT:    fusion.segment
// CHECK:         fusion.matmul %arg0, %arg0
// CHECK-NEXT:    fusion.segment
func.func @hungriest_first(%x: !f, %y: !f) -> !v {
  %a = fusion.matmul %x, %x : !f, !f
  %b = fusion.matmul %y, %y : !f, !f
  %c = fusion.matmul %b, %b : !f, !f
  %columns = fusion.reduce sum %c over [0] : !f
  %scales = fusion.broadcast %columns dims [1] : !v to [n, n]
  %scaled = fusion.mul %a, %scales : !f
  %rows = fusion.reduce sum %scaled over [1] : !f
  return %rows : !v
}

// The update waits for the other reader of the old value, to run in place.
// CHECK-LABEL: func.func @update_last
// CHECK-NEXT:    fusion.matmul %arg0, %arg0
// CHECK-NEXT:    fusion.segment(%arg0)
func.func @update_last(%x: !f) -> (!f {fusion.updates = 0}, !f) {
  %new = fusion.neg %x : !f
  %p = fusion.matmul %x, %x : !f, !f
  return %new, %p : !f, !f
}

// A wide concat becomes a tree, which here still fits one kernel.
// CHECK-LABEL: func.func @wide_concat
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:           %[[A:.+]] = fusion.concat
// CHECK-NEXT:      %[[B:.+]] = fusion.concat
// CHECK-NEXT:      fusion.concat %[[A]], %[[B]] dim 0 {{.*}} : <[16*n], f32>, <[2*n], f32>
func.func @wide_concat(%x: !v) -> !fusion.tensor<[18*n], f32> {
  %y = fusion.concat %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x dim 0
      : !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v
  return %y : !fusion.tensor<[18*n], f32>
}

// Strides say as much of an argument's order as `fusion.order` does.
// CHECK-LABEL: func.func @stated_strides
// CHECK-NEXT:    fusion.segment
// CHECK:           columns [256:1, 64:256]>
func.func @stated_strides(%x: !fusion.tensor<[64, 256], f32> {fusion.strides = #fusion.sizes<[1, 64]>}) -> !one {
  %sum = fusion.reduce sum %x over [0, 1] : <[64, 256], f32>
  return %sum : !one
}

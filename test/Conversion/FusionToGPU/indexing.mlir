// RUN: fuser-opt %s --convert-fusion-to-gpu | fuser-opt | FileCheck %s

!t = !fusion.tensor<[n, d], f32>
!flat = !fusion.tensor<[n], f32>
!ids = !fusion.tensor<[n], i64>
#simple = #fusion.schedule<inner = rows, row_threads = 128>
#each = #fusion.place<rows [n:1], columns []>

// Digits that the strides put together again cost no division.
// CHECK-LABEL: gpu.func @reshape
// CHECK-NOT:     {{fusion.multiplier|arith.(div|rem).* : i64}}
// CHECK:         gpu.return
func.func @reshape(%x: !t) -> !fusion.tensor<[d, n], f32>
    attributes {fusion.kernel = ["n", "d"], fusion.schedule = #simple} {
  %y = fusion.reshape %x {fusion.place = #fusion.place<rows [d*n:1], columns []>} : !t to [d, n]
  return %y : !fusion.tensor<[d, n], f32>
}

// Division by a size takes a multiplier and a shift from the host.
// CHECK-LABEL: gpu.func @transpose
// CHECK-SAME:    {fusion.multiplier = #fusion.size<n>}
// CHECK-SAME:    {fusion.shift = #fusion.size<n>}
// CHECK:         arith.mului_extended
// CHECK-NOT:     {{arith.mului_extended|arith.div|arith.rem}}
// CHECK:         gpu.return
func.func @transpose(%x: !t) -> !fusion.tensor<[d, n], f32>
    attributes {fusion.kernel = ["n", "d"], fusion.schedule = #simple} {
  %y = fusion.transpose %x [1, 0] {fusion.place = #fusion.place<rows [d*n:1], columns []>} : !t
  return %y : !fusion.tensor<[d, n], f32>
}

// Pad and concat mask their loads, and select.
// CHECK-LABEL:   gpu.func @pad_and_concat
// CHECK-COUNT-2: llvm.intr.masked.load
// CHECK:         %[[FILL:.+]] = arith.constant 7.0{{.*}} : f32
// CHECK:         arith.select %{{.+}}, %{{.+}}, %[[FILL]]
// CHECK:         llvm.store
!joined = !fusion.tensor<[2*n + 3], f32>
func.func @pad_and_concat(%a: !flat, %b: !flat) -> !joined
    attributes {fusion.kernel = ["n"], fusion.schedule = #simple} {
  %padded = fusion.pad %a low [1] high [2] with 7.0 : !flat
  %y = fusion.concat %padded, %b dim 0 {fusion.place = #fusion.place<rows [2*n + 3:1], columns []>}
      : <[n + 3], f32>, !flat
  return %y : !joined
}

// A bad index stores its check's code in the status word, and masks the load.
// CHECK-LABEL: gpu.func @gather
// CHECK-SAME:    {fusion.status}
// CHECK-SAME:    {fusion.check = 0 : i64}
// CHECK:         llvm.intr.masked.load {{.*}} -> vector<1xi64>
// CHECK:         arith.cmpi ult
// CHECK:         scf.if
// CHECK:           llvm.store {{.*}} : i32,
// CHECK:         llvm.intr.masked.load {{.*}} -> vector<1xf32>
func.func @gather(%x: !flat, %ids: !ids) -> !flat attributes {fusion.kernel = ["n"], fusion.schedule = #simple} {
  %y = fusion.gather %x[%ids] dim 0 {fusion.place = #each} : !flat, !ids
  return %y : !flat
}

// Additions to single elements are atomic.
// CHECK-LABEL: gpu.func @scatter_elements
// CHECK:         llvm.atomicrmw fadd {{.*}} syncscope("device") monotonic
func.func @scatter_elements(%x: !flat, %ids: !ids, %updates: !flat) -> (!flat {fusion.updates = 0})
    attributes {fusion.kernel = ["n"], fusion.schedule = #simple} {
  %y = fusion.scatter add %x[%ids], %updates dim 0 {fusion.place = #each} : !flat, !ids
  return %y : !flat
}

// Rows are added in order instead, so that an embedding's gradient is deterministic.
// CHECK-LABEL: gpu.func @scatter_rows
// CHECK:         scf.for
// CHECK-NOT:       llvm.atomicrmw
// CHECK:           arith.addf
// CHECK:           llvm.store {{.*}} : f32,
func.func @scatter_rows(%x: !t, %ids: !ids, %updates: !t) -> (!t {fusion.updates = 0})
    attributes {fusion.kernel = ["n", "d"], fusion.schedule = #simple} {
  %y = fusion.scatter add %x[%ids], %updates dim 0
      {fusion.place = #fusion.place<rows [d:1], columns [n:d]>} : !t, !ids
  return %y : !t
}

// The halves of a concatenation compute what they have in common once.
// CHECK-LABEL: gpu.func @common_work
// CHECK:         math.exp
// CHECK-NOT:     math.exp
// CHECK:         gpu.return
func.func @common_work(%x: !flat) -> !fusion.tensor<[2*n], f32> attributes {fusion.kernel = ["n"], fusion.schedule = #simple} {
  %e = fusion.exp %x : !flat
  %low = fusion.add %e, %x : !flat
  %high = fusion.mul %e, %x : !flat
  %y = fusion.concat %low, %high dim 0 {fusion.place = #fusion.place<rows [2*n:1], columns []>} : !flat, !flat
  return %y : !fusion.tensor<[2*n], f32>
}

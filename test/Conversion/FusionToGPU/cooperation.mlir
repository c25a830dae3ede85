// RUN: fuser-opt %s --convert-fusion-to-gpu | fuser-opt | FileCheck %s

// Schedules in which several blocks work on one reduction.

!t = !fusion.tensor<[n, d], f32>
!rows = !fusion.tensor<[n], f32>
#by_rows = #fusion.place<rows [n:d], columns [d:1]>

// The blocks of a cluster meet in each other's shared memory.
// CHECK-LABEL: gpu.func @cluster
// CHECK-SAME:    fusion.blocks = #fusion.size<4*n>, fusion.cluster = 4
// CHECK:         fence.release.sync_restrict
// CHECK:         mapa
// CHECK:         barrier.cluster.wait
func.func @cluster(%x: !t) -> !rows attributes {
    fusion.kernel = ["n", "d"], fusion.schedule = #fusion.schedule<inner = columns, column_threads = 32, cluster = 4>} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  return %sum : !rows
}

// Independent blocks leave their sums in a workspace, for a second pass.
// CHECK-LABEL: gpu.func @split
// CHECK-SAME:    fusion.workspace
// CHECK-SAME:    fusion.later_passes
// CHECK-NOT:     atomicrmw
// CHECK:         gpu.return
func.func @split(%x: !t) -> !rows attributes {
    fusion.kernel = ["n", "d"], fusion.schedule = #fusion.schedule<inner = columns, column_threads = 32, split = 64>} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  return %sum : !rows
}

// The first row's copy starts before the loop over rows, and each round starts the next.
// CHECK-LABEL: gpu.func @total
// CHECK-SAME:    fusion.later_passes
// CHECK:         cp.async.cg.shared.global.16
// CHECK:         scf.for {{.*}} -> (i64, i32, vector<4xf32>)
// CHECK:           cp.async.cg.shared.global.16
// CHECK:           cp.async.wait.group
// CHECK:           gpu.shuffle
// CHECK:           scf.yield
func.func @total(%x: !t) -> (!rows, !fusion.tensor<[d], f32>) attributes {
    fusion.kernel = ["n", "d"],
    fusion.schedule = #fusion.schedule<inner = columns, vector = 4, column_threads = 32, held = true, row_blocks = 8, stages = 2>,
    fusion.guards = [#fusion.range<d in [0, 128]>, #fusion.range<d mod 4 in [0, 0]>, #fusion.range<address.0 mod 16 in [0, 0]>]} {
  %rows = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  %columns = fusion.reduce sum %x over [0] {fusion.place = #by_rows} : !t
  return %rows, %columns : !rows, !fusion.tensor<[d], f32>
}

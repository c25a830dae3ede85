// RUN: fuser-opt %s --fusion-segment --fusion-verify-placements \
// RUN:   | FileCheck %s --implicit-check-not=fusion.segment

// Reductions of a few neighbours, within the rows of a wider one.

!t = !fusion.tensor<[n, k, 32], f32>
!scales = !fusion.tensor<[n, k], f32>

// What has one value for each group repeats it in all the group's columns.
// CHECK-LABEL: func.func @scaling_in_blocks
// CHECK:         fusion.segment
// CHECK:           fusion.reduce sum {{.*}}<rows [n:32*k], columns [32*k:1]>
// CHECK:           fusion.reduce max {{.*}}<rows [n:32*k], columns [32*k:1]>
// CHECK:           fusion.sqrt {{.*}}<rows [n:k], columns [k:1, 32:0]>
// CHECK:           fusion.div {{.*}}<rows [n:32*k], columns [32*k:1]>
func.func @scaling_in_blocks(%x: !t) -> (!t, !scales) {
  %sum = fusion.reduce sum %x over [1, 2] : !t
  %sums = fusion.broadcast %sum dims [0] : <[n], f32> to [n, k, 32]
  %unit = fusion.mul %x, %sums : !t
  %peak = fusion.reduce max %unit over [2] : !t
  %scale = fusion.sqrt %peak : !scales
  %spread = fusion.broadcast %scale dims [0, 1] : !scales to [n, k, 32]
  %y = fusion.div %unit, %spread : !t
  return %y, %scale : !t, !scales
}

// A group must be a power of two.
// CHECK-LABEL: func.func @odd_groups
// CHECK-COUNT-2: fusion.segment
!odd = !fusion.tensor<[n, k, 24], f32>
func.func @odd_groups(%x: !odd) -> !scales {
  %sum = fusion.reduce sum %x over [1, 2] : !odd
  %sums = fusion.broadcast %sum dims [0] : <[n], f32> to [n, k, 24]
  %unit = fusion.mul %x, %sums : !odd
  %peak = fusion.reduce max %unit over [2] : !odd
  return %peak : !scales
}

// A reduction of the groups' results would count each once for every column.
// CHECK-LABEL: func.func @reducing_the_groups
// CHECK-COUNT-2: fusion.segment
func.func @reducing_the_groups(%x: !t) -> !fusion.tensor<[n], f32> {
  %sum = fusion.reduce sum %x over [1, 2] : !t
  %sums = fusion.broadcast %sum dims [0] : <[n], f32> to [n, k, 32]
  %unit = fusion.mul %x, %sums : !t
  %peak = fusion.reduce max %unit over [2] : !t
  %total = fusion.reduce sum %peak over [1] : !scales
  return %total : !fusion.tensor<[n], f32>
}

// RUN: fuser-opt %s --split-input-file --fusion-segment --convert-fusion-to-hostir \
// RUN:   --hostir-insert-deallocs --hostir-offload | fuser-opt --split-input-file \
// RUN:   --hostir-verify-lifetimes --fusion-verify-placements | FileCheck %s

// The scaled rows follow from the sum and its maxima, without the call's result.
// CHECK-LABEL: func.func @scaled
// CHECK:      hostir.launch @segment0{{.*}} into (%[[SUM:[0-9]+]], %[[TOP:[0-9]+]], %[[ROWS:[0-9]+]])
// CHECK:      %[[SPARE:[0-9]+]] = hostir.recipe spare
// CHECK-NEXT:   hostir.launch @segment0_2[n, d] (%[[SUM]], %[[TOP]]) into (%[[ROWS]])
// CHECK:      hostir.evict if_needed %[[ROWS]] recipe %[[SPARE]]
// CHECK:      func.func private @segment0_2
// CHECK-NEXT:   fusion.broadcast %arg1
// CHECK-NEXT:   fusion.div %arg0
// CHECK-NEXT:   return
!t = !fusion.tensor<[n, d], f32>
!rows = !fusion.tensor<[n], f32>
func.func @scaled(%x: !t) {
  %branch = fusion.call "branch"() : () -> !t
  %sum = fusion.add %x, %branch : !t
  %top = fusion.reduce max %sum over [1] : !t
  %tops = fusion.broadcast %top dims [0] : !rows to [n, d]
  %rows = fusion.div %sum, %tops : !t
  fusion.call "forward"(%rows, %sum, %top) : (!t, !t, !rows) -> ()
  fusion.call "wait"() : () -> ()
  fusion.call "backward"(%rows, %sum, %top) : (!t, !t, !rows) -> ()
  return
}

// -----

// Nothing is idle, so no spare stays.
// CHECK-LABEL: func.func @busy
// CHECK-NOT:   {{spare|@segment0_}}
!t = !fusion.tensor<[n], f32>
func.func @busy(%x: !t) -> (!t, !t) {
  %a = fusion.exp %x : !t
  %b = fusion.sin %a : !t
  return %a, %b : !t, !t
}

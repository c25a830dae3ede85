// RUN: fuser-opt %s --fusion-segment --convert-fusion-to-hostir --split-input-file | FileCheck %s
// RUN: fuser-opt %s --fuser-pipeline --split-input-file | FileCheck %s --check-prefix=PTX

// Updates that differ only in their shapes launch one flat kernel, which takes a table.
// CHECK-LABEL: func.func @alike
// CHECK:         %[[A:.+]] = hostir.view %arg0 offset 0 : <[4, 8], f32> to <[32], f32>
// CHECK-NEXT:    hostir.launch @[[FLAT:segment[0-9]+]][32] (%[[A]]) into (%[[A]])
// CHECK:         hostir.launch @[[FLAT]][5]
// CHECK:         hostir.launch @[[FLAT]][n]
// CHECK:         hostir.launch @[[FLAT]][3*n]
// CHECK:       func.func private @[[FLAT]](%arg0: !fusion.tensor<[s0], f32>)
// CHECK-SAME:    fusion.batch = 4
// CHECK-NOT:   func.func private
// PTX: .param .align 8 .b8 {{segment[0-9]+}}_param_0[
!a = !fusion.tensor<[4, 8], f32>
!b = !fusion.tensor<[5], f32>
!c = !fusion.tensor<[n], f32>
!d = !fusion.tensor<[n, 3], f32>
func.func @alike(%a: !a, %b: !b, %c: !c, %d: !d)
    -> (!a {fusion.updates = 0}, !b {fusion.updates = 1}, !c {fusion.updates = 2}, !d {fusion.updates = 3}) {
  %0 = fusion.neg %a : !a
  %1 = fusion.neg %b : !b
  %2 = fusion.neg %c : !c
  %3 = fusion.neg %d : !d
  return %0, %1, %2, %3 : !a, !b, !c, !d
}

// -----

// New results would all have to be allocated at once.
// CHECK-LABEL: func.func @fresh
// CHECK-NOT:     fusion.batch
!t = !fusion.tensor<[n], f32>
func.func @fresh(%a: !t, %b: !t, %c: !t, %d: !t) -> (!t, !t, !t, !t) {
  %0 = fusion.neg %a : !t
  %1 = fusion.neg %b : !t
  %2 = fusion.neg %c : !t
  %3 = fusion.neg %d : !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}

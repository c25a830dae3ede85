// RUN: fuser-opt %s --fusion-simplify --fusion-segment | fuser-opt --convert-fusion-to-hostir \
// RUN:   --hostir-insert-deallocs --hostir-verify-lifetimes | FileCheck %s

!t = !fusion.tensor<[n], f32>

// Without the suspension all of this would be one kernel. Neither %y nor %dy is written over.
// CHECK-LABEL: func.func @pair
// CHECK-NEXT: %[[Y:.+]] = hostir.alloc
// CHECK-NEXT: hostir.launch {{.*}} (%arg0) into (%[[Y]])
// CHECK-NEXT: %[[DY:.+]] = hostir.suspend(%[[Y]])
// CHECK-NEXT: %[[DX:.+]] = hostir.alloc
// CHECK-NEXT: hostir.launch {{.*}} (%[[Y]], %[[DY]]) into (%[[DX]])
// CHECK-NEXT: hostir.dealloc %[[DY]]
// CHECK-NEXT: return %[[DX]]
func.func @pair(%x: !t) -> !t {
  %y = fusion.exp %x : !t
  %dy = fusion.suspend(%y) : (!t) -> !t
  %dx = fusion.mul %y, %dy : !t
  return %dx : !t
}

// Steps stay on their side, though no data ties them to the suspension.
// CHECK-LABEL: func.func @sides
// CHECK: hostir.launch
// CHECK: hostir.suspend
// CHECK: hostir.launch
func.func @sides(%x: !t) -> (!t, !t) {
  %early = fusion.sin %x : !t
  fusion.suspend() : () -> ()
  %late = fusion.cos %x : !t
  return %early, %late : !t, !t
}

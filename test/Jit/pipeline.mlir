// RUN: fuser-opt %s --fuser-pipeline="reuse-in-place=false" | fuser-opt \
// RUN:   | FileCheck %s --implicit-check-not=hostir.dealloc
// RUN: fuser-opt %s --fuser-pipeline | FileCheck %s --check-prefix=REUSE

// RUN: rm -rf %t
// RUN: fuser-opt %s --fuser-pipeline="sm=80 output=%t/80" -o %t.80
// RUN: fuser-opt %s --fuser-pipeline="output=%t/90" -o %t.90
// RUN: cat %t/80/*.ptx | FileCheck %s --check-prefix=PTX -DSM=80
// RUN: cat %t/90/*.ptx | FileCheck %s --check-prefix=PTX -DSM=90

// Three segments, of which the first two are equal, free two temporaries.
// CHECK-LABEL: func.func @three
// CHECK-NEXT: %[[A:.+]] = hostir.alloc
// CHECK-NEXT: hostir.launch @[[TWICE:.+]][] (%arg0) into (%[[A]])
// CHECK-NEXT: %[[B:.+]] = hostir.alloc
// CHECK-NEXT: hostir.launch @[[TWICE]][] (%[[A]]) into (%[[B]])
// CHECK-NEXT: hostir.dealloc %[[A]]
// CHECK-NEXT: %[[OUT:.+]] = hostir.alloc
// CHECK-NEXT: hostir.launch @{{.+}}[] (%[[B]]) into (%[[OUT]])
// CHECK-NEXT: hostir.dealloc %[[B]]
// CHECK-NEXT: return %[[OUT]]
// CHECK-COUNT-2: gpu.binary
// CHECK-NOT: gpu.binary

// By default, one buffer serves all three.
// REUSE: hostir.alloc
// REUSE-NOT: hostir.{{alloc|dealloc}}

// PTX: .target sm_[[SM]]
// PTX: .entry

!t = !fusion.tensor<[8, 8], f64>
func.func @three(%x: !t) -> !t {
  %twice = fusion.add %x, %x : !t
  %a = fusion.cut %twice : !t
  %fourfold = fusion.add %a, %a : !t
  %b = fusion.cut %fourfold : !t
  %sine = fusion.sin %b : !t
  %out = fusion.add %sine, %sine : !t
  return %out : !t
}

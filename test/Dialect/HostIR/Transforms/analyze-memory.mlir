// RUN: fuser-opt %s --split-input-file --hostir-insert-deallocs --hostir-analyze-memory \
// RUN:   | fuser-opt --split-input-file | FileCheck %s

// The peak moves with the sizes, so it stays a maximum. The caller's argument is not counted.
// CHECK-LABEL: func.func @moving
// CHECK-SAME:    hostir.peak = #fusion.size<{{.*}}max({{.*}}m*n{{.*}}>
// CHECK: "square"{{.*}} {hostir.live = #fusion.size<4*n*n>}
// CHECK: "rows"{{.*}} {hostir.live = #fusion.size<4*n*n + 4*n>}
// CHECK: "wide"{{.*}} {hostir.live = #fusion.size<4*m*n + 4*n>}
// CHECK: return {hostir.live = #fusion.size<4*n>}
!n = !hostir.buffer<[n], f32>
!nn = !hostir.buffer<[n, n], f32>
!nm = !hostir.buffer<[n, m], f32>
func.func @moving(%x: !nm) -> !n {
  %a = hostir.call "square"(%x) : (!nm) -> !nn
  %b = hostir.call "rows"(%a) : (!nn) -> !n
  %c = hostir.call "wide"(%b) : (!n) -> !nm
  %d = hostir.call "rows"(%c) : (!nm) -> !n
  return %d : !n
}

// -----

// A view adds nothing, a donated argument counts, and gaps between rows count.
// CHECK-LABEL: func.func @views
// CHECK-SAME:    hostir.floor = #fusion.size<8*n + 44>, hostir.peak = #fusion.size<8*n + 44>
func.func @views(%x: !hostir.buffer<[n], f64> {fusion.donated}) {
  %v = hostir.view %x offset 0 : <[n], f64> to <[n, 5], f64, strides [1, 0]>
  %y = hostir.call "f"(%v, %x) : (!hostir.buffer<[n, 5], f64, strides [1, 0]>, !hostir.buffer<[n], f64>)
      -> !hostir.buffer<[2, 3], f32, strides [8, 1]>
  return
}

// -----

!b = !hostir.buffer<[n], i8>

// An idle buffer is in the peak and not in the floor. A candidate keeps its memory.
// CHECK-LABEL: func.func @candidate
// CHECK-SAME:    hostir.floor = #fusion.size<2*n>, hostir.peak = #fusion.size<3*n>
func.func @candidate(%a: !b {fusion.donated}) -> !b {
  %ticket = hostir.evict if_needed %a : !b
  %p, %q = hostir.call "f"() : () -> (!b, !b)
  %back = hostir.restore %ticket : !b
  return %back : !b
}

// CHECK-LABEL: func.func @decided
// CHECK-SAME:    hostir.floor = #fusion.size<2*n>, hostir.peak = #fusion.size<2*n>
func.func @decided(%a: !b {fusion.donated}) -> !b {
  %ticket = hostir.evict %a : !b
  %p, %q = hostir.call "f"() : () -> (!b, !b)
  %back = hostir.restore %ticket : !b
  return %back : !b
}

// What the caller was handed cannot be evicted.
// CHECK-LABEL: func.func @handed_out
// CHECK-SAME:    hostir.floor = #fusion.size<3*n>
func.func @handed_out(%a: !b {fusion.donated}) {
  hostir.suspend(%a) : (!b) -> ()
  %p, %q = hostir.call "f"() : () -> (!b, !b)
  return
}

// Nor can what outlives a call that binds a symbol.
// CHECK-LABEL: func.func @phases
// CHECK-SAME:    hostir.floor = #fusion.size<k + n>
func.func @phases(%a: !b {fusion.donated}) -> !b {
  %p = hostir.call "f"() : () -> !hostir.buffer<[k], i8>
  return %a : !b
}

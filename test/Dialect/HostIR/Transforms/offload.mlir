// RUN: fuser-opt %s --hostir-insert-deallocs --hostir-offload \
// RUN:   | fuser-opt --hostir-verify-lifetimes -o %t
// RUN: FileCheck %s < %t
// RUN: fuser-opt %t --hostir-offload | diff %t -

!b = !hostir.buffer<[n, n], f32>
!flipped = !hostir.buffer<[n, n], f32, strides [1, n]>

// A buffer that each next step uses is never idle.
// CHECK-LABEL: func.func @chain
// CHECK-NOT:   hostir.{{evict|recipe}}
func.func @chain(%x: !b) -> !b {
  %a = hostir.alloc : !b
  hostir.matmul %x, %x into %a : (!b, !b) -> !b
  %y = hostir.alloc : !b
  hostir.matmul %a, %x into %y : (!b, !b) -> !b
  return %y : !b
}

// The recipe of %b nests that of %a, which is gone by then. A view is made again on what is restored.
// CHECK-LABEL: func.func @nested
// CHECK:      %[[FIRST:.+]] = hostir.recipe {
// CHECK-NEXT:   hostir.matmul %arg0, %arg0 into %[[A:.+]] :
// CHECK:      %[[SECOND:.+]] = hostir.recipe(%[[FIRST]]) {
// CHECK-NEXT:   hostir.matmul %[[A]], %arg0 into %[[B:.+]] :
// CHECK:      hostir.dealloc %[[A]]
// CHECK-NEXT: %[[TICKET:.+]] = hostir.evict if_needed %[[B]] recipe %[[SECOND]]
// CHECK-NEXT: hostir.call "wait"
// CHECK-NEXT: %[[BACK:.+]] = hostir.restore %[[TICKET]]
// CHECK-NEXT: %[[VIEW:.+]] = hostir.view %[[BACK]]
// CHECK-NEXT: return %[[VIEW]]
func.func @nested(%x: !b) -> !flipped {
  %a = hostir.alloc : !b
  hostir.matmul %x, %x into %a : (!b, !b) -> !b
  %b = hostir.alloc : !b
  %view = hostir.view %b offset 0 : !b to !flipped
  hostir.matmul %a, %x into %b : (!b, !b) -> !b
  hostir.call "wait"() : () -> ()
  return %view : !flipped
}

// A donated argument and a call's result can only be offloaded. The caller's argument stays.
// CHECK-LABEL: func.func @no_recipe
// CHECK-NEXT: hostir.evict if_needed %arg1 :
// CHECK-NEXT: %[[MADE:.+]] = hostir.call "make"
// CHECK-NEXT: hostir.evict if_needed %[[MADE]] :
// CHECK-NOT:  hostir.evict
func.func @no_recipe(%x: !b, %gift: !b {fusion.donated}) {
  %made = hostir.call "make"() : () -> !b
  hostir.call "wait"() : () -> ()
  hostir.call "use"(%x, %gift, %made) : (!b, !b, !b) -> ()
  return
}

// A ticket carries a saved buffer from forward to backward. What the caller was handed stays.
// CHECK-LABEL: func.func @pair
// CHECK:      %[[TICKET:.+]] = hostir.evict if_needed %{{.+}} recipe
// CHECK-NEXT: hostir.suspend
// CHECK-NOT:  hostir.evict
// CHECK:      hostir.restore %[[TICKET]]
func.func @pair(%x: !b) {
  %saved = hostir.alloc : !b
  hostir.matmul %x, %x into %saved : (!b, !b) -> !b
  %y = hostir.alloc : !b
  hostir.matmul %saved, %x into %y : (!b, !b) -> !b
  hostir.suspend(%y) : (!b) -> ()
  hostir.call "wait"() : () -> ()
  hostir.call "use"(%saved, %y) : (!b, !b) -> ()
  return
}

// A kernel that adds atomically would not give the same bits again.
// CHECK-LABEL: func.func @atomic
// CHECK-NOT:   recipe
// CHECK:       hostir.evict if_needed %{{[0-9]+}} :
!ids = !hostir.buffer<[2, 4], i64>
!m = !hostir.buffer<[2, 4], f32>
func.func @atomic(%ids: !ids, %x: !m) -> !m {
  %sums = hostir.call "zeros"() : () -> !m
  hostir.launch @scatter[] (%sums, %ids, %x) into (%sums) {checks = ["scatter"]} : (!m, !ids, !m) -> !m
  hostir.call "wait"() : () -> ()
  return %sums : !m
}
!t = !fusion.tensor<[2, 4], f32>
func.func private @scatter(%old: !t, %ids: !fusion.tensor<[2, 4], i64>, %x: !t) -> (!t {fusion.updates = 0})
    attributes {fusion.kernel = []} {
  %new = fusion.scatter add %old[%ids], %x dim 0 : !t, <[2, 4], i64>
  return %new : !t
}

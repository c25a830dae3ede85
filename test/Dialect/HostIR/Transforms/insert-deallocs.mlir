// RUN: fuser-opt %s --hostir-insert-deallocs --hostir-verify-lifetimes \
// RUN:   | FileCheck %s --implicit-check-not=hostir.dealloc
// A second run changes nothing.
// RUN: fuser-opt %s --hostir-insert-deallocs --hostir-insert-deallocs \
// RUN:   | FileCheck %s --implicit-check-not=hostir.dealloc

!t = !fusion.tensor<[8, 8], f64>
!b = !hostir.buffer<[8, 8], f64>

func.func private @twice(%x: !t) -> !t attributes {fusion.kernel = []} {
  %y = fusion.add %x, %x : !t
  return %y : !t
}

// Each temporary goes right after its reader.
// CHECK-LABEL: func.func @chain
// CHECK:      %[[A:.+]] = hostir.alloc
// CHECK:      %[[B:.+]] = hostir.alloc
// CHECK-NEXT: hostir.launch
// CHECK-NEXT: hostir.dealloc %[[A]]
// CHECK-NEXT: hostir.alloc
// CHECK-NEXT: hostir.launch
// CHECK-NEXT: hostir.dealloc %[[B]]
func.func @chain(%x: !b) -> !b {
  %a = hostir.alloc : !b
  hostir.launch @twice[] (%x) into (%a) : (!b) -> !b
  %b = hostir.alloc : !b
  hostir.launch @twice[] (%a) into (%b) : (!b) -> !b
  %out = hostir.alloc : !b
  hostir.launch @twice[] (%b) into (%out) : (!b) -> !b
  return %out : !b
}

// CHECK-LABEL: func.func @donated
// CHECK-NEXT: hostir.dealloc %arg1
// CHECK-NEXT: hostir.alloc
// CHECK-NEXT: hostir.launch
// CHECK-NEXT: hostir.dealloc %arg0
func.func @donated(%x: !b {fusion.donated}, %unused: !b {fusion.donated},
                   %returned: !b {fusion.donated}) -> (!b, !b) {
  %a = hostir.alloc : !b
  hostir.launch @twice[] (%x) into (%a) : (!b) -> !b
  return %a, %returned : !b, !b
}

// A result stays, although a later op reads it last.
// CHECK-LABEL: func.func @result_is_read
func.func @result_is_read(%x: !b) -> (!b, !b) {
  %t = hostir.alloc : !b
  hostir.launch @twice[] (%x) into (%t) : (!b) -> !b
  %product = hostir.alloc : !b
  hostir.matmul %t, %t into %product : (!b, !b) -> !b
  return %t, %product : !b, !b
}

// A view of a view keeps its buffer alive, and a returned view keeps it for good.
// CHECK-LABEL: func.func @views
// CHECK-NEXT: %[[A:.+]] = hostir.alloc
// CHECK:      hostir.item
// CHECK-NEXT: hostir.dealloc %[[A]]
func.func @views(%x: !b) -> (!hostir.buffer<[64], f64>, f64) {
  %a = hostir.alloc : !b
  hostir.launch @twice[] (%x) into (%a) : (!b) -> !b
  %row = hostir.view %a offset 8 : !b to <[8], f64>
  %element = hostir.view %row offset 1 : <[8], f64> to <[], f64>
  %b = hostir.alloc : !b
  hostir.launch @twice[] (%a) into (%b) : (!b) -> !b
  %scalar = hostir.item %element : <[], f64> to f64
  %flat = hostir.view %b offset 0 : !b to <[64], f64>
  return %flat, %scalar : !hostir.buffer<[64], f64>, f64
}

// What nothing reads goes at once.
// CHECK-LABEL: func.func @unread
// CHECK-NEXT: %[[R:.+]]:3 = hostir.call
// CHECK-NEXT: hostir.dealloc %[[R]]#0
// CHECK-NEXT: hostir.dealloc %[[R]]#2
// CHECK-NEXT: %[[A:.+]] = hostir.alloc
// CHECK-NEXT: hostir.launch
// CHECK-NEXT: hostir.dealloc %[[A]]
func.func @unread(%x: !b) -> !b {
  %u, %s, %v = hostir.call "svd"(%x) : (!b) -> (!b, !b, !b)
  %a = hostir.alloc : !b
  hostir.launch @twice[] (%s) into (%a) : (!b) -> !b
  return %s : !b
}

// A ticket that nothing restores is released, a use in a recipe counts, and what is handed out is not freed.
// CHECK-LABEL: func.func @tickets
// CHECK:      hostir.matmul
// CHECK-NEXT: }
// CHECK-NEXT: hostir.dealloc %arg0
// CHECK-NEXT: %[[TICKET:.+]] = hostir.evict %arg1
// CHECK-NEXT: hostir.release %[[TICKET]]
// CHECK-NEXT: hostir.suspend
// CHECK-NEXT: return
!square = !hostir.buffer<[4, 4], f32>
func.func @tickets(%x: !square {fusion.donated}, %unused: !square {fusion.donated}) {
  %y = hostir.alloc : !square
  %recipe = hostir.recipe { hostir.matmul %x, %x into %y : (!square, !square) -> !square }
  %ticket = hostir.evict %unused : !square
  hostir.suspend(%y) : (!square) -> ()
  return
}

// A repeatable call is its own recipe. A unit is 1 KiB.

// DEFINE: %{options} =
// DEFINE: %{plan} = fuser-opt %s --convert-fusion-to-hostir --hostir-insert-deallocs \
// DEFINE:   --hostir-offload="matmul-workspace=0 %{options}" --hostir-verify-lifetimes --mlir-print-local-scope

// RUN: %{plan} | FileCheck %s
// CHECK:      %[[RECIPE:.+]] = hostir.recipe {
// CHECK-NEXT:   hostir.matmul
// CHECK:      %[[A:.+]] = hostir.call repeatable "attend"
// CHECK-SAME:   {flops = #fusion.size<50000000>, workspace = #fusion.size<2048>}
// CHECK:      hostir.evict if_needed %[[A]] :

// REDEFINE: %{options} = budget=5KiB link-speed=1e6
// RUN: %{plan} | FileCheck %s --check-prefix=AGAIN --implicit-check-not=hostir.evict
// AGAIN: %[[FIRST:.+]] = hostir.call repeatable "attend"
// AGAIN: hostir.dealloc %[[FIRST]]
// AGAIN: hostir.call "narrow"
// AGAIN: hostir.matmul
// AGAIN: %[[SECOND:.+]] = hostir.call repeatable "attend"
// AGAIN: hostir.call "join"(%[[SECOND]],

// REDEFINE: %{options} = budget=5KiB link-speed=1e12
// RUN: %{plan} | FileCheck %s --check-prefix=OFFLOAD
// OFFLOAD:     %[[A:.+]] = hostir.call repeatable "attend"
// OFFLOAD:     hostir.evict %[[A]]
// OFFLOAD-NOT: "attend"

// REDEFINE: %{options} = budget=3KiB
// RUN: not %{plan} 2>&1 | FileCheck %s --check-prefix=FLOOR
// FLOOR: below the minimum of 5120 bytes

!u = !fusion.tensor<[16, 16], f32>
!w = !fusion.tensor<[16, 64], f32>
func.func @skip(%x: !u) -> !u {
  %q = fusion.matmul %x, %x : !u, !u
  %a = fusion.call repeatable "attend"(%q)
      {flops = #fusion.size<50000000>, workspace = #fusion.size<2048>} : (!u) -> !u
  %b = fusion.call "widen"(%a) : (!u) -> !w
  %c = fusion.call "narrow"(%b) : (!w) -> !u
  %y = fusion.call "join"(%a, %c) : (!u, !u) -> !u
  return %y : !u
}

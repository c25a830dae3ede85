// With static sizes the pass decides, and the analysis confirms its peak. A unit is 1 KiB.

// DEFINE: %{options} =
// DEFINE: %{plan} = fuser-opt %s --fusion-segment --convert-fusion-to-hostir=reuse-in-place=false \
// DEFINE:   --hostir-insert-deallocs --hostir-offload="%{options}" --hostir-analyze-memory

// REDEFINE: %{options} = budget=5KiB
// RUN: %{plan} | FileCheck %s --check-prefix=FITS
// FITS:     hostir.peak = #fusion.size<5120>
// FITS-NOT: hostir.{{evict|recipe}}

// REDEFINE: %{options} = budget=4KiB link-speed=1e15
// RUN: %{plan} | FileCheck %s --check-prefix=OFFLOAD
// REDEFINE: %{options} = budget=4KiB link-speed=1e6 recompute=false
// RUN: %{plan} | FileCheck %s --check-prefix=OFFLOAD
// OFFLOAD:      hostir.peak = #fusion.size<4096>
// OFFLOAD:      hostir.launch @segment0[] (%arg0) into (%[[A:[0-9]+]])
// OFFLOAD:      hostir.launch @segment1
// OFFLOAD-NEXT: %[[TICKET:.+]] = hostir.evict %[[A]] :
// OFFLOAD:      hostir.launch @segment2
// The copy back starts a step before it is needed, since there is room.
// OFFLOAD:      %[[BACK:.+]] = hostir.restore %[[TICKET]]
// OFFLOAD:      hostir.launch @segment3
// OFFLOAD:      hostir.launch @segment4[] (%[[BACK]],

// REDEFINE: %{options} = budget=4KiB link-speed=1e6
// RUN: %{plan} | FileCheck %s --check-prefix=RECOMPUTE --implicit-check-not=hostir.evict
// RECOMPUTE:      hostir.peak = #fusion.size<4096>
// RECOMPUTE:      hostir.launch @segment0[] (%arg0) into (%[[A:[0-9]+]])
// RECOMPUTE:      hostir.launch @segment1
// RECOMPUTE-NEXT: hostir.dealloc %[[A]]
// RECOMPUTE:      hostir.launch @segment3
// RECOMPUTE:      hostir.launch @segment0[] (%arg0) into (%[[AGAIN:[0-9]+]])
// RECOMPUTE:      hostir.launch @segment4[] (%[[AGAIN]],

// REDEFINE: %{options} = budget=4095
// RUN: not %{plan} 2>&1 | FileCheck %s --check-prefix=FLOOR
// FLOOR: error: a memory budget of 4095 bytes is below the minimum of 4096 bytes for hostir.launch at {{.*}}offload-budget.mlir:

// REDEFINE: %{options} = budget=5KiB granularity=4096
// RUN: not %{plan} 2>&1 | FileCheck %s --check-prefix=ROUNDED
// ROUNDED: below the minimum of 12288 bytes

// REDEFINE: %{options} = budget=plenty
// RUN: not %{plan} 2>&1 | FileCheck %s --check-prefix=UNIT
// UNIT: error: expected a byte count such as 4096, 2.5GiB or 500MB, got 'plenty'

// REDEFINE: %{options} = budget=1 granularity=0
// RUN: not %{plan} 2>&1 | FileCheck %s --check-prefix=OPTION
// OPTION: error: expected a positive granularity

// RUN: not fuser-opt %examples/skip.mlir --fusion-segment --convert-fusion-to-hostir --hostir-insert-deallocs \
// RUN:   --hostir-offload=budget=1GiB 2>&1 | FileCheck %s --check-prefix=SYMBOLIC
// SYMBOLIC: error: expected static sizes for a budget, got '!hostir.buffer<[n, d], f32>'

!u = !fusion.tensor<[4, 64], f32>
!w = !fusion.tensor<[4, 128], f32>
func.func @skip(%x: !u) -> !u {
  %0 = fusion.exp %x : !u
  %a = fusion.cut %0 : !u
  %1 = fusion.concat %a, %a dim 1 : !u, !u
  %b = fusion.cut %1 : !w
  %2 = fusion.cumsum %b dim 1 : !w
  %c = fusion.cut %2 : !w
  %3 = fusion.slice %c from [0, 64] : !w to [4, 64]
  %4 = fusion.sin %3 : !u
  %e = fusion.cut %4 : !u
  %y = fusion.add %a, %e : !u
  return %y : !u
}

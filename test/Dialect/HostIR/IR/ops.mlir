// RUN: fuser-opt %s | fuser-opt | FileCheck %s
// RUN: fuser-opt %s --mlir-print-op-generic | fuser-opt | FileCheck %s

// Dense row-major strides are left out.
// CHECK-LABEL: func.func @types
// CHECK-SAME: !hostir.buffer<[n, d], f32>
// CHECK-SAME: !hostir.buffer<[n, d], bf16, strides [1, n]>
// CHECK-SAME: !hostir.buffer<[], i1>
func.func @types(%a: !hostir.buffer<[n, d], f32, strides [d, 1]>,
                 %b: !hostir.buffer<[n, d], bf16, strides [1, n]>,
                 %c: !hostir.buffer<[], i1>) {
  return
}

// CHECK-LABEL: func.func @memory
// CHECK-NEXT: %[[X:.+]] = hostir.alloc : <[n, 2*d], f32>
// CHECK-NEXT: hostir.view %[[X]] offset d : <[n, 2*d], f32> to <[n, d], f32, strides [2*d, 1]>
// CHECK-NEXT: hostir.dealloc %[[X]] : <[n, 2*d], f32>
func.func @memory(%like: !hostir.buffer<[n, d], f32>) {
  %x = hostir.alloc : <[n, 2*d], f32>
  %right = hostir.view %x offset d
      : <[n, 2*d], f32> to <[n, d], f32, strides [2*d, 1]>
  hostir.dealloc %x : <[n, 2*d], f32>
  return
}

func.func private @pick(%table: !fusion.tensor<[s0], f32> {fusion.strides = #fusion.sizes<[s1]>},
                        %ids: !fusion.tensor<[4], i64>, %unused: f64)
    -> !fusion.tensor<[4], f32> attributes {fusion.kernel = ["s0", "s1"]} {
  %picked = fusion.gather %table[%ids] dim 0 : <[s0], f32>, <[4], i64>
  return %picked : !fusion.tensor<[4], f32>
}

// CHECK-LABEL: func.func @launch
// CHECK-NEXT: hostir.launch @pick[b*s, 2] (%arg0, %arg1, %arg2) into (%arg3) {checks = ["a gather"]}
// CHECK-SAME: : (!hostir.buffer<[b*s], f32, strides [2]>, !hostir.buffer<[4], i64>, f64) -> !hostir.buffer<[4], f32>
func.func @launch(%table: !hostir.buffer<[b*s], f32, strides [2]>,
                  %ids: !hostir.buffer<[4], i64>, %scalar: f64,
                  %y: !hostir.buffer<[4], f32>) {
  hostir.launch @pick[b*s, 2] (%table, %ids, %scalar) into (%y) {checks = ["a gather"]}
      : (!hostir.buffer<[b*s], f32, strides [2]>, !hostir.buffer<[4], i64>, f64)
        -> !hostir.buffer<[4], f32>
  return
}

!x = !hostir.buffer<[m, k], f32>
!w = !hostir.buffer<[k, n], f32, strides [1, k]>
!bias = !hostir.buffer<[n], f32>
!y = !hostir.buffer<[m, n], f32>

// CHECK-LABEL: func.func @matmul
// CHECK-NEXT: hostir.matmul %arg0, %arg1 into %arg3 : (!hostir.buffer<[m, k], f32>, !hostir.buffer<[k, n], f32, strides [1, k]>) -> !hostir.buffer<[m, n], f32>
// CHECK-NEXT: hostir.matmul approx %arg0, %arg1, %arg2 into %arg3
func.func @matmul(%x: !x, %w: !w, %bias: !bias, %y: !y) {
  hostir.matmul %x, %w into %y : (!x, !w) -> !y
  hostir.matmul approx %x, %w, %bias into %y : (!x, !w, !bias) -> !y
  return
}

// CHECK-LABEL: func.func @host_work
// CHECK-NEXT: hostir.require <n in [4, 100]>, "expected 4 to 100 rows"
// CHECK-NEXT: %[[LOSS:.+]] = hostir.item %arg1 : <[], bf16> to f64
// CHECK-NEXT: hostir.call "above"(%arg0, %[[LOSS]]) : (!hostir.buffer<[n], f32>, f64) -> (!hostir.buffer<[k], i64>, i1)
func.func @host_work(%x: !hostir.buffer<[n], f32>, %total: !hostir.buffer<[], bf16>) {
  hostir.require <n in [4, 100]>, "expected 4 to 100 rows"
  %loss = hostir.item %total : <[], bf16> to f64
  %kept, %any = hostir.call "above"(%x, %loss)
      : (!hostir.buffer<[n], f32>, f64) -> (!hostir.buffer<[k], i64>, i1)
  return
}

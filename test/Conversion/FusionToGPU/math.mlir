// Tensors of one element leave little but the arithmetic.
// RUN: fuser-opt %s --fusion-segment --convert-fusion-to-hostir --fusion-schedule --convert-fusion-to-gpu \
// RUN:   --split-input-file | fuser-opt --split-input-file | FileCheck %s

// Each op rounds: through f32 where 16 bits have no instruction, and never contracted.
// CHECK-LABEL: func.func @rounding
// CHECK:         %[[PRODUCT:.+]] = arith.mulf %[[X:.+]], %[[X]] : bf16
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[PRODUCT]], %[[X]] : bf16
// CHECK-NEXT:    %[[WIDE:.+]] = arith.extf %[[SUM]] : bf16 to f32
// CHECK-NEXT:    %[[LEVEL:.+]] = math.log %[[WIDE]] : f32
// CHECK-NEXT:    arith.truncf %[[LEVEL]] : f32 to bf16
!t = !fusion.tensor<[], bf16>
func.func @rounding(%x: !t) -> !t {
  %product = fusion.mul %x, %x : !t
  %sum = fusion.add %product, %x : !t
  %y = fusion.log %sum : !t
  return %y : !t
}

// -----

// `approx` picks the GPU's instruction. f64 has none.
// CHECK-LABEL: func.func @approximate
// CHECK:         llvm.call_intrinsic "llvm.nvvm.rsqrt.approx.ftz.f"
// CHECK:         llvm.call_intrinsic "llvm.nvvm.ex2.approx.ftz"
// CHECK:         math.exp %{{.+}} : f64
!t = !fusion.tensor<[], f32>
func.func @approximate(%x: !t) -> !fusion.tensor<[], f64> {
  %root = fusion.rsqrt approx %x : !t
  %power = fusion.exp approx %root : !t
  %wide = fusion.cast %power : !t to f64
  %y = fusion.exp approx %wide : <[], f64>
  return %y : !fusion.tensor<[], f64>
}

// -----

// A 16-bit result cannot tell a short form from libdevice's.
// CHECK-LABEL: func.func @narrow
// CHECK-NOT:     math.exp
// CHECK:         %[[ROOT:.+]] = llvm.call_intrinsic "llvm.nvvm.ex2.approx.ftz"
// CHECK-NEXT:    arith.mulf %[[ROOT]], %[[ROOT]] : f32
func.func @narrow(%x: !fusion.tensor<[], bf16>) -> !fusion.tensor<[], bf16> {
  %y = fusion.exp %x : <[], bf16>
  return %y : !fusion.tensor<[], bf16>
}

// -----

// What the math dialect lacks is a call to libdevice. Its hypot may round the largest number up
// to infinity, so it is skipped where the smaller operand cannot matter.
// CHECK-LABEL: func.func @libdevice
// CHECK:         llvm.call @__nv_erfinv(
// CHECK-DAG:     %[[LARGER:.+]] = arith.maximumf
// CHECK-DAG:     %[[LENGTH:.+]] = llvm.call @__nv_hypot(
// CHECK:         arith.select %{{.+}}, %[[LARGER]], %[[LENGTH]]
!t = !fusion.tensor<[], f64>
func.func @libdevice(%x: !t) -> !t {
  %inverse = fusion.erfinv %x : !t
  %y = fusion.hypot %inverse, %x : !t
  return %y : !t
}

// -----

// A call inside a loop is declared too.
// CHECK-LABEL: func.func @libdevice_in_a_loop
// CHECK:       llvm.func @__nv_lgammaf(f32) -> f32
// CHECK:         scf.for
// CHECK:           llvm.call @__nv_lgammaf(
func.func @libdevice_in_a_loop(%x: !fusion.tensor<[n], f32>) -> !fusion.tensor<[], f32> {
  %terms = fusion.lgamma %x : <[n], f32>
  %y = fusion.reduce sum %terms over [0] : <[n], f32>
  return %y : !fusion.tensor<[], f32>
}

// -----

// Conversions to integers saturate, and no divisor can trap.
// CHECK-LABEL: func.func @integers
// CHECK:         %[[I:.+]] = llvm.call_intrinsic "llvm.fptosi.sat"
// CHECK:         %[[SAFE:.+]] = arith.select %{{.+}}, %c1_i32, %[[I]]
// CHECK-NEXT:    arith.divsi %{{.+}}, %[[SAFE]]
!t = !fusion.tensor<[], i32>
func.func @integers(%x: !t, %real: !fusion.tensor<[], f32>) -> !t {
  %divisor = fusion.cast %real : <[], f32> to i32
  %y = fusion.div %x, %divisor : !t
  return %y : !t
}

// -----

// Bools and fp8 are bytes in memory. Only `ne` holds for NaN.
// CHECK-LABEL: func.func @bytes
// CHECK:         vector<1xi8>
// CHECK:         %[[DIFFERS:.+]] = arith.cmpf une, {{.*}} : f32
// CHECK:         %[[BYTE:.+]] = arith.extui %[[DIFFERS]] : i1 to i8
// CHECK:         llvm.store %[[BYTE]]
func.func @bytes(%x: !fusion.tensor<[], f8E5M2>) -> !fusion.tensor<[], i1> {
  %y = fusion.compare ne %x, %x : <[], f8E5M2>
  return %y : !fusion.tensor<[], i1>
}

// -----

// Philox multiplies twice in each of its ten rounds, less what constants fold. 24 bits make an f32.
// CHECK-LABEL:    func.func @random
// CHECK-COUNT-16: arith.muli {{.*}} : i64
// CHECK:          %[[BITS:.+]] = arith.shrui %{{.+}}, %c8_i32
// CHECK-NEXT:     arith.uitofp %[[BITS]] : i32 to f32
func.func @random(%seed: !fusion.tensor<[], i64>) -> !fusion.tensor<[], f32> {
  %y = fusion.random uniform %seed stream 0 : <[], f32>
  return %y : !fusion.tensor<[], f32>
}

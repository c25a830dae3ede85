// RUN: fuser-opt %s --convert-fusion-to-gpu=sm=80 | fuser-opt | FileCheck %s
// RUN: fuser-opt %s --convert-fusion-to-gpu=sm=89 | FileCheck %s --check-prefix=SM89

!t = !fusion.tensor<[n], bf16>
#flat = #fusion.place<rows [n:1], columns []>
#vectors = #fusion.schedule<inner = rows, vector = 8, row_threads = 128, row_unroll = 2, index_bits = 32>
#narrow = #fusion.range<n in [0, 1000000]>
#whole = #fusion.range<n mod 8 in [0, 0]>
#aligned_input = #fusion.range<address.0 mod 16 in [0, 0]>
#aligned_result = #fusion.range<address.1 mod 16 in [0, 0]>

// Accesses take 16 bytes, all loads come first, and bf16 stays packed.
// CHECK-LABEL: gpu.func @aligned
// CHECK-SAME:    i32 {fusion.size = #fusion.size<n>}
// CHECK-SAME:    !llvm.ptr<1> {fusion.operand = 0 : i64}
// CHECK-SAME:    !llvm.ptr<1> {fusion.operand = 1 : i64}
// CHECK-SAME:    fusion.blocks = #fusion.size<(n + 2047) floordiv 2048>
// CHECK-SAME:    known_block_size = array<i32: 128, 1, 1>
// CHECK-COUNT-2: llvm.intr.masked.load {{.*}} {alignment = 16 : i32} {{.*}} -> vector<4xi32>
// CHECK-NOT:     llvm.intr.masked.load
// CHECK:         arith.mulf {{.*}} : vector<8xbf16>
// CHECK-COUNT-2: llvm.store {{.*}} {alignment = 16 : i64} : vector<8xbf16>
// CHECK-NOT:     llvm.store
func.func @aligned(%x: !t) -> !t attributes {
    fusion.kernel = ["n"], fusion.schedule = #vectors,
    fusion.guards = [#narrow, #whole, #aligned_input, #aligned_result]} {
  %y = fusion.mul %x, %x {fusion.place = #flat} : !t
  return %y : !t
}

// An operand whose alignment is unknown comes as the aligned words around it, which then shift.
// CHECK-LABEL:    gpu.func @misaligned_input
// CHECK-SAME:       address.0 mod 16
// CHECK-COUNT-6:  llvm.intr.masked.load {{.*}} {alignment = 8 : i32} {{.*}} -> vector<2xi32>
// CHECK-COUNT-4:  llvm.intr.fshr
// CHECK-COUNT-2:  llvm.store {{.*}} {alignment = 16 : i64} : vector<8xbf16>
func.func @misaligned_input(%x: !t) -> !t attributes {
    fusion.kernel = ["n"], fusion.schedule = #vectors, fusion.guards = [#narrow, #whole, #aligned_result]} {
  %y = fusion.mul %x, %x {fusion.place = #flat} : !t
  return %y : !t
}

// With any length, only the vector at the end is taken apart.
// CHECK-LABEL:   gpu.func @ragged_end
// CHECK:         scf.if {{.*}} -> (i32, i32, i32, i32)
// CHECK-COUNT-8:   llvm.intr.masked.load {{.*}} -> vector<1xbf16>
// CHECK:         } else {
// CHECK:           llvm.intr.masked.load {{.*}} {alignment = 16 : i32}
func.func @ragged_end(%x: !t) -> !t attributes {
    fusion.kernel = ["n"], fusion.schedule = #vectors, fusion.guards = [#narrow, #aligned_input, #aligned_result]} {
  %y = fusion.mul %x, %x {fusion.place = #flat} : !t
  return %y : !t
}

// Whole tiles need no mask, and a scalar is a parameter.
// CHECK-LABEL: gpu.func @whole_tiles
// CHECK-SAME:    %[[GAIN:[a-z0-9]+]]: f64 {fusion.operand = 1 : i64}
// CHECK-SAME:    fusion.blocks = #fusion.size<2>
// CHECK-NOT:     {{scf.if|masked}}
// CHECK:         arith.truncf %[[GAIN]] : f64 to f32
// CHECK-NOT:     {{scf.if|masked}}
// CHECK:         gpu.return
!tiles = !fusion.tensor<[256], f32>
func.func @whole_tiles(%x: !tiles, %gain: f64) -> !tiles attributes {
    fusion.kernel = [], fusion.schedule = #fusion.schedule<inner = rows, row_threads = 128>} {
  %g = fusion.splat %gain : f64 to !tiles
  %y = fusion.mul %x, %g {fusion.place = #fusion.place<rows [256:1], columns []>} : !tiles
  return %y : !tiles
}

// Lanes that share a divisor take its reciprocal once. Later GPUs convert pairs to fp8.
// CHECK-LABEL: gpu.func @quantize
// CHECK:         arith.divf {{.*}} : f32
// CHECK:         scf.if
// CHECK-COUNT-2:   math.fma {{.*}} : vector<8xf32>
// CHECK:         } else {
// CHECK:           arith.divf {{.*}} : vector<8xf32>
// CHECK-NOT:     e4m3x2
// SM89-COUNT-4:  llvm.nvvm.ff.to.e4m3x2.rn
!wide = !fusion.tensor<[n], f32>
func.func @quantize(%x: !wide, %scale: f64) -> !fusion.tensor<[n], f8E4M3FN> attributes {
    fusion.kernel = ["n"], fusion.schedule = #fusion.schedule<inner = rows, vector = 8, row_threads = 128>} {
  %scales = fusion.splat %scale : f64 to !wide
  %unit = fusion.div %x, %scales : !wide
  %y = fusion.cast %unit {fusion.place = #flat} : !wide to f8E4M3FN
  return %y : !fusion.tensor<[n], f8E4M3FN>
}

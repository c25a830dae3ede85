// RUN: rm -rf %t
// RUN: fuser-opt %s --fuser-lower-to-nvvm --fuser-emit-ptx=output=%t/90 \
// RUN:   | fuser-opt | FileCheck %s --check-prefix=IR
// RUN: fuser-opt %s --fuser-lower-to-nvvm=sm=80 --fuser-emit-ptx="sm=80 output=%t/80" -o /dev/null
// RUN: cd %t/90
// RUN: cat packed.ptx rounded.ptx math.ptx ___a__b.ptx | FileCheck %s --check-prefixes=CHECK,SM90
// RUN: %ptxas -arch=sm_90 packed.ptx rounded.ptx math.ptx ___a__b.ptx
// RUN: cd %t/80
// RUN: cat packed.ptx rounded.ptx math.ptx ___a__b.ptx | FileCheck %s --check-prefixes=CHECK,SM80
// RUN: %ptxas -arch=sm_80 packed.ptx rounded.ptx math.ptx ___a__b.ptx

// IR: gpu.binary @packed [#gpu.object<#nvvm.target<chip = "sm_90">, assembly =

// 16-bit floats stay in pairs, between one wide load and one wide store.
// CHECK-LABEL:   .entry packed
// CHECK:           .maxntid 128
// CHECK:           ld.global.v4.b32
// CHECK-NOT:       cvt
// SM90-COUNT-4:    mul.rn.bf16x2
// SM80-COUNT-4:    fma.rn.bf16x2
// CHECK-NOT:       cvt
// CHECK-COUNT-4:   max.NaN.bf16x2
// CHECK-NOT:       cvt
// CHECK:           st.global.v4.b32
// CHECK-COUNT-4:   add.rn.f16x2
gpu.module @packed {
  gpu.func @packed(%a: !llvm.ptr, %b: !llvm.ptr) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %x = llvm.load %a {alignment = 16} : !llvm.ptr -> vector<8xbf16>
    %square = arith.mulf %x, %x : vector<8xbf16>
    %larger = arith.maximumf %square, %x : vector<8xbf16>
    llvm.store %larger, %a {alignment = 16} : vector<8xbf16>, !llvm.ptr
    %y = llvm.load %b {alignment = 16} : !llvm.ptr -> vector<8xf16>
    %sum = arith.addf %y, %y : vector<8xf16>
    llvm.store %sum, %b {alignment = 16} : vector<8xf16>, !llvm.ptr
    gpu.return
  }
}

// Each op names its rounding, so that ptxas cannot contract them either.
// CHECK-LABEL: .entry rounded
// CHECK:         mul.rn.f32
// CHECK-NEXT:    add.rn.f32
// CHECK-NEXT:    div.rn.f32
// CHECK-NEXT:    sqrt.rn.f32
// CHECK-NEXT:    fma.rn.f32
// CHECK-NEXT:    tanh.approx.f32
gpu.module @rounded {
  gpu.func @rounded(%p: !llvm.ptr) kernel {
    %x = llvm.load %p : !llvm.ptr -> f32
    %0 = arith.mulf %x, %x : f32
    %1 = arith.addf %0, %x : f32
    %2 = arith.divf %1, %x : f32
    %3 = math.sqrt %2 : f32
    %4 = math.fma %3, %3, %x : f32
    %5 = llvm.intr.tanh(%4) {fastmathFlags = #llvm.fastmath<afn>} : (f32) -> f32
    llvm.store %5, %p : f32, !llvm.ptr
    gpu.return
  }
}

// libdevice is linked in, also for 16-bit floats.
// CHECK-NOT:   .extern
// CHECK-LABEL: .entry math
// CHECK:         ex2.approx
gpu.module @math {
  gpu.func @math(%p: !llvm.ptr) kernel {
    %x = llvm.load %p : !llvm.ptr -> vector<2xbf16>
    %0 = math.exp %x : vector<2xbf16>
    %1 = math.tanh %0 : vector<2xbf16>
    %2 = math.log2 %1 : vector<2xbf16>
    %3 = math.sqrt %2 : vector<2xbf16>
    %4 = arith.extf %3 : vector<2xbf16> to vector<2xf64>
    %5 = math.sin %4 : vector<2xf64>
    %6 = math.powf %5, %4 : vector<2xf64>
    llvm.store %6, %p : vector<2xf64>, !llvm.ptr
    gpu.return
  }
}

// No name can leave the folder, or the PTX identifier.
// CHECK-LABEL: .entry k1_____exit_(
gpu.module @"../a; b" {
  gpu.func @"1() { exit;"() kernel {
    gpu.return
  }
}

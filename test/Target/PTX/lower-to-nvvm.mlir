// RUN: fuser-opt %s --fuser-lower-to-nvvm=sm=80 | fuser-opt | FileCheck %s

// CHECK-LABEL: gpu.module @kernels [#nvvm.target<chip = "sm_80">]
gpu.module @kernels {
  // CHECK: llvm.mlir.global internal @{{.*}} {addr_space = 3 : i32, alignment = 16 : i64}
  // CHECK-LABEL: llvm.func @threads
  // CHECK-SAME:    nvvm.kernel, nvvm.maxntid = array<i32: 64, 1, 1>
  // CHECK:         nvvm.read.ptx.sreg.tid.x
  // CHECK-COUNT-2: nvvm.shfl.sync bfly {{.*}} : i32
  // CHECK:         llvm.store {{.*}} !llvm.ptr<3>
  // CHECK:         nvvm.barrier0
  gpu.func @threads(%x: f64)
      workgroup(%tile: memref<64xf64, #gpu.address_space<workgroup>> {llvm.align = 16 : i64})
      kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %thread = gpu.thread_id x
    %one = arith.constant 1 : i32
    %lanes = arith.constant 32 : i32
    %y, %valid = gpu.shuffle xor %x, %one, %lanes : f64
    memref.store %y, %tile[%thread] : memref<64xf64, #gpu.address_space<workgroup>>
    gpu.barrier
    gpu.return
  }

  // Math that is an instruction stays whole; the rest calls libdevice.
  // CHECK-LABEL: llvm.func @math
  // CHECK:         llvm.intr.fma{{.*}} -> vector<2xf32>
  // CHECK-COUNT-2: llvm.call @__nv_expf
  // CHECK-COUNT-2: llvm.call @__nv_fmodf
  gpu.func @math(%x: vector<2xf32>) kernel {
    %0 = math.fma %x, %x, %x : vector<2xf32>
    %1 = math.exp %0 : vector<2xf32>
    %2 = arith.remf %1, %x : vector<2xf32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @loop
  // CHECK-NOT:     fusion.
  // CHECK:         llvm.cond_br
  gpu.func @loop(%out: !llvm.ptr {fusion.operand = 0}, %n: i32) kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    scf.for %i = %zero to %n step %one : i32 {
      llvm.store %i, %out : i32, !llvm.ptr
    }
    gpu.return
  }
}

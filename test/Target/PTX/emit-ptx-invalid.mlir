// RUN: fuser-opt %s --split-input-file --verify-diagnostics --fuser-lower-to-nvvm --fuser-emit-ptx
// RUN: not fuser-opt %s --split-input-file --fuser-emit-ptx=sm=75 2>&1 | FileCheck %s

// CHECK: expected sm_80 or later, got sm_75
// expected-error @below {{expected one kernel in the gpu.module, got 0}}
gpu.module @empty {
}

// -----

// expected-error @below {{the kernel calls 'missing', but libdevice has no function}}
gpu.module @undefined {
  llvm.func @missing()
  gpu.func @k() kernel {
    llvm.call @missing() : () -> ()
    gpu.return
  }
}

// -----

// LLVM would end the process for this kernel and the next.
// expected-error @below {{LLVM cannot compile the kernel}}
gpu.module @no_library_call {
  gpu.func @k(%p: !llvm.ptr, %x: f32) kernel {
    %y = llvm.intr.exp(%x) : (f32) -> f32
    llvm.store %y, %p : f32, !llvm.ptr
    gpu.return
  }
}

// -----

// expected-error @below {{Cannot select: intrinsic %llvm.nvvm.redux.sync.fmax}}
gpu.module @needs_a_later_chip {
  gpu.func @k(%p: !llvm.ptr, %x: f32, %mask: i32) kernel {
    %y = llvm.call_intrinsic "llvm.nvvm.redux.sync.fmax"(%x, %mask) : (f32, i32) -> f32
    llvm.store %y, %p : f32, !llvm.ptr
    gpu.return
  }
}

// -----

gpu.module @unsupported {
  gpu.func @k(%x: vector<2x2xf32>) kernel {
    // expected-error @below {{failed to legalize operation 'vector.transpose'}}
    %y = vector.transpose %x, [1, 0] : vector<2x2xf32> to vector<2x2xf32>
    gpu.return
  }
}

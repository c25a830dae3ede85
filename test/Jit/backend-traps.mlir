// RUN: rm -rf %t
// RUN: fuser-opt %s --fuser-pipeline="output=%t" -o /dev/null
// RUN: FileCheck %s --check-prefix=WORDS < %t/segment0.ptx
// RUN: FileCheck %s --check-prefix=SHIFT < %t/segment1.ptx
// RUN: FileCheck %s --check-prefix=NEGATE --implicit-check-not=neg.s32 < %t/segment2.ptx
// RUN: %ptxas -arch=sm_90 %t/segment2.ptx -o %t/segment2.cubin

// The emulator starts from LLVM IR, so it cannot see these faults of the
// tools after that.

// ptxas converts an f64 that is stored as 32 bits, instead of truncating it.
// WORDS-NOT: st.shared.b32 {{.*}}, %rd
// WORDS:     st.shared.b32 {{.*}}, %r{{[0-9]+}};
// WORDS-NOT: st.shared.b32 {{.*}}, %rd
func.func @words(%x: !fusion.tensor<[n, 4096], f64>) -> !fusion.tensor<[n], f64> {
  %sum = fusion.reduce sum %x over [1] : <[n, 4096], f64>
  return %sum : !fusion.tensor<[n], f64>
}

// A PTX shift sees only 32 bits of its count, so all 64 must be clamped first.
// SHIFT: min.u64 {{.*}}, 64;
// SHIFT: shl.b64
!t = !fusion.tensor<[n], i64>
func.func @shift(%x: !t, %count: !t) -> !t {
  %shifted = fusion.shl %x, %count : !t
  return %shifted : !t
}

// ptxas drops a negation that feeds a maximum of three.
// NEGATE:      not.b32 [[R:%r[0-9]+]], %r
// NEGATE-NEXT: add.s32 [[R]], [[R]], 1;
// NEGATE:      max.s32
func.func @negate(%x: !fusion.tensor<[n, 64], i32>) -> !fusion.tensor<[n], i32> {
  %negated = fusion.neg %x : <[n, 64], i32>
  %top = fusion.reduce max %negated over [1] : <[n, 64], i32>
  return %top : !fusion.tensor<[n], i32>
}

// Each kind of argument and result. NumPy has no bf16, so that is f32 in a file.
// DEFINE: %{ramp} = %python %S/Inputs/ramp.py
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{ramp} f32.npy '<f4' C 3
// RUN: %{ramp} f16.npy '>f2' C 3
// RUN: %{ramp} i64.npy '>i8' C
// RUN: %{ramp} bool.npy '|b1' C 3
// RUN: fuser-run %s --entry=echo --input=f32.npy --input=f16.npy --input=i64.npy --input=bool.npy \
// RUN:   --input=-9007199254740993 --input=true --input=1.5e-3 --save=. | FileCheck %s
// RUN: fuser-run %s --entry=echo --input=result0.npy --input=result1.npy --input=result4.npy \
// RUN:   --input=result3.npy | FileCheck %s --check-prefix=SAVED

// CHECK:      result 0: bf16 [3] = 0 1 2
// CHECK-NEXT: result 1: f16 [3] = 0 1 2
// CHECK-NEXT: result 2: i64 [] = 0
// CHECK-NEXT: result 3: i1 [3] = 0 1 1
// CHECK-NEXT: result 4: -9007199254740993
// CHECK-NEXT: result 5: true
// CHECK-NEXT: result 6: 0.0015

// SAVED:      result 0: bf16 [3] = 0 1 2
// SAVED-NEXT: result 1: f16 [3] = 0 1 2
// SAVED-NEXT: result 2: i64 [] = -9007199254740993
// SAVED-NEXT: result 3: i1 [3] = 0 1 1
!a = !fusion.tensor<[n], bf16>
!b = !fusion.tensor<[n], f16>
!c = !fusion.tensor<[], i64>
!d = !fusion.tensor<[n], i1>
func.func @echo(%a: !a, %b: !b, %c: !c, %d: !d, %count: i64, %flag: i1, %rate: f64)
    -> (!a, !b, !c, !d, i64, i1, f64) {
  return %a, %b, %c, %d, %count, %flag, %rate : !a, !b, !c, !d, i64, i1, f64
}

// The interpreter sees an argument as it was before the update.
// RUN: fuser-run %s --entry=twice --input=f16.npy --check | FileCheck %s --check-prefix=UPDATE
// UPDATE: result 0: f16 [3] = 0 2 4
// UPDATE: check: passed
func.func @twice(%x: !b) -> (!b {fusion.updates = 0}) {
  %y = fusion.add %x, %x : !b
  return %y : !b
}

// RUN: not fuser-run %s --entry=echo --size=n=1 --input=random --input=random --input=random \
// RUN:   --input=random --input=1 --input=yes 2>&1 | FileCheck %s --check-prefix=FLAG
// FLAG: error: argument 5 (flag): expected true or false, got 'yes'

// RUN: not fuser-run %s 2>&1 | FileCheck %s --check-prefix=ENTRY
// ENTRY: error: expected one public function, or the name of an entry; the IR has @echo, @twice

// RUN: fuser-opt %s --split-input-file --verify-diagnostics --fusion-schedule

// RUN: not fuser-opt /dev/null --fusion-schedule=example=n=many 2>&1 | FileCheck %s
// CHECK: expected an example such as s0=1024, got 'n=many'
// RUN: not fuser-opt /dev/null --fusion-schedule=max-cluster=0 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: not fuser-opt /dev/null --fusion-schedule=multiprocessors=-1 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: not fuser-opt /dev/null --fusion-schedule=shared-bytes=100 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: expected a device with 1 to 65536 multiprocessors

// expected-error @below {{expected a kernel of one block, with results}}
func.func @no_results() attributes {fusion.kernel = []} {
  return
}

// -----

!t = !fusion.tensor<[n], f32>
func.func @cut(%x: !t) -> !t attributes {fusion.kernel = ["n"]} {
  // expected-error @below {{'fusion.cut' op cannot be part of a kernel}}
  %y = fusion.cut %x : !t
  return %y : !t
}

// -----

!t = !fusion.tensor<[n], f32>
func.func @unplaced(%x: !t) -> !t attributes {fusion.kernel = ["n"]} {
  // expected-error @below {{expected a tensor with a fusion.place}}
  %y = fusion.neg %x : !t
  return %y : !t
}

// -----

!t = !fusion.tensor<[n], f32>
func.func @empty_reduction(%x: !fusion.tensor<[n, 0], f32>) -> !t attributes {fusion.kernel = ["n"]} {
  // expected-error @below {{cannot be part of a kernel, since its input is empty; --fusion-simplify makes it a constant}}
  %y = fusion.reduce sum %x over [1] {fusion.place = #fusion.place<rows [n:0], columns [0:1]>} : <[n, 0], f32>
  return %y : !t
}

// -----

// expected-error @below {{the schedule needs 100 <= 32, which no guard ensures}}
func.func @too_long_to_hold(%x: !fusion.tensor<[100], f32>) -> !fusion.tensor<[], f32> attributes {
    fusion.kernel = [],
    fusion.schedule = #fusion.schedule<inner = columns, column_threads = 32, held = true>} {
  %y = fusion.reduce sum %x over [0] {fusion.place = #fusion.place<rows [], columns [100:1]>} : <[100], f32>
  return %y : !fusion.tensor<[], f32>
}

// -----

!t = !fusion.tensor<[n, d], f32>
// expected-error @below {{expected one thread and one lane for the columns of an ordered scatter}}
func.func @shared_ordered_scatter(%table: !t, %ids: !fusion.tensor<[n], i64>, %rows: !t)
    -> (!t {fusion.updates = 0}) attributes {
    fusion.kernel = ["n", "d"], fusion.schedule = #fusion.schedule<inner = columns, column_threads = 32>} {
  %y = fusion.scatter add %table[%ids], %rows dim 0
      {fusion.place = #fusion.place<rows [d:1], columns [n:d]>} : !t, <[n], i64>
  return %y : !t
}

// -----

!t = !fusion.tensor<[n], f32>
// expected-error @below {{an index of this kernel overflows 64 bits or has too many terms}}
func.func @overflow(%x: !t {fusion.strides = #fusion.sizes<[4611686018427387904]>}) -> !fusion.tensor<[2], f32>
    attributes {fusion.kernel = ["n"]} {
  %y = fusion.slice %x from [0] step [4] {fusion.place = #fusion.place<rows [2:1], columns []>} : !t to [2]
  return %y : !fusion.tensor<[2], f32>
}

// -----

func.func @returns_its_argument(%x: !fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32>
    attributes {fusion.kernel = ["n"]} {
  // expected-error @below {{expected an op to define result 0, got an argument}}
  return %x : !fusion.tensor<[n], f32>
}

// -----

// Each concatenation wants its input at eight other positions.
!z = !fusion.tensor<[1], f32>
!a = !fusion.tensor<[n], f32>
!b = !fusion.tensor<[8*n + 1], f32>
!c = !fusion.tensor<[64*n + 9], f32>
!d = !fusion.tensor<[512*n + 73], f32>
!e = !fusion.tensor<[4096*n + 585], f32>
!y = !fusion.tensor<[32768*n + 4681], f32>
// expected-error @below {{expected a kernel that computes at most 20000 values for each element of its results}}
func.func @too_large(%a: !a, %z: !z) -> !y attributes {fusion.kernel = ["n"]} {
  %b = fusion.concat %a, %a, %a, %a, %a, %a, %a, %a, %z dim 0 : !a, !a, !a, !a, !a, !a, !a, !a, !z
  %c = fusion.concat %b, %b, %b, %b, %b, %b, %b, %b, %z dim 0 : !b, !b, !b, !b, !b, !b, !b, !b, !z
  %d = fusion.concat %c, %c, %c, %c, %c, %c, %c, %c, %z dim 0 : !c, !c, !c, !c, !c, !c, !c, !c, !z
  %e = fusion.concat %d, %d, %d, %d, %d, %d, %d, %d, %z dim 0 : !d, !d, !d, !d, !d, !d, !d, !d, !z
  %y = fusion.concat %e, %e, %e, %e, %e, %e, %e, %e, %z dim 0 {fusion.place = #fusion.place<rows [32768*n + 4681:1], columns []>}
      : !e, !e, !e, !e, !e, !e, !e, !e, !z
  return %y : !y
}

// RUN: fuser-opt %s --split-input-file --verify-diagnostics --hostir-verify-lifetimes

!b = !hostir.buffer<[4, 4], f32>
func.func @use_after_free() {
  %x = hostir.alloc : !b
  %view = hostir.view %x offset 0 : !b to <[], f32>
  // expected-note @below {{freed here}}
  hostir.dealloc %x : !b
  // expected-error @below {{uses operand 0 after it is freed}}
  %first = hostir.item %view : <[], f32> to f64
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @returns_freed() -> !b {
  %x = hostir.alloc : !b
  // expected-note @below {{freed here}}
  hostir.dealloc %x : !b
  // expected-error @below {{uses operand 0 after it is freed}}
  return %x : !b
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @double_free() {
  %x = hostir.alloc : !b
  // expected-note @below {{freed here}}
  hostir.dealloc %x : !b
  // expected-error @below {{frees a buffer twice}}
  hostir.dealloc %x : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @leak() {
  // expected-error @below {{this buffer leaks}}
  %x = hostir.alloc : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
// expected-error @below {{this buffer leaks}}
func.func @donation_leaks(%x: !b {fusion.donated}) {
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func private @fill() -> !fusion.tensor<[4, 4], f32> attributes {fusion.kernel = []} {
  %ones = fusion.constant 1.0 : <[4, 4], f32>
  return %ones : !fusion.tensor<[4, 4], f32>
}
func.func @launch_into_unallocated() {
  %x = hostir.alloc : !b
  // expected-note @below {{freed here}}
  hostir.dealloc %x : !b
  // expected-error @below {{writes operand 0, which is not allocated}}
  hostir.launch @fill[] () into (%x) : () -> !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @frees_view() {
  %x = hostir.alloc : !b
  %view = hostir.view %x offset 0 : !b to <[16], f32>
  // expected-error @below {{frees a view instead of its buffer}}
  hostir.dealloc %view : <[16], f32>
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @frees_argument(%x: !b) {
  // expected-error @below {{frees an argument that is not donated}}
  hostir.dealloc %x : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @overwrites_argument(%x: !b, %y: !b) {
  // expected-error @below {{writes an argument that is neither donated nor returned}}
  hostir.matmul %x, %x into %y : (!b, !b) -> !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @valid(%x: !b, %y: !b, %z: !b {fusion.donated}) -> !b {
  hostir.matmul %x, %x into %z : (!b, !b) -> !b
  hostir.matmul %z, %x into %y : (!b, !b) -> !b
  hostir.dealloc %z : !b
  return %y : !b
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @never_written() -> !b {
  %x = hostir.alloc : !b
  // expected-error @below {{uses operand 0, which nothing has written}}
  return %x : !b
}

// -----

!b = !hostir.buffer<[4, 4], f32>
// expected-error @below {{cannot be donated argument 0, which may overlap others}}
func.func @shared_donation(%x: !b {fusion.donated, fusion.overlaps = 0}, %y: !b {fusion.overlaps = 0}) -> !b {
  return %x : !b
}

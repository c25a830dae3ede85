// RUN: fuser-opt %s --split-input-file --verify-diagnostics --convert-fusion-to-hostir

func.func @not_segmented(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected to be in a segment; run --fusion-segment}}
  %0 = fusion.neg %x : <[n], f32>
  return
}

// -----

// expected-error @below {{expected a body of one block}}
func.func private @declaration(!fusion.tensor<[n], f32>)

// -----

!t = !fusion.tensor<[n], i64>
func.func @scatter_into_no_memory(%x: !t) -> !t {
  %y = fusion.segment(%x) : (!t) -> !t {
  ^bb0(%a: !t):
    %0 = fusion.neg %a : !t
    // expected-error @below {{expected to have an operand of its segment to itself, and only to be yielded}}
    %1 = fusion.scatter set %0[%a], %a dim 0 : !t, !t
    fusion.yield %1 : !t
  }
  return %y : !t
}

// -----

// expected-error @below {{expected result 0 to be a broadcast, since its strides [0] repeat elements}}
func.func @strides_without_room(%x: !fusion.tensor<[n], f32>)
    -> (!fusion.tensor<[n], f32> {fusion.strides = #fusion.sizes<[0]>}) {
  %0 = fusion.copy %x : <[n], f32>
  return %0 : !fusion.tensor<[n], f32>
}

// -----

func.func @huge_step(%x: !fusion.tensor<[n, 8], f32>) {
  // expected-error @below {{the view's strides or offset overflow 64 bits}}
  %0 = fusion.slice %x from [0, 0] step [4611686018427387904, 1] : <[n, 8], f32> to [2, 8]
  return
}

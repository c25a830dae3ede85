// What only a whole program shows is checked before it is segmented.
// RUN: fuser-opt %s --split-input-file --verify-diagnostics --fusion-segment

// Arguments bind symbols in any order, and a call binds more.
func.func @f(%x: !fusion.tensor<[2*m + n], f32>, %n: i64 {fusion.size = #fusion.size<n>},
             %y: !fusion.tensor<[4], f32> {fusion.strides = #fusion.sizes<[s]>}) {
  %0 = fusion.call "f"() : () -> !fusion.tensor<[k + 1], f32>
  %1 = fusion.size k*m*s
  return
}

// -----

// expected-error @below {{expected a body of one block}}
func.func private @f()

// -----

// expected-error @below {{expected argument 0 to be a !fusion.tensor, an f64, an i64 or an i1, got 'f32'}}
func.func @f(%x: f32) {
  return
}

// -----

// expected-error @below {{uses the symbol "m", which no argument or earlier call binds}}
func.func @f(%x: !fusion.tensor<[m*n], f32>) {
  return
}

// -----

// expected-error @below {{uses the reserved symbol "address.0"}}
func.func @f(%x: !fusion.tensor<[address.0], f32>) {
  return
}

// -----

func.func @f() {
  // expected-error @below {{uses the symbol "k", which no argument or earlier call binds}}
  %0 = fusion.size k
  %1 = fusion.call "f"() : () -> !fusion.tensor<[k], f32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{is not an op of the Fusion dialect}}
  call @f() : () -> ()
  return
}

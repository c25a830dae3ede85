// RUN: fuser-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected 2 strides, got [1]}}
func.func private @strides(!hostir.buffer<[n, d], f32, strides [1]>)

// -----

// expected-error @below {{expected an element type of}}
func.func private @element(!hostir.buffer<[n], index>)

// -----

func.func @view_type(%x: !hostir.buffer<[n], f32>) {
  // expected-error @below {{expected the source's element type 'f32', got 'i32'}}
  %v = hostir.view %x offset 0 : <[n], f32> to <[n], i32>
  return
}

// -----

func.func @no_segment() {
  // expected-error @below {{expected @missing to be a function with fusion.kernel}}
  hostir.launch @missing[] () into () : () -> ()
  return
}

// -----

func.func @not_a_kernel() {
  // expected-error @below {{expected @not_a_kernel to be a function with fusion.kernel}}
  hostir.launch @not_a_kernel[] () into () : () -> ()
  return
}

// -----

!t = !fusion.tensor<[s0], f32>
!b = !hostir.buffer<[n], f32>
func.func private @k(%x: !t) -> !t attributes {fusion.kernel = ["s0"]} {
  %y = fusion.neg %x : !t
  return %y : !t
}
func.func @sizes(%x: !b, %y: !b) {
  // expected-error @below {{expected 1 sizes for @k, got 2}}
  hostir.launch @k[n, n] (%x) into (%y) : (!b) -> !b
  return
}

// -----

!t = !fusion.tensor<[s0], f32>
!b = !hostir.buffer<[n], f32>
func.func private @k(%x: !t) -> !t attributes {fusion.kernel = ["s0"]} {
  %y = fusion.neg %x : !t
  return %y : !t
}
func.func @inputs(%x: !b, %y: !b) {
  // expected-error @below {{expected 1 inputs for @k, got 0}}
  hostir.launch @k[n] () into (%y) : () -> !b
  return
}

// -----

!t = !fusion.tensor<[s0], f32>
!b = !hostir.buffer<[n], f32>
func.func private @k(%x: !t) -> !t attributes {fusion.kernel = ["s0"]} {
  %y = fusion.neg %x : !t
  return %y : !t
}
func.func @outputs(%x: !b, %y: !b) {
  // expected-error @below {{expected 1 outputs for @k, got 0}}
  hostir.launch @k[n] (%x) into () : (!b) -> ()
  return
}

// -----

!t = !fusion.tensor<[s0], f32>
!b = !hostir.buffer<[n], f32>
func.func private @k(%x: !t) -> !t attributes {fusion.kernel = ["s0"]} {
  %y = fusion.neg %x : !t
  return %y : !t
}
func.func @checks(%x: !b, %y: !b) {
  // expected-error @below {{expected 0 checks for @k, got 1}}
  hostir.launch @k[n] (%x) into (%y) {checks = ["x"]} : (!b) -> !b
  return
}

// -----

!t = !fusion.tensor<[s0], f32>
!b = !hostir.buffer<[n], f32>
func.func private @k(%x: !t) -> !t attributes {fusion.kernel = ["s0"]} {
  %y = fusion.neg %x : !t
  return %y : !t
}
func.func @input_size(%x: !b, %y: !b) {
  // expected-error @below {{expected input 0 to be '!hostir.buffer<[2*n], f32>', got '!hostir.buffer<[n], f32>'}}
  hostir.launch @k[2*n] (%x) into (%y) : (!b) -> !b
  return
}

// -----

!t = !fusion.tensor<[s0], f32>
!b = !hostir.buffer<[n], f32>
func.func private @k(%x: !t) -> !t attributes {fusion.kernel = ["s0"]} {
  %y = fusion.neg %x : !t
  return %y : !t
}
func.func @output_strides(%x: !b, %y: !hostir.buffer<[n], f32, strides [2]>) {
  // expected-error @below {{expected output 0 to be '!hostir.buffer<[n], f32>', got '!hostir.buffer<[n], f32, strides [2]>'}}
  hostir.launch @k[n] (%x) into (%y) : (!b) -> !hostir.buffer<[n], f32, strides [2]>
  return
}

// -----

!t = !fusion.tensor<[s0], f32>
!b = !hostir.buffer<[n], f32>
func.func private @k(%x: !t) -> (!t {fusion.updates = 0}) attributes {fusion.kernel = ["s0"]} {
  %y = fusion.neg %x : !t
  return %y : !t
}
func.func @update(%x: !b, %y: !b) {
  // expected-error @below {{expected output 0 to be input 0, which it updates}}
  hostir.launch @k[n] (%x) into (%y) : (!b) -> !b
  return
}

// -----

!x = !hostir.buffer<[m, k], f32>
!y = !hostir.buffer<[m, k], f32>
func.func @matmul_inner(%x: !x, %y: !y) {
  // expected-error @below {{got [m, k] times [m, k]}}
  hostir.matmul %x, %x into %y : (!x, !x) -> !y
  return
}

// -----

!x = !hostir.buffer<[n, n], f32>
!y = !hostir.buffer<[n, 2], f32>
func.func @matmul_output(%x: !x, %y: !y) {
  // expected-error @below {{expected to produce '!fusion.tensor<[n, n], f32>', got '!fusion.tensor<[n, 2], f32>'}}
  hostir.matmul %x, %x into %y : (!x, !x) -> !y
  return
}

// -----

!x = !hostir.buffer<[n, n], i32>
!y = !hostir.buffer<[n, n], i32>
func.func @matmul_integers(%x: !x, %y: !y) {
  // expected-error @below {{expected floats, got 'i32'}}
  hostir.matmul %x, %x into %y : (!x, !x) -> !y
  return
}

// -----

!x = !hostir.buffer<[n, n], f32>
!y = !hostir.buffer<[n, n], f32>
func.func @matmul_in_place(%x: !x, %y: !y) {
  // expected-error @below {{expected an output that is not an input}}
  hostir.matmul %x, %x into %x : (!x, !x) -> !y
  return
}

// -----

func.func @item_rank(%x: !hostir.buffer<[1], f32>) {
  // expected-error @below {{expected a tensor of rank 0, got [1]}}
  %v = hostir.item %x : <[1], f32> to f64
  return
}

// -----

func.func @item_type(%x: !hostir.buffer<[], f32>) {
  // expected-error @below {{expected to produce 'f64', got 'i64'}}
  %v = hostir.item %x : <[], f32> to i64
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @recipe_of_a_decided_eviction(%w: !b, %x: !b) {
  %recipe = hostir.recipe { hostir.matmul %w, %w into %x : (!b, !b) -> !b }
  // expected-error @below {{expected if_needed, since a recipe is only an option}}
  %ticket = hostir.evict %x recipe %recipe : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @recipe_of_a_call() {
  // expected-error @below {{expected one launch or matrix product}}
  %recipe = hostir.recipe { hostir.call "f"() : () -> () }
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @ticket_as_a_buffer(%x: !b) {
  %ticket = hostir.evict %x : !b
  // expected-error @below {{operand #0 must be buffer}}
  "hostir.dealloc"(%ticket) : (!hostir.ticket<[4, 4], f32>) -> ()
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @spare_product(%w: !b, %x: !b) {
  // expected-error @below {{expected a spare step to be a launch with one output}}
  %recipe = hostir.recipe spare { hostir.matmul %w, %w into %x : (!b, !b) -> !b }
  return
}

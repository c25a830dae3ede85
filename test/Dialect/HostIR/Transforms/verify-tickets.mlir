// RUN: fuser-opt %s --split-input-file --verify-diagnostics --hostir-verify-lifetimes

!b = !hostir.buffer<[4, 4], f32>
func.func @use_while_evicted() {
  %x = hostir.call "make"() : () -> !b
  // expected-note @below {{evicted here}}
  %ticket = hostir.evict if_needed %x : !b
  // expected-error @below {{uses operand 0 after it is evicted}}
  hostir.call "use"(%x) : (!b) -> ()
  hostir.release %ticket : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @ticket_leaks() {
  %x = hostir.call "make"() : () -> !b
  // expected-error @below {{this ticket leaks: it is neither restored nor released}}
  %ticket = hostir.evict %x : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @ticket_twice() -> !b {
  %x = hostir.call "make"() : () -> !b
  %ticket = hostir.evict %x : !b
  // expected-note @below {{first taken here}}
  hostir.release %ticket : !b
  // expected-error @below {{takes a ticket twice}}
  %back = hostir.restore %ticket : !b
  return %back : !b
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @ticket_returned() -> !hostir.ticket<[4, 4], f32> {
  %x = hostir.call "make"() : () -> !b
  %ticket = hostir.evict %x : !b
  // expected-error @below {{takes a ticket, which only a restore or a release can}}
  return %ticket : !hostir.ticket<[4, 4], f32>
}

// -----

!b = !hostir.buffer<[4, 4], f32>
// expected-error @below {{expected a ticket from hostir.evict}}
func.func @ticket_argument(%ticket: !hostir.ticket<[4, 4], f32>) {
  hostir.release %ticket : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @restored_leaks() {
  %x = hostir.call "make"() : () -> !b
  %ticket = hostir.evict %x : !b
  // expected-error @below {{this buffer leaks}}
  %back = hostir.restore %ticket : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @evicts_argument(%x: !b) {
  // expected-error @below {{evicts an argument that is not donated}}
  %ticket = hostir.evict %x : !b
  hostir.release %ticket : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @evicts_view() {
  %x = hostir.call "make"() : () -> !b
  %view = hostir.view %x offset 0 : !b to <[4], f32>
  // expected-error @below {{evicts a view instead of its buffer}}
  %ticket = hostir.evict %view : <[4], f32>
  hostir.release %ticket : <[4], f32>
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @stale_recipe(%w: !b) {
  %x = hostir.alloc : !b
  %recipe = hostir.recipe { hostir.matmul %w, %w into %x : (!b, !b) -> !b }
  hostir.matmul %w, %w into %x : (!b, !b) -> !b
  // expected-error @below {{expected the recipe of the step that last wrote the buffer}}
  %ticket = hostir.evict if_needed %x recipe %recipe : !b
  hostir.release %ticket : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @unrelated_recipe(%w: !b) -> (!b, !b) {
  %x = hostir.alloc : !b
  %y = hostir.alloc : !b
  %first = hostir.recipe { hostir.matmul %w, %w into %x : (!b, !b) -> !b }
  // expected-error @below {{expected operand 0 to be the recipe of something that the step reads}}
  %second = hostir.recipe(%first) { hostir.matmul %w, %w into %y : (!b, !b) -> !b }
  return %x, %y : !b, !b
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @frees_handed_out() {
  %x = hostir.call "make"() : () -> !b
  hostir.suspend(%x) : (!b) -> ()
  // expected-error @below {{takes away a buffer that the caller can reach}}
  hostir.dealloc %x : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @writes_received(%w: !b) -> !b {
  %dy = hostir.suspend() : () -> !b
  // expected-error @below {{writes a buffer that the caller can reach}}
  hostir.matmul %w, %w into %dy : (!b, !b) -> !b
  return %dy : !b
}

// -----

!b = !hostir.buffer<[4, 4], f32>
func.func @evicts_received() {
  %dy = hostir.suspend() : () -> !b
  // expected-error @below {{takes away a buffer that the caller can reach}}
  %ticket = hostir.evict %dy : !b
  hostir.release %ticket : !b
  return
}

// -----

!b = !hostir.buffer<[4, 4], f32>
// expected-error @below {{cannot take or return a recipe}}
func.func @returns_recipe(%w: !b, %x: !b) -> (!b, !hostir.recipe) {
  %recipe = hostir.recipe { hostir.matmul %w, %w into %x : (!b, !b) -> !b }
  return %x, %recipe : !b, !hostir.recipe
}

// -----

!b = !hostir.buffer<[4, 4], f32>
module @kernel {}
func.func @spare_for_a_call(%w: !b) -> !b {
  %x = hostir.call "make"(%w) : (!b) -> !b
  // expected-error @below {{expected a spare step to use only what the step before it does, and to write one of its new allocations}}
  %recipe = hostir.recipe spare { hostir.launch @kernel[] (%w) into (%x) : (!b) -> !b }
  return %x : !b
}

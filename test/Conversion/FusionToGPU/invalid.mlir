// RUN: fuser-opt %s --split-input-file --verify-diagnostics --convert-fusion-to-gpu

!t = !fusion.tensor<[n], f32>
// expected-error @below {{expected a kernel with a fusion.schedule, which --fusion-schedule adds}}
func.func @unscheduled(%x: !t) -> !t attributes {fusion.kernel = ["n"]} {
  %y = fusion.neg %x {fusion.place = #fusion.place<rows [n:1], columns []>} : !t
  return %y : !t
}

// -----

!t = !fusion.tensor<[n], f32>
// expected-error @below {{the schedule needs n <= 2130706432, which no guard ensures}}
func.func @unguarded_indices(%x: !t) -> !t attributes {
    fusion.kernel = ["n"], fusion.schedule = #fusion.schedule<inner = rows, index_bits = 32>} {
  %y = fusion.neg %x {fusion.place = #fusion.place<rows [n:1], columns []>} : !t
  return %y : !t
}

// -----

// expected-error @below {{the schedule needs n <= 32, which no guard ensures}}
func.func @loose_guard(%x: !fusion.tensor<[n], f32>) -> !fusion.tensor<[], f32> attributes {
    fusion.kernel = ["n"], fusion.guards = [#fusion.range<n in [0, 33]>],
    fusion.schedule = #fusion.schedule<inner = columns, column_threads = 32, held = true>} {
  %y = fusion.reduce sum %x over [0] {fusion.place = #fusion.place<rows [], columns [n:1]>} : <[n], f32>
  return %y : !fusion.tensor<[], f32>
}

// -----

!t = !fusion.tensor<[n, n], f32>
func.func @product(%x: !t) -> !t attributes {
    fusion.kernel = ["n"], fusion.schedule = #fusion.schedule<inner = rows>} {
  // expected-error @below {{'fusion.matmul' op cannot be part of a kernel}}
  %y = fusion.matmul %x, %x : !t, !t
  return %y : !t
}

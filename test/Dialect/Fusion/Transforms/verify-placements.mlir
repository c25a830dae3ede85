// RUN: fuser-opt %s --split-input-file --verify-diagnostics --fusion-verify-placements

// Any split of a pointwise anchor is valid, coalesced or not.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    %s = fusion.reduce sum %a over [1] {fusion.place = #fusion.place<rows [n:n], columns [n:1]>} : !f
    %b = fusion.broadcast %s dims [1] : !v to [n, n]
    %r = fusion.neg %b {fusion.place = #fusion.place<rows [1:1, n:1], columns [n:n]>} : !f
    fusion.yield %r : !f
  }
  return
}

// -----

// An anchor has no placement.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    // expected-error @below {{expected a tensor with a fusion.place}}
    %r = fusion.neg %a : !f
    fusion.yield %r : !f
  }
  return
}

// -----

// Two factors name the same digit.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    // expected-error @below {{expected a placement that covers each element of}}
    %r = fusion.neg %a {fusion.place = #fusion.place<rows [n:1], columns [n:1]>} : !f
    fusion.yield %r : !f
  }
  return
}

// -----

// A reduction has the wrong columns.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !v {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    // expected-error @below {{expected the columns of #fusion.place<rows [n:n], columns [n:1]>}}
    %r = fusion.reduce variance %a over [1] {fusion.place = #fusion.place<rows [n:1], columns [n:n]>} : !f
    fusion.yield %r : !v
  }
  return
}

// -----

// The anchors have different numbers of rows.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    %s = fusion.reduce sum %a over [1] {fusion.place = #fusion.place<rows [n:n], columns [n:1]>} : !f
    // expected-error @below {{expected the kernel's n rows, got n*n}}
    %r = fusion.neg %a {fusion.place = #fusion.place<rows [n*n:1], columns []>} : !f
    fusion.yield %r : !f
  }
  return
}

// -----

// An anchor reads the sum of another row.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    %s = fusion.reduce sum %a over [1] {fusion.place = #fusion.place<rows [n:n], columns [n:1]>} : !f
    %b = fusion.broadcast %s dims [1] : !v to [n, n]
    // expected-error @below {{expected the rows of what it reads, #fusion.place<rows [n:1], columns []>}}
    %r = fusion.neg %b {fusion.place = #fusion.place<rows [n:n], columns [n:1]>} : !f
    fusion.yield %r : !f
  }
  return
}

// -----

// A gather picks among rows.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !v {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    %s = fusion.reduce sum %a over [1] {fusion.place = #fusion.place<rows [n:n], columns [n:1]>} : !f
    // expected-error @below {{reads operand 0 outside the row where a reduction of this kernel computes it}}
    %r = fusion.gather %s[%i] dim 0 {fusion.place = #fusion.place<rows [n:1], columns []>} : !v, <[n], i64>
    fusion.yield %r : !v
  }
  return
}

// -----

// A gather picks among the columns of a scan.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    %s = fusion.cumsum %a dim 1 {fusion.place = #fusion.place<rows [n:n], columns [n:1]>} : !f
    // expected-error @below {{reads operand 0 outside the row and column where a scan}}
    %r = fusion.gather %s[%i] dim 1 {fusion.place = #fusion.place<rows [n:n], columns [n:1]>} : !f, <[n], i64>
    fusion.yield %r : !f
  }
  return
}

// -----

// A scatter writes into a value that is not in memory.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    %b = fusion.neg %a : !f
    // expected-error @below {{expected an argument of the kernel as its input}}
    %r = fusion.scatter set %b[%i], %a dim 0 {fusion.place = #fusion.place<rows [n:1], columns [n:n]>} : !f, <[n], i64>
    fusion.yield %r : !f
  }
  return
}

// -----

// A scatter's result is read.
!f = !fusion.tensor<[n, n], f32>
!v = !fusion.tensor<[n], f32>
func.func @kernel(%x: !f, %ids: !fusion.tensor<[n], i64>) {
  %y = fusion.segment(%x, %ids) : (!f, !fusion.tensor<[n], i64>) -> !f {
  ^bb0(%a: !f, %i: !fusion.tensor<[n], i64>):
    // expected-error @below {{expected to be a result of the kernel, with no other use}}
    %b = fusion.scatter set %a[%i], %a dim 0 {fusion.place = #fusion.place<rows [n:1], columns [n:n]>} : !f, <[n], i64>
    %r = fusion.neg %b {fusion.place = #fusion.place<rows [n:1], columns [n:n]>} : !f
    fusion.yield %r : !f
  }
  return
}

// -----

!t = !fusion.tensor<[4, 6], f32>
func.func @columns_unlike_the_scan(%x: !t) {
  %y = fusion.segment(%x) : (!t) -> !t {
  ^bb0(%a: !t):
    %0 = fusion.cumsum %a dim 1 {fusion.place = #fusion.place<rows [4:6], columns [6:1]>} : !t
    // expected-error @below {{expected the rows and columns of what it reads}}
    %1 = fusion.neg %0 {fusion.place = #fusion.place<rows [4:6], columns [2:1, 3:2]>} : !t
    fusion.yield %1 : !t
  }
  return
}

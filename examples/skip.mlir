// A skip connection: %a is idle while two wider tensors are made.
!u = !fusion.tensor<[n, d], f32>
!w = !fusion.tensor<[n, 2*d], f32>
func.func @skip(%x: !u) -> !u {
  %0 = fusion.exp %x : !u
  %a = fusion.cut %0 : !u
  %1 = fusion.concat %a, %a dim 1 : !u, !u
  %b = fusion.cut %1 : !w
  %2 = fusion.cumsum %b dim 1 : !w
  %c = fusion.cut %2 : !w
  %3 = fusion.slice %c from [0, d] : !w to [n, d]
  %4 = fusion.sin %3 : !u
  %e = fusion.cut %4 : !u
  %y = fusion.add %a, %e : !u
  return %y : !u
}

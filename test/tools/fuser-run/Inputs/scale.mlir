// Scales a matrix, and sums its rows.
!t = !fusion.tensor<[n, d], f32>
func.func @scale(%x: !t, %gain: f64) -> (!t, !fusion.tensor<[n], f32>) {
  %g = fusion.splat %gain : f64 to !t
  %y = fusion.mul %x, %g : !t
  %s = fusion.reduce sum %y over [1] : !t
  return %y, %s : !t, !fusion.tensor<[n], f32>
}

// RMSNorm over rows of any length. docs/architecture.md follows it to PTX.
!narrow = !fusion.tensor<[n, d], bf16>
!wide = !fusion.tensor<[n, d], f32>
!rows = !fusion.tensor<[n], f32>

func.func @rms_norm(%x: !narrow, %weight: !fusion.tensor<[d], bf16>) -> !narrow {
  %wide = fusion.cast %x : !narrow to f32
  %squares = fusion.mul %wide, %wide : !wide
  %sum = fusion.reduce sum %squares over [1] : !wide
  %d = fusion.size d
  %count = fusion.splat %d : i64 to !rows
  %mean = fusion.div %sum, %count : !rows
  %epsilon = fusion.constant 1.0e-6 : !rows
  %padded = fusion.add %mean, %epsilon : !rows
  %scale = fusion.rsqrt approx %padded : !rows
  %scales = fusion.broadcast %scale dims [0] : !rows to [n, d]
  %unit = fusion.mul %wide, %scales : !wide
  %rounded = fusion.cast %unit : !wide to bf16
  %weights = fusion.broadcast %weight dims [1] : <[d], bf16> to [n, d]
  %y = fusion.mul %rounded, %weights : !narrow
  return %y : !narrow
}

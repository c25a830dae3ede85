// ptxas accepts kernels of many kinds, for each architecture, in tuned and general variants.
// DEFINE: %{sm} =
// DEFINE: %{options} =
// DEFINE: %{assemble} = rm -rf %t && \
// DEFINE:   fuser-opt %s --fuser-pipeline="sm=%{sm} output=%t %{options}" -o /dev/null && \
// DEFINE:   find %t -name '*.ptx' | xargs -n 1 %ptxas -v -arch=sm_%{sm} -o /dev/null 2>&1 | FileCheck %s -DSM=%{sm}

// REDEFINE: %{sm} = 80
// RUN: %{assemble}
// REDEFINE: %{options} = example=s0=4096,s1=1024
// RUN: %{assemble}
// REDEFINE: %{sm} = 90
// RUN: %{assemble}
// REDEFINE: %{options} =
// RUN: %{assemble}

// CHECK-COUNT-10: Compiling entry function '{{.+}}' for 'sm_[[SM]]'

!narrow = !fusion.tensor<[n, d], bf16>
!wide = !fusion.tensor<[n, d], f32>
!rows = !fusion.tensor<[n], f32>
!ids = !fusion.tensor<[n], i64>

func.func @packed(%x: !narrow, %bias: !fusion.tensor<[d], bf16>) -> !narrow {
  %biases = fusion.broadcast %bias dims [1] : <[d], bf16> to [n, d]
  %sum = fusion.add %x, %biases : !narrow
  %gate = fusion.sigmoid approx %sum : !narrow
  %product = fusion.mul %sum, %gate : !narrow
  %y = fusion.max %product, %x : !narrow
  return %y : !narrow
}

!doubles = !fusion.tensor<[4], f64>
func.func @libdevice(%x: !doubles) -> !doubles {
  %sine = fusion.sin %x : !doubles
  %power = fusion.pow %sine, %x : !doubles
  %length = fusion.hypot %power, %x : !doubles
  %y = fusion.mod %length, %x : !doubles
  return %y : !doubles
}

!shorts = !fusion.tensor<[64], i16>
func.func @integers(%x: !shorts, %real: !fusion.tensor<[64], f16>) -> !fusion.tensor<[64], i1> {
  %y = fusion.cast %real : <[64], f16> to i16
  %quotient = fusion.floordiv %x, %y : !shorts
  %power = fusion.pow %quotient, %y : !shorts
  %less = fusion.compare lt %power, %x : !shorts
  return %less : !fusion.tensor<[64], i1>
}

func.func @softmax_to_fp8(%x: !wide) -> !fusion.tensor<[n, d], f8E4M3FN> {
  %top = fusion.reduce max %x over [1] : !wide
  %tops = fusion.broadcast %top dims [0] : !rows to [n, d]
  %low = fusion.sub %x, %tops : !wide
  %power = fusion.exp approx %low : !wide
  %sum = fusion.reduce sum %power over [1] : !wide
  %sums = fusion.broadcast %sum dims [0] : !rows to [n, d]
  %share = fusion.div approx %power, %sums : !wide
  %y = fusion.cast %share : !wide to f8E4M3FN
  return %y : !fusion.tensor<[n, d], f8E4M3FN>
}

func.func @statistics(%x: !wide) -> (!rows, !ids) {
  %spread = fusion.reduce variance %x over [1] : !wide
  %where = fusion.reduce argmax %x over [1] : !wide
  return %spread, %where : !rows, !ids
}

func.func @column_sum(%x: !narrow) -> !fusion.tensor<[d], bf16> {
  %y = fusion.reduce sum %x over [0] : !narrow
  return %y : !fusion.tensor<[d], bf16>
}

func.func @scan(%x: !ids) -> !ids {
  %y = fusion.cumsum %x dim 0 : !ids
  return %y : !ids
}

func.func @moves(%x: !narrow, %ids: !ids) -> !fusion.tensor<[d + 1, 2*n], bf16> {
  %picked = fusion.gather %x[%ids] dim 0 : !narrow, !ids
  %both = fusion.concat %picked, %x dim 0 : !narrow, !narrow
  %turned = fusion.transpose %both [1, 0] : <[2*n, d], bf16>
  %y = fusion.pad %turned low [1, 0] high [0, 0] with 0.0 : <[d, 2*n], bf16>
  return %y : !fusion.tensor<[d + 1, 2*n], bf16>
}

func.func @ordered_scatter(%table: !narrow, %ids: !ids, %rows: !narrow) -> (!narrow {fusion.updates = 0}) {
  %y = fusion.scatter add %table[%ids], %rows dim 0 : !narrow, !ids
  return %y : !narrow
}

!line = !fusion.tensor<[n], bf16>
func.func @atomic_noise(%x: !line, %ids: !ids, %seed: !fusion.tensor<[], i64>) -> (!line {fusion.updates = 0}) {
  %noise = fusion.random normal %seed stream 0 : !line
  %y = fusion.scatter add %x[%ids], %noise dim 0 : !line, !ids
  return %y : !line
}

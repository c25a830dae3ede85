// Each op is written as it prints, so the file is its own expectation: the printed ops must equal
// those written, but for the names of values.
// RUN: fuser-opt %s --mlir-print-local-scope -o %t
// RUN: sed -n -e 's/%%[a-z0-9_]*/%%/g' -e 's/^ *\(%%.* = fusion\..*\)/\1/p' %s > %t.written
// RUN: sed -n -e 's/%%[a-z0-9_]*/%%/g' -e 's/^ *\(%%.* = fusion\..*\)/\1/p' %t > %t.printed
// RUN: diff %t.written %t.printed
// RUN: fuser-opt %s --mlir-print-op-generic | fuser-opt --mlir-print-local-scope | diff %t -
// RUN: fuser-opt %s --emit-bytecode | fuser-opt --mlir-print-local-scope | diff %t -

func.func @sources(%seed: !fusion.tensor<[], i64>, %n: i64 {fusion.size = #fusion.size<n>}) {
  %0 = fusion.constant 0.1 : <[n], f32>
  %1 = fusion.constant -0.0 : <[], f64>
  %2 = fusion.constant 1.0e-06 : <[n], f16>
  %3 = fusion.constant -inf : <[n], bf16>
  %4 = fusion.constant nan : <[n], f8E4M3FN>
  %5 = fusion.constant 1.0e+300 : <[n], f8E5M2>
  %6 = fusion.constant -9223372036854775808 : <[n], i64>
  %7 = fusion.constant 9223372036854775807 : <[n], i32>
  %8 = fusion.constant true : <[0], i1>
  %9 = fusion.scalar 0.5
  %10 = fusion.scalar -3
  %11 = fusion.scalar false
  %12 = fusion.size 2*n + 1
  %13 = fusion.splat %9 : f64 to <[n], i16>
  %14 = fusion.splat %12 : i64 to <[n], i8>
  %15 = fusion.iota dim 1 : <[n, 4], ui8>
  %16 = fusion.random uniform %seed stream 0 : <[n], f32>
  %17 = fusion.random normal %seed stream 3 : <[n, 4], bf16>
  return
}

func.func @math(%x: !fusion.tensor<[n], f32>, %i: !fusion.tensor<[n], i32>) {
  %abs = fusion.abs %x : <[n], f32>
  %neg = fusion.neg %x : <[n], f32>
  %sign = fusion.sign %x : <[n], f32>
  %ceil = fusion.ceil %x : <[n], f32>
  %floor = fusion.floor %x : <[n], f32>
  %trunc = fusion.trunc %x : <[n], f32>
  %round = fusion.round %x : <[n], f32>
  %sqrt = fusion.sqrt %x : <[n], f32>
  %rsqrt = fusion.rsqrt %x : <[n], f32>
  %exp = fusion.exp %x : <[n], f32>
  %exp2 = fusion.exp2 %x : <[n], f32>
  %expm1 = fusion.expm1 %x : <[n], f32>
  %log = fusion.log %x : <[n], f32>
  %log2 = fusion.log2 %x : <[n], f32>
  %log10 = fusion.log10 %x : <[n], f32>
  %log1p = fusion.log1p %x : <[n], f32>
  %sin = fusion.sin %x : <[n], f32>
  %cos = fusion.cos %x : <[n], f32>
  %tan = fusion.tan %x : <[n], f32>
  %asin = fusion.asin %x : <[n], f32>
  %acos = fusion.acos %x : <[n], f32>
  %atan = fusion.atan %x : <[n], f32>
  %sinh = fusion.sinh %x : <[n], f32>
  %cosh = fusion.cosh %x : <[n], f32>
  %tanh = fusion.tanh %x : <[n], f32>
  %asinh = fusion.asinh %x : <[n], f32>
  %acosh = fusion.acosh %x : <[n], f32>
  %atanh = fusion.atanh %x : <[n], f32>
  %erf = fusion.erf %x : <[n], f32>
  %erfc = fusion.erfc %x : <[n], f32>
  %erfinv = fusion.erfinv %x : <[n], f32>
  %lgamma = fusion.lgamma %x : <[n], f32>
  %sigmoid = fusion.sigmoid %x : <[n], f32>
  %not = fusion.not %i : <[n], i32>
  %add = fusion.add %x, %x : <[n], f32>
  %sub = fusion.sub %x, %x : <[n], f32>
  %mul = fusion.mul %x, %x : <[n], f32>
  %div = fusion.div %x, %x : <[n], f32>
  %floordiv = fusion.floordiv %x, %x : <[n], f32>
  %rem = fusion.rem %x, %x : <[n], f32>
  %mod = fusion.mod %x, %x : <[n], f32>
  %pow = fusion.pow %x, %x : <[n], f32>
  %min = fusion.min %x, %x : <[n], f32>
  %max = fusion.max %x, %x : <[n], f32>
  %fmin = fusion.fmin %x, %x : <[n], f32>
  %fmax = fusion.fmax %x, %x : <[n], f32>
  %atan2 = fusion.atan2 %x, %x : <[n], f32>
  %copysign = fusion.copysign %x, %x : <[n], f32>
  %hypot = fusion.hypot %x, %x : <[n], f32>
  %and = fusion.and %i, %i : <[n], i32>
  %or = fusion.or %i, %i : <[n], i32>
  %xor = fusion.xor %i, %i : <[n], i32>
  %shl = fusion.shl %i, %i : <[n], i32>
  %shr = fusion.shr %i, %i : <[n], i32>
  %fma = fusion.fma %x, %x, %x : <[n], f32>
  %clamp = fusion.clamp %x, %x, %x : <[n], f32>
  %lerp = fusion.lerp %x, %x, %x : <[n], f32>
  %fast_exp = fusion.exp approx %x : <[n], f32>
  %fast_div = fusion.div approx %x, %x : <[n], f32>
  %eq = fusion.compare eq %x, %x : <[n], f32>
  %ne = fusion.compare ne %x, %x : <[n], f32>
  %lt = fusion.compare lt %x, %x : <[n], f32>
  %le = fusion.compare le %x, %x : <[n], f32>
  %gt = fusion.compare gt %x, %x : <[n], f32>
  %ge = fusion.compare ge %x, %x : <[n], f32>
  %select = fusion.select %lt, %x, %x : <[n], f32>
  %cast = fusion.cast %x : <[n], f32> to bf16
  return
}

func.func @shapes(%x: !fusion.tensor<[n, 2*d], f32>) {
  %0 = fusion.broadcast %x dims [0, 2] : <[n, 2*d], f32> to [n, 3, 2*d]
  %1 = fusion.reshape %x : <[n, 2*d], f32> to [d*n, 2]
  %2 = fusion.transpose %x [1, 0] {fusion.order = array<i64: 1, 0>} : <[n, 2*d], f32>
  %3 = fusion.slice %x from [0, d] : <[n, 2*d], f32> to [n, d]
  %4 = fusion.slice %x from [n - 1, 1] step [-1, 2] : <[n, 2*d], f32> to [n, d]
  %5 = fusion.pad %x low [0, 1] high [d, 0] with -inf : <[n, 2*d], f32>
  %6 = fusion.concat %x, %3 dim 1 : <[n, 2*d], f32>, <[n, d], f32>
  %7 = fusion.neg %5 : <[d + n, 2*d + 1], f32>
  %8 = fusion.neg %6 : <[n, 3*d], f32>
  return
}

func.func @axes(%x: !fusion.tensor<[n, d], f32>, %b: !fusion.tensor<[n], i1>,
                %rows: !fusion.tensor<[k], i64>, %each: !fusion.tensor<[n, k], i32>) {
  %0 = fusion.reduce sum %x over [1] : <[n, d], f32>
  %1 = fusion.reduce prod %x over [0, 1] : <[n, d], f32>
  %2 = fusion.reduce max %x over [0] : <[n, d], f32>
  %3 = fusion.reduce min %x over [] : <[n, d], f32>
  %4 = fusion.reduce any %b over [0] : <[n], i1>
  %5 = fusion.reduce all %b over [0] : <[n], i1>
  %6 = fusion.reduce argmax %x over [1] : <[n, d], f32>
  %7 = fusion.reduce argmin %x over [1] : <[n, d], f32>
  %8 = fusion.reduce variance %x over [1] : <[n, d], f32>
  %9 = fusion.cumsum %6 dim 0 : <[n], i64>
  %10 = fusion.gather %x[%rows] dim 0 : <[n, d], f32>, <[k], i64>
  %11 = fusion.gather %x[%each] dim 1 : <[n, d], f32>, <[n, k], i32>
  %12 = fusion.scatter set unique %x[%rows], %10 dim 0 : <[n, d], f32>, <[k], i64>
  %13 = fusion.scatter add %x[%each], %11 dim 1 : <[n, d], f32>, <[n, k], i32>
  %14 = fusion.check_index %rows below n : <[k], i64>
  %15 = fusion.check_index %rows below d - 1 for "fusion.scatter" : <[k], i64>
  return
}

func.func @boundaries(%x: !fusion.tensor<[b, m, k], f16>, %w: !fusion.tensor<[k, n], f16>,
                      %bias: !fusion.tensor<[n], f16>, %one: !fusion.tensor<[], f32>) {
  %0 = fusion.cut %bias : <[n], f16>
  %1 = fusion.copy %bias : <[n], f16>
  %2 = fusion.matmul %x, %w : <[b, m, k], f16>, <[k, n], f16>
  %3 = fusion.matmul approx %x, %w, %bias : <[b, m, k], f16>, <[k, n], f16>, <[n], f16>
  %4 = fusion.item %one : <[], f32>
  %5:2 = fusion.call "f"(%4) {orders = [array<i64: 1, 0>, array<i64>]} : (f64) -> (!fusion.tensor<[p, 2], i8>, i1)
  %6 = fusion.segment(%bias) {cuts = ["why"]} : (!fusion.tensor<[n], f16>) -> !fusion.tensor<[], f16> {
  ^bb0(%a: !fusion.tensor<[n], f16>):
    %7 = fusion.reduce sum %a over [0] {fusion.place = #fusion.place<rows [], columns [n:1]>} : <[n], f16>
    fusion.yield %7 : <[], f16>
  }
  %8 = fusion.cut %w strides [1, k + 8] : <[k, n], f16>
  return
}

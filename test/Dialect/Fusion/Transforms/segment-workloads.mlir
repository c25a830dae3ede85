// RUN: fuser-opt %s --split-input-file --fusion-segment --fusion-verify-placements \
// RUN:   | FileCheck %s --implicit-check-not=fusion.segment

// Each of these workloads is one kernel.

!h = !fusion.tensor<[n, d], bf16>
!f = !fusion.tensor<[n, d], f32>
!row = !fusion.tensor<[n], f32>

// CHECK-LABEL: func.func @softmax
// CHECK-NEXT:    fusion.segment(%arg0)
// CHECK:           reduce max {{.*}}<rows [n:d], columns [d:1]>
// CHECK:           reduce sum {{.*}}<rows [n:d], columns [d:1]>
// CHECK:           cast {{.*}}<rows [n:d], columns [d:1]>{{.*}} to bf16
func.func @softmax(%x: !h) -> !h {
  %wide = fusion.cast %x : !h to f32
  %max = fusion.reduce max %wide over [1] : !f
  %maxes = fusion.broadcast %max dims [0] : !row to [n, d]
  %shifted = fusion.sub %wide, %maxes : !f
  %e = fusion.exp %shifted : !f
  %sum = fusion.reduce sum %e over [1] : !f
  %sums = fusion.broadcast %sum dims [0] : !row to [n, d]
  %p = fusion.div %e, %sums : !f
  %y = fusion.cast %p : !f to bf16
  return %y : !h
}

// The statistics are stored once for each row.
// CHECK-LABEL: func.func @layer_norm
// CHECK-NEXT:    :3 = fusion.segment
// CHECK:           div {{.*}}<rows [n:1], columns []>
// CHECK:           rsqrt {{.*}}<rows [n:1], columns []>
// CHECK:           cast {{.*}}<rows [n:d], columns [d:1]>
func.func @layer_norm(%x: !h, %w: !fusion.tensor<[d], f32>, %eps: f64) -> (!h, !row, !row) {
  %wide = fusion.cast %x : !h to f32
  %d = fusion.size d
  %count = fusion.splat %d : i64 to !row
  %sum = fusion.reduce sum %wide over [1] : !f
  %mean = fusion.div %sum, %count : !row
  %variance = fusion.reduce variance %wide over [1] : !f
  %epsilon = fusion.splat %eps : f64 to !row
  %padded = fusion.add %variance, %epsilon : !row
  %rstd = fusion.rsqrt %padded : !row
  %means = fusion.broadcast %mean dims [0] : !row to [n, d]
  %rstds = fusion.broadcast %rstd dims [0] : !row to [n, d]
  %ws = fusion.broadcast %w dims [1] : <[d], f32> to [n, d]
  %centred = fusion.sub %wide, %means : !f
  %unit = fusion.mul %centred, %rstds : !f
  %scaled = fusion.mul %unit, %ws : !f
  %y = fusion.cast %scaled : !f to bf16
  return %y, %mean, %rstd : !h, !row, !row
}

// CHECK-LABEL: func.func @rms_norm
// CHECK-NEXT:    :2 = fusion.segment
func.func @rms_norm(%x: !f) -> (!f, !fusion.tensor<[n, 1], f32>) {
  %squares = fusion.mul %x, %x : !f
  %sum = fusion.reduce sum %squares over [1] : !f
  %kept = fusion.reshape %sum : !row to [n, 1]
  %rstd = fusion.rsqrt %kept : <[n, 1], f32>
  %rstds = fusion.broadcast %rstd dims [0, 1] : <[n, 1], f32> to [n, d]
  %y = fusion.mul %x, %rstds : !f
  return %y, %rstd : !f, !fusion.tensor<[n, 1], f32>
}

// CHECK-LABEL: func.func @embed_add_layer_norm
// CHECK-NEXT:    fusion.segment
func.func @embed_add_layer_norm(%ids: !fusion.tensor<[n], i64>,
                                %table: !fusion.tensor<[v, d], bf16>, %position: !h) -> !h {
  %rows = fusion.gather %table[%ids] dim 0 : <[v, d], bf16>, <[n], i64>
  %total = fusion.add %rows, %position : !h
  %wide = fusion.cast %total : !h to f32
  %mean = fusion.reduce sum %wide over [1] : !f
  %variance = fusion.reduce variance %wide over [1] : !f
  %rstd = fusion.rsqrt %variance : !row
  %means = fusion.broadcast %mean dims [0] : !row to [n, d]
  %rstds = fusion.broadcast %rstd dims [0] : !row to [n, d]
  %centred = fusion.sub %wide, %means : !f
  %unit = fusion.mul %centred, %rstds : !f
  %y = fusion.cast %unit : !f to bf16
  return %y : !h
}

// The residual takes the rows of the reductions that read it.
// CHECK-LABEL: func.func @add_rms_norm_fp8
// CHECK-NEXT:    :3 = fusion.segment
// CHECK:           add {{.*}}<rows [n:d], columns [d:1]>
func.func @add_rms_norm_fp8(%x: !h, %residual: !h)
    -> (!fusion.tensor<[n, d], f8E4M3FN>, !row, !h) {
  %total = fusion.add %x, %residual : !h
  %wide = fusion.cast %total : !h to f32
  %squares = fusion.mul %wide, %wide : !f
  %sum = fusion.reduce sum %squares over [1] : !f
  %rstd = fusion.rsqrt %sum : !row
  %rstds = fusion.broadcast %rstd dims [0] : !row to [n, d]
  %unit = fusion.mul %wide, %rstds : !f
  %narrow = fusion.cast %unit : !f to bf16
  %y = fusion.cast %narrow : !h to f32
  %magnitude = fusion.abs %y : !f
  %top = fusion.reduce max %magnitude over [1] : !f
  %limit = fusion.constant 448.0 : !row
  %scale = fusion.div %top, %limit : !row
  %scales = fusion.broadcast %scale dims [0] : !row to [n, d]
  %scaled = fusion.div %y, %scales : !f
  %q = fusion.cast %scaled : !f to f8E4M3FN
  return %q, %scale, %total : !fusion.tensor<[n, d], f8E4M3FN>, !row, !h
}

// CHECK-LABEL: func.func @cross_entropy_with_gradient
// CHECK-NEXT:    :2 = fusion.segment
// CHECK:           neg {{.*}}<rows [n:1], columns []>
func.func @cross_entropy_with_gradient(%logits: !h, %label: !fusion.tensor<[n, 1], i64>)
    -> (!fusion.tensor<[n, 1], f32>, !h) {
  %wide = fusion.cast %logits : !h to f32
  %max = fusion.reduce max %wide over [1] : !f
  %maxes = fusion.broadcast %max dims [0] : !row to [n, d]
  %shifted = fusion.sub %wide, %maxes : !f
  %e = fusion.exp %shifted : !f
  %sum = fusion.reduce sum %e over [1] : !f
  %log = fusion.log %sum : !row
  %logs = fusion.broadcast %log dims [0] : !row to [n, d]
  %logp = fusion.sub %shifted, %logs : !f
  %picked = fusion.gather %logp[%label] dim 1 : !f, <[n, 1], i64>
  %loss = fusion.neg %picked : <[n, 1], f32>
  %safe = fusion.check_index %label below d : <[n, 1], i64>
  %labels = fusion.broadcast %safe dims [0, 1] : <[n, 1], i64> to [n, d]
  %column = fusion.iota dim 1 : <[n, d], i64>
  %hit = fusion.compare eq %column, %labels : <[n, d], i64>
  %one = fusion.cast %hit : <[n, d], i1> to f32
  %p = fusion.exp %logp : !f
  %difference = fusion.sub %p, %one : !f
  %gradient = fusion.cast %difference : !f to bf16
  return %loss, %gradient : !fusion.tensor<[n, 1], f32>, !h
}

// CHECK-LABEL: func.func @swiglu
// CHECK-NEXT:    fusion.segment(%arg0)
func.func @swiglu(%x: !fusion.tensor<[n, 2*d], bf16>) -> !h {
  %gate = fusion.slice %x from [0, 0] : <[n, 2*d], bf16> to [n, d]
  %up = fusion.slice %x from [0, d] : <[n, 2*d], bf16> to [n, d]
  %wide = fusion.cast %gate : !h to f32
  %s = fusion.sigmoid %wide : !f
  %silu = fusion.mul %wide, %s : !f
  %narrow = fusion.cast %silu : !f to bf16
  %y = fusion.mul %narrow, %up : !h
  return %y : !h
}

// CHECK-LABEL: func.func @swiglu_backward
// CHECK-NEXT:    fusion.segment
// CHECK:           cast {{.*}}<rows [2*d*n:1], columns []>
func.func @swiglu_backward(%dy: !h, %x: !fusion.tensor<[n, 2*d], bf16>)
    -> !fusion.tensor<[n, 2*d], bf16> {
  %wide = fusion.cast %x : <[n, 2*d], bf16> to f32
  %gate = fusion.slice %wide from [0, 0] : <[n, 2*d], f32> to [n, d]
  %up = fusion.slice %wide from [0, d] : <[n, 2*d], f32> to [n, d]
  %g = fusion.cast %dy : !h to f32
  %s = fusion.sigmoid %gate : !f
  %one = fusion.constant 1.0 : !f
  %rest = fusion.sub %one, %s : !f
  %slope = fusion.fma %gate, %rest, %one : !f
  %gs = fusion.mul %g, %s : !f
  %gsu = fusion.mul %gs, %up : !f
  %dgate = fusion.mul %gsu, %slope : !f
  %dup = fusion.mul %gs, %gate : !f
  %both = fusion.concat %dgate, %dup dim 1 : !f, !f
  %dx = fusion.cast %both : <[n, 2*d], f32> to bf16
  return %dx : !fusion.tensor<[n, 2*d], bf16>
}

// The three updates are placed alike, so each is stored where it was read.
// CHECK-LABEL: func.func @adamw
// CHECK-NEXT:    :3 = fusion.segment
// CHECK-COUNT-3:   <rows [d*n:1], columns []>
func.func @adamw(%p: !f, %g: !f, %m: !f, %v: !f, %step: !fusion.tensor<[], f32>)
    -> (!f {fusion.updates = 0}, !f {fusion.updates = 2}, !f {fusion.updates = 3}) {
  %beta = fusion.constant 0.9 : <[], f32>
  %power = fusion.pow %beta, %step : <[], f32>
  %rate = fusion.broadcast %power dims [] : <[], f32> to [n, d]
  %weight = fusion.constant 0.1 : !f
  %m1 = fusion.lerp %m, %g, %weight : !f
  %square = fusion.mul %g, %g : !f
  %v1 = fusion.lerp %v, %square, %weight : !f
  %root = fusion.sqrt %v1 : !f
  %ratio = fusion.div %m1, %root : !f
  %change = fusion.mul %ratio, %rate : !f
  %p1 = fusion.sub %p, %change : !f
  return %p1, %m1, %v1 : !f, !f, !f
}

// A column sum takes its operand along.
// CHECK-LABEL: func.func @gradient_and_bias_gradient
// CHECK-NEXT:    :2 = fusion.segment
// CHECK-COUNT-2:   <rows [d:1], columns [n:d]>
func.func @gradient_and_bias_gradient(%g: !f, %x: !f) -> (!f, !fusion.tensor<[d], f32>) {
  %t = fusion.tanh %x : !f
  %dx = fusion.mul %g, %t : !f
  %db = fusion.reduce sum %dx over [0] : !f
  return %dx, %db : !f, !fusion.tensor<[d], f32>
}

// -----

!image = !fusion.tensor<[b, 640, h, w], f32>
!groups = !fusion.tensor<[b, 32, 20*h*w], f32>

// The rows pass through both reshapes. The result's columns follow its order.
// CHECK-LABEL: func.func @group_norm
// CHECK-NEXT:    fusion.segment
// CHECK:           reduce variance {{.*}}<rows [32*b:20*h*w], columns [20*h*w:1]>
// CHECK:           sigmoid {{.*}}<rows [32*b:20*h*w], columns [h*w:1, 20:h*w]>
func.func @group_norm(%x: !image, %scale: !fusion.tensor<[640], f32>) -> !image {
  %split = fusion.reshape %x : !image to [b, 32, 20*h*w]
  %variance = fusion.reduce variance %split over [2] : !groups
  %rstd = fusion.rsqrt %variance : <[b, 32], f32>
  %rstds = fusion.broadcast %rstd dims [0, 1] : <[b, 32], f32> to [b, 32, 20*h*w]
  %unit = fusion.mul %split, %rstds : !groups
  %joined = fusion.reshape %unit : !groups to [b, 640, h, w]
  %scales = fusion.broadcast %scale dims [1] : <[640], f32> to [b, 640, h, w]
  %scaled = fusion.mul %joined, %scales : !image
  %y = fusion.sigmoid %scaled {fusion.order = array<i64: 0, 2, 3, 1>} : !image
  return %y : !image
}

// -----

!scores = !fusion.tensor<[b, 12, s, s], f32>
!rows = !fusion.tensor<[b, 12, s], f32>

// CHECK-LABEL: func.func @masked_softmax_with_dropout
// CHECK-NEXT:    :2 = fusion.segment
// CHECK-COUNT-4:   <rows [12*b*s:s], columns [s:1]>
func.func @masked_softmax_with_dropout(%x: !scores, %mask: !fusion.tensor<[b, s], i1>,
                                       %seed: !fusion.tensor<[], i64>)
    -> (!scores, !fusion.tensor<[b, 12, s, s], i1>) {
  %masks = fusion.broadcast %mask dims [0, 3] : <[b, s], i1> to [b, 12, s, s]
  %low = fusion.constant -1.0e4 : !scores
  %masked = fusion.select %masks, %low, %x : !scores
  %max = fusion.reduce max %masked over [3] : !scores
  %maxes = fusion.broadcast %max dims [0, 1, 2] : !rows to [b, 12, s, s]
  %shifted = fusion.sub %masked, %maxes : !scores
  %e = fusion.exp approx %shifted : !scores
  %sum = fusion.reduce sum %e over [3] : !scores
  %sums = fusion.broadcast %sum dims [0, 1, 2] : !rows to [b, 12, s, s]
  %p = fusion.div approx %e, %sums : !scores
  %noise = fusion.random uniform %seed stream 0 : !scores
  %rate = fusion.constant 0.1 : !scores
  %keep = fusion.compare ge %noise, %rate : !scores
  %zero = fusion.constant 0.0 : !scores
  %y = fusion.select %keep, %p, %zero : !scores
  return %y, %keep : !scores, !fusion.tensor<[b, 12, s, s], i1>
}

// -----

!tokens = !fusion.tensor<[b, s, 32, 128], bf16>
!heads = !fusion.tensor<[b, 32, s, 128], bf16>
!half = !fusion.tensor<[b, 32, s, 64], bf16>
!angles = !fusion.tensor<[s, 128], bf16>
!cache = !fusion.tensor<[b, 32, m, 128], bf16>

// The kernel walks the result in memory order, which is that of the input.
// CHECK-LABEL: func.func @rope
// CHECK-NEXT:    fusion.segment
// CHECK:           add {{.*}}<rows [b:4096*s, s:128, 32:128*s, 128:1], columns []>
func.func @rope(%x: !tokens, %cos: !angles, %sin: !angles) -> !heads {
  %q = fusion.transpose %x [0, 2, 1, 3] : !tokens
  %low = fusion.slice %q from [0, 0, 0, 0] : !heads to [b, 32, s, 64]
  %high = fusion.slice %q from [0, 0, 0, 64] : !heads to [b, 32, s, 64]
  %negated = fusion.neg %high : !half
  %turned = fusion.concat %negated, %low dim 3 : !half, !half
  %cosines = fusion.broadcast %cos dims [2, 3] : !angles to [b, 32, s, 128]
  %sines = fusion.broadcast %sin dims [2, 3] : !angles to [b, 32, s, 128]
  %straight = fusion.mul %q, %cosines : !heads
  %across = fusion.mul %turned, %sines : !heads
  %y = fusion.add %straight, %across {fusion.order = array<i64: 0, 2, 1, 3>} : !heads
  return %y : !heads
}

// The keys are normalized for each head first, and only the new rows are stored.
// CHECK-LABEL: func.func @kv_cache
// CHECK-NEXT:    fusion.segment
// CHECK:           reduce sum {{.*}}<rows [32*b*s:128], columns [128:1]>
// CHECK:           scatter {{.*}}<rows [b:4096*s, s:128, 32:128*s], columns [128:1]>
func.func @kv_cache(%cache: !cache, %positions: !fusion.tensor<[s], i64>, %x: !tokens,
                    %cos: !angles, %sin: !angles) -> (!cache {fusion.updates = 0}) {
  %squares = fusion.mul %x, %x : !tokens
  %sum = fusion.reduce sum %squares over [3] : !tokens
  %rstd = fusion.rsqrt %sum : <[b, s, 32], bf16>
  %rstds = fusion.broadcast %rstd dims [0, 1, 2] : <[b, s, 32], bf16> to [b, s, 32, 128]
  %unit = fusion.mul %x, %rstds : !tokens
  %k = fusion.transpose %unit [0, 2, 1, 3] : !tokens
  %low = fusion.slice %k from [0, 0, 0, 0] : !heads to [b, 32, s, 64]
  %high = fusion.slice %k from [0, 0, 0, 64] : !heads to [b, 32, s, 64]
  %negated = fusion.neg %high : !half
  %turned = fusion.concat %negated, %low dim 3 : !half, !half
  %cosines = fusion.broadcast %cos dims [2, 3] : !angles to [b, 32, s, 128]
  %sines = fusion.broadcast %sin dims [2, 3] : !angles to [b, 32, s, 128]
  %straight = fusion.mul %k, %cosines : !heads
  %across = fusion.mul %turned, %sines : !heads
  %keys = fusion.add %straight, %across : !heads
  %new = fusion.scatter set unique %cache[%positions], %keys dim 2 : !cache, <[s], i64>
  return %new : !cache
}

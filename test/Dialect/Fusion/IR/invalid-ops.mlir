// RUN: fuser-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect

func.func @float_of_integers(%x: !fusion.tensor<[n], i32>) {
  // expected-error @below {{must be tensor of floats}}
  %0 = fusion.exp %x : <[n], i32>
  return
}

// -----

func.func @sum_of_bools(%x: !fusion.tensor<[n], i1>) {
  // expected-error @below {{must be tensor of floats or integers}}
  %0 = fusion.add %x, %x : <[n], i1>
  return
}

// -----

func.func @bits_of_floats(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{must be tensor of integers or bools}}
  %0 = fusion.xor %x, %x : <[n], f32>
  return
}

// -----

func.func @shift_of_bools(%x: !fusion.tensor<[n], i1>) {
  // expected-error @below {{must be tensor of integers}}
  %0 = fusion.shl %x, %x : <[n], i1>
  return
}

// -----

func.func @mixed_operands(%x: !fusion.tensor<[n], f32>, %y: !fusion.tensor<[4], f32>) {
  // expected-error @below {{all of {lhs, rhs, result} have same type}}
  %0 = "fusion.add"(%x, %y) : (!fusion.tensor<[n], f32>, !fusion.tensor<[4], f32>) -> !fusion.tensor<[n], f32>
  return
}

// -----

func.func @condition_of_another_shape(%x: !fusion.tensor<[n], f32>, %c: !fusion.tensor<[4], i1>) {
  // expected-error @below {{condition is bools in the shape of result}}
  %0 = "fusion.select"(%c, %x, %x) : (!fusion.tensor<[4], i1>, !fusion.tensor<[n], f32>, !fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32>
  return
}

// -----

func.func @cast_changes_shape(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected a result of the input's shape [n], got [4]}}
  %0 = "fusion.cast"(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[4], f16>
  return
}

// -----

func.func @huge_integer() {
  // expected-error @below {{integer does not fit in an i64}}
  %0 = fusion.scalar 9223372036854775808
  return
}

// -----

func.func @iota_dim() {
  // expected-error @below {{expected a dimension of a tensor of rank 1, got 1}}
  %0 = fusion.iota dim 1 : <[4], i32>
  return
}

// -----

func.func @seed(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{seed is an i64 of rank 0}}
  %0 = "fusion.random"(%x) <{distribution = 0 : i32, stream = 0}> : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32>
  return
}

// -----

func.func @broadcast_count(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected 1 dims for [n], got 2}}
  %0 = fusion.broadcast %x dims [0, 1] : <[n], f32> to [n, n]
  return
}

// -----

func.func @broadcast_descends(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected ascending dimensions, got [1, 0]}}
  %0 = fusion.broadcast %x dims [1, 0] : <[n, d], f32> to [d, n]
  return
}

// -----

func.func @broadcast_of_a_symbol(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected input dimension 0 to be 4 or a literal 1, got n}}
  %0 = fusion.broadcast %x dims [0] : <[n], f32> to [4]
  return
}

// -----

func.func @broadcast_to_a_negative_size(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected a size that is not negative, but 0 <= -n - 1 is false}}
  %0 = fusion.broadcast %x dims [0] : <[n], f32> to [n, -n - 1]
  return
}

// -----

func.func @view_converts(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected a result of the input's element type 'f32', got 'f16'}}
  %0 = "fusion.reshape"(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f16>
  return
}

// -----

func.func @reshape_count(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected as many elements in [n] as in [n + 1], but n == n + 1 is false}}
  %0 = fusion.reshape %x : <[n], f32> to [n + 1]
  return
}

// -----

func.func @reshape_parity(%x: !fusion.tensor<[2*n], f32>) {
  // expected-error @below {{but 2*n == 7 is false}}
  %0 = fusion.reshape %x : <[2*n], f32> to [7]
  return
}

// -----

func.func @transpose_repeats(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected a permutation of 2 dimensions, got [0, 0]}}
  %0 = fusion.transpose %x [0, 0] : <[n, d], f32>
  return
}

// -----

func.func @slice_starts(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected 2 starts for [n, d], got 1}}
  %0 = fusion.slice %x from [0] : <[n, d], f32> to [n, d]
  return
}

// -----

func.func @slice_steps(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected 2 steps for [n, d], got 1}}
  %0 = fusion.slice %x from [0, 0] step [1] : <[n, d], f32> to [n, d]
  return
}

// -----

func.func @slice_sizes(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected 2 sizes for [n, d], got 1}}
  %0 = fusion.slice %x from [0, 0] : <[n, d], f32> to [n]
  return
}

// -----

func.func @slice_stands_still(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected nonzero steps, got [0]}}
  %0 = fusion.slice %x from [0] step [0] : <[n], f32> to [n]
  return
}

// -----

func.func @slice_past_the_end(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected the slice to lie inside dimension 0, but n + 1 <= n is false}}
  %0 = fusion.slice %x from [1] : <[n], f32> to [n]
  return
}

// -----

func.func @slice_before_the_start(%x: !fusion.tensor<[4], f32>) {
  // expected-error @below {{but 0 <= -1 is false}}
  %0 = fusion.slice %x from [1] step [-1] : <[4], f32> to [3]
  return
}

// -----

func.func @slice_overflows(%x: !fusion.tensor<[4], f32>) {
  // expected-error @below {{expected the slice to lie inside dimension 0, but the sizes overflow}}
  %0 = fusion.slice %x from [0] step [4611686018427387904] : <[4], f32> to [4]
  return
}

// -----

func.func @pad_low(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected 1 low counts for [n], got 0}}
  %0 = fusion.pad %x low [] high [0] with 0 : <[n], f32>
  return
}

// -----

func.func @pad_high(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected 1 high counts for [n], got 2}}
  %0 = fusion.pad %x low [0] high [0, 0] with 0 : <[n], f32>
  return
}

// -----

func.func @pad_crops(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected padding that is not negative, but 0 <= -1 is false}}
  %0 = fusion.pad %x low [-1] high [0] with 0 : <[n], f32>
  return
}

// -----

func.func @concat_of_nothing() {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{expected at least one input}}
  %0 = "fusion.concat"() <{dim = 0}> : () -> !fusion.tensor<[n], f32>
  return
}

// -----

func.func @concat_dim(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected a dimension of a tensor of rank 1, got -1}}
  %0 = fusion.concat %x dim -1 : <[n], f32>
  return
}

// -----

func.func @concat_mismatch(%x: !fusion.tensor<[n, d], f32>, %y: !fusion.tensor<[n, 4], f32>) {
  // expected-error @below {{expected input 1 to differ from '!fusion.tensor<[n, d], f32>' only in dimension 0, got '!fusion.tensor<[n, 4], f32>'}}
  %0 = fusion.concat %x, %y dim 0 : <[n, d], f32>, <[n, 4], f32>
  return
}

// -----

func.func @reduce_dim(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected a dimension of a tensor of rank 1, got 1}}
  %0 = fusion.reduce sum %x over [1] : <[n], f32>
  return
}

// -----

func.func @reduce_twice(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected ascending dimensions, got [1, 1]}}
  %0 = fusion.reduce sum %x over [1, 1] : <[n, d], f32>
  return
}

// -----

func.func @product_of_bools(%x: !fusion.tensor<[n], i1>) {
  // expected-error @below {{expected floats or integers for prod, got 'i1'}}
  %0 = fusion.reduce prod %x over [0] : <[n], i1>
  return
}

// -----

func.func @any_of_floats(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected bools for any, got 'f32'}}
  %0 = fusion.reduce any %x over [0] : <[n], f32>
  return
}

// -----

func.func @variance_of_integers(%x: !fusion.tensor<[n], i32>) {
  // expected-error @below {{expected floats for variance, got 'i32'}}
  %0 = fusion.reduce variance %x over [0] : <[n], i32>
  return
}

// -----

func.func @cumsum_dim(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected a dimension of a tensor of rank 1, got 1}}
  %0 = fusion.cumsum %x dim 1 : <[n], f32>
  return
}

// -----

func.func @gather_dim(%x: !fusion.tensor<[n], i32>) {
  // expected-error @below {{expected a dimension of a tensor of rank 1, got 2}}
  %0 = fusion.gather %x[%x] dim 2 : <[n], i32>, <[n], i32>
  return
}

// -----

func.func @float_indices(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{must be tensor of i32 or i64}}
  %0 = fusion.gather %x[%x] dim 0 : <[n], f32>, <[n], f32>
  return
}

// -----

func.func @gather_shape(%x: !fusion.tensor<[n, d], f32>, %i: !fusion.tensor<[4, 4], i64>) {
  // expected-error @below {{expected indices of rank 1, or with the shape [n, d] outside dimension 1, got [4, 4]}}
  %0 = fusion.gather %x[%i] dim 1 : <[n, d], f32>, <[4, 4], i64>
  return
}

// -----

func.func @scatter_updates(%x: !fusion.tensor<[n], f32>, %i: !fusion.tensor<[4], i64>) {
  // expected-error @below {{expected updates of type '!fusion.tensor<[4], f32>', got '!fusion.tensor<[n], f32>'}}
  %0 = "fusion.scatter"(%x, %i, %x) <{kind = 0 : i32, dim = 0}> : (!fusion.tensor<[n], f32>, !fusion.tensor<[4], i64>, !fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32>
  return
}

// -----

func.func @scatter_adds_bools(%x: !fusion.tensor<[n], i1>, %i: !fusion.tensor<[n], i64>) {
  // expected-error @below {{expected floats or integers for add, got bools}}
  %0 = fusion.scatter add %x[%i], %x dim 0 : <[n], i1>, <[n], i64>
  return
}

// -----

func.func @matmul_types(%x: !fusion.tensor<[n, d], f32>, %w: !fusion.tensor<[d, n], f16>) {
  // expected-error @below {{expected operands of one element type, got 'f32' and 'f16'}}
  %0 = fusion.matmul %x, %w : <[n, d], f32>, <[d, n], f16>
  return
}

// -----

func.func @matmul_fp8(%x: !fusion.tensor<[n, n], f8E5M2>) {
  // expected-error @below {{expected f16, bf16, f32 or f64, got 'f8E5M2'}}
  %0 = fusion.matmul %x, %x : <[n, n], f8E5M2>, <[n, n], f8E5M2>
  return
}

// -----

func.func @matmul_shapes(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected [batch..., m, k] times [batch..., k, n] or [k, n], got [n, d] times [n, d]}}
  %0 = fusion.matmul %x, %x : <[n, d], f32>, <[n, d], f32>
  return
}

// -----

func.func @matmul_bias(%x: !fusion.tensor<[n, n], f32>, %b: !fusion.tensor<[4], f32>) {
  // expected-error @below {{expected a bias of [n], got [4]}}
  %0 = fusion.matmul %x, %x, %b : <[n, n], f32>, <[n, n], f32>, <[4], f32>
  return
}

// -----

func.func @call_orders() {
  // expected-error @below {{expected an order for each of 1 results, got 0}}
  %0 = fusion.call "f"() {orders = []} : () -> !fusion.tensor<[n], f32>
  return
}

// -----

func.func @call_order() {
  // expected-error @below {{expected a permutation of 1 dimensions, got [1]}}
  %0 = fusion.call "f"() {orders = [array<i64: 1>]} : () -> !fusion.tensor<[n], f32>
  return
}

// -----

func.func @item_of_a_vector(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected a tensor of rank 0, got [n]}}
  %0 = fusion.item %x : <[n], f32>
  return
}

// -----

func.func @order_of_another_rank(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{fusion.order: expected a permutation of 1 dimensions, got [1, 0]}}
  %0 = fusion.neg %x {fusion.order = array<i64: 1, 0>} : <[n], f32>
  return
}

// -----

func.func @segment_arguments(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected block arguments of the operands' types}}
  %y = fusion.segment(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32> {
  ^bb0(%a: f64):
    %0 = fusion.splat %a : f64 to <[n], f32>
    fusion.yield %0 : <[n], f32>
  }
  return
}

// -----

func.func @segment_ends_otherwise(%x: !fusion.tensor<[n], f32>) {
  // expected-error @below {{expected to end with fusion.yield}}
  %y = fusion.segment(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32> {
  ^bb0(%a: !fusion.tensor<[n], f32>):
    "test.end"() : () -> ()
  }
  return
}

// -----

func.func @segment_results(%x: !fusion.tensor<[n], f32>) {
  %y = fusion.segment(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[4], f32> {
  ^bb0(%a: !fusion.tensor<[n], f32>):
    %0 = fusion.neg %a : <[n], f32>
    // expected-error @below {{expected the segment's result types}}
    fusion.yield %0 : <[n], f32>
  }
  return
}

// -----

func.func @segment_yields_its_argument(%x: !fusion.tensor<[n], f32>) {
  %y = fusion.segment(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32> {
  ^bb0(%a: !fusion.tensor<[n], f32>):
    // expected-error @below {{expected an op to define value 0, got a block argument}}
    fusion.yield %a : <[n], f32>
  }
  return
}

// -----

func.func @call_in_a_segment(%x: !fusion.tensor<[n], f32>) {
  %y = fusion.segment(%x) : (!fusion.tensor<[n], f32>) -> !fusion.tensor<[n], f32> {
  ^bb0(%a: !fusion.tensor<[n], f32>):
    // expected-error @below {{cannot be part of a kernel}}
    %0 = fusion.call "f"() : () -> !fusion.tensor<[n], f32>
    fusion.yield %0 : <[n], f32>
  }
  return
}

// -----

func.func @cut_lacks_a_stride(%x: !fusion.tensor<[n, d], f32>) {
  // expected-error @below {{expected 2 strides}}
  %0 = fusion.cut %x strides [1] : <[n, d], f32>
  return
}

// -----

func.func @cut_repeats_elements(%x: !fusion.tensor<[n, d], f32>, %row: !fusion.tensor<[1, d], f32>) {
  %0 = fusion.cut %row strides [0, 1] : <[1, d], f32>
  // expected-error @below {{expected strides that keep the elements apart, got [0, 1]}}
  %1 = fusion.cut %x strides [0, 1] : <[n, d], f32>
  return
}

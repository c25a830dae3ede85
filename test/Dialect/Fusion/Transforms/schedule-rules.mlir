// Each run shows all kernels one example, and checks those whose rule it exercises.
// DEFINE: %{with} = fuser-opt %s --fusion-schedule=example
// RUN: %{with}=n=32768,d=4096 | FileCheck %s --check-prefix=USUAL
// RUN: %{with}=n=32768,d=768 | FileCheck %s --check-prefix=THIRDS
// RUN: %{with}=n=16777216,d=64 | FileCheck %s --check-prefix=TALL
// RUN: %{with}=n=4096,d=100000 | FileCheck %s --check-prefix=WIDE
// RUN: %{with}=n=64,d=1024 | FileCheck %s --check-prefix=FEW
// RUN: %{with}=n=4096,d=1001 | FileCheck %s --check-prefix=ODD
// RUN: %{with}=n=1000000,d=9 | FileCheck %s --check-prefix=TINY
// RUN: %{with}=n=4,d=100000000 | FileCheck %s --check-prefix=LONG
// RUN: %{with}="n=4096,d=100000 max-cluster=1" | FileCheck %s --check-prefix=NO-CLUSTERS
// RUN: %{with}=n=4294967296,d=1 | FileCheck %s --check-prefix=HUGE
// RUN: %{with}="n=65536,d=1 multiprocessors=1" | FileCheck %s --check-prefix=SMALL-GPU

// A vector is 16 bytes. Threads take several only if the device stays full.
// USUAL:     @pointwise{{.*}}<inner = rows, vector = 8, row_threads = 128, index_bits = 32>
// TALL:      @pointwise{{.*}}<inner = rows, vector = 8, row_threads = 128, row_unroll = 4, index_bits = 32>
// HUGE:      @pointwise{{.*}}<inner = rows, vector = 8, row_threads = 128, row_unroll = 4>
// SMALL-GPU: @pointwise{{.*}}<inner = rows, vector = 8, row_threads = 128, row_unroll = 4, index_bits = 32>
!flat = !fusion.tensor<[n], bf16>
func.func @pointwise(%x: !flat) -> !flat attributes {fusion.kernel = ["n"]} {
  %y = fusion.neg %x {fusion.place = #fusion.place<rows [n:1], columns []>} : !flat
  return %y : !flat
}

!t = !fusion.tensor<[n, d], f32>
#by_rows = #fusion.place<rows [n:d], columns [d:1]>

// A short row still gets 16 threads. A long one that is read once loops in a small block.
// TALL: @row_sum{{.*}}<inner = columns, vector = 4, row_threads = 8, row_unroll = 4, column_threads = 16, held = true,
// WIDE: @row_sum{{.*}}<inner = columns, vector = 4, column_threads = 256, column_unroll = 4, occupancy = 4,
// LONG: @row_sum{{.*}}column_threads = 256, column_unroll = 4, split = 528,
func.func @row_sum(%x: !t) -> !fusion.tensor<[n], f32> attributes {fusion.kernel = ["n", "d"]} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  return %sum : !fusion.tensor<[n], f32>
}

// A row that is read twice is held in registers while it fits in a block, and then in a cluster's shared memory.
// Odd rows are peeled, and short ones move together.
// USUAL:  @normalize{{.*}}<inner = columns, vector = 4, column_threads = 256, column_unroll = 4, held = true,
// THIRDS: @normalize{{.*}}<inner = columns, vector = 4, row_threads = 2, column_threads = 64, column_unroll = 3, held = true,
// WIDE:   @normalize{{.*}}<inner = columns, vector = 4, column_threads = 256, column_unroll = 4, cluster = 8, stages = 1,
// FEW:    @normalize{{.*}}<inner = columns, vector = 4, column_threads = 256, held = true,
// ODD:    @normalize{{.*}}<inner = columns, vector = 4, row_threads = 2, column_threads = 64, column_unroll = 4, held = true, peel = true, occupancy = 6,
// TINY:   @normalize{{.*}}<inner = columns, row_threads = 256, column_unroll = 12, held = true, exchange = true,
// LONG:   @normalize{{.*}}column_threads = 256, column_unroll = 4, split = 528,
// NO-CLUSTERS: @normalize{{.*}}column_threads = 256, column_unroll = 4, occupancy = 4,
func.func @normalize(%x: !t) -> !t attributes {fusion.kernel = ["n", "d"]} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  %sums = fusion.broadcast %sum dims [0] : <[n], f32> to [n, d]
  %y = fusion.div %x, %sums {fusion.place = #by_rows} : !t
  return %y : !t
}

// Where registers cannot hold the row, a softmax finds its maximum and its sum in one sweep.
// USUAL: @exp_sum{{.*}}held = true, index_bits
// WIDE:  @exp_sum{{.*}}column_unroll = 4, online = true,
func.func @exp_sum(%x: !t) -> !fusion.tensor<[n], f32> attributes {fusion.kernel = ["n", "d"]} {
  %peak = fusion.reduce max %x over [1] {fusion.place = #by_rows} : !t
  %peaks = fusion.broadcast %peak dims [0] : <[n], f32> to [n, d]
  %shifted = fusion.sub %x, %peaks : !t
  %terms = fusion.exp %shifted : !t
  %sum = fusion.reduce sum %terms over [1] {fusion.place = #by_rows} : !t
  return %sum : !fusion.tensor<[n], f32>
}

// Weights are misaligned with peeled rows. A block that loops over the rows loads them once.
// ODD: @weighted{{.*}}held = true, row_blocks = {{[0-9]+}}, stages = 2, peel = true,
func.func @weighted(%x: !t, %w: !fusion.tensor<[d], f32>) -> !t attributes {fusion.kernel = ["n", "d"]} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  %sums = fusion.broadcast %sum dims [0] : <[n], f32> to [n, d]
  %weights = fusion.broadcast %w dims [1] : <[d], f32> to [n, d]
  %y = fusion.fma %x, %weights, %sums {fusion.place = #by_rows} : !t
  return %y : !t
}

// Threads lie along memory, here across the kernel's rows. Few rows get narrow tiles, and blocks split their columns.
// USUAL: @column_sum{{.*}}<inner = rows, vector = 4, row_threads = 16, column_threads = 16, column_unroll = 4, split = 528,
// WIDE:  @column_sum{{.*}}<inner = rows, vector = 4, row_threads = 32, column_threads = 8, column_unroll = 4, occupancy
#by_columns = #fusion.place<rows [d:1], columns [n:d]>
func.func @column_sum(%x: !t) -> !fusion.tensor<[d], f32> attributes {fusion.kernel = ["n", "d"]} {
  %sum = fusion.reduce sum %x over [0] {fusion.place = #by_columns} : !t
  return %sum : !fusion.tensor<[d], f32>
}

// One thread adds all updates of a position, in order. Blocks share out the positions.
// USUAL: @ordered_scatter{{.*}}<inner = rows, vector = 4, row_threads = 32, column_unroll = 8, owners = 64,
!table = !fusion.tensor<[50, d], f32>
func.func @ordered_scatter(%table: !table, %ids: !fusion.tensor<[n], i64>, %rows: !t)
    -> (!table {fusion.updates = 0}) attributes {fusion.kernel = ["n", "d"]} {
  %y = fusion.scatter add %table[%ids], %rows dim 0 {fusion.place = #by_columns} : !table, <[n], i64>
  return %y : !table
}

// Blocks that carry a total stay for all their rows, and copy the next one meanwhile.
// USUAL: @both_sums{{.*}}held = true, row_blocks = 264, stages = 2, occupancy = 2,
// Rows that fit no cluster are read twice.
// LONG:  @both_sums{{.*}}held = true, split = 1, row_blocks = 2,
func.func @both_sums(%x: !t) -> (!fusion.tensor<[n], f32>, !fusion.tensor<[d], f32>) attributes {fusion.kernel = ["n", "d"]} {
  %rows = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  %columns = fusion.reduce sum %x over [0] {fusion.place = #by_rows} : !t
  return %rows, %columns : !fusion.tensor<[n], f32>, !fusion.tensor<[d], f32>
}

// A transpose goes through a square tile.
// USUAL: @transpose{{.*}}vector = 4, row_threads = 16, row_unroll = 4, column_threads = 16, {{.*}}exchange = true, tile = <rows [d:n], columns [n:1]>
func.func @transpose(%x: !t) -> !fusion.tensor<[d, n], f32> attributes {fusion.kernel = ["n", "d"]} {
  %y = fusion.transpose %x [1, 0] {fusion.place = #fusion.place<rows [d*n:1], columns []>} : !t
  return %y : !fusion.tensor<[d, n], f32>
}

// One thread computes the same position of each part, and what they have in common once.
// USUAL: @parts{{.*}}row_threads = 128, column_unroll = 2, held = true, tile = <rows [n:2*d, d:1], columns [2:d]>
func.func @parts(%x: !t) -> !fusion.tensor<[n, 2*d], f32> attributes {fusion.kernel = ["n", "d"]} {
  %gate = fusion.sigmoid %x : !t
  %gated = fusion.mul %gate, %x : !t
  %y = fusion.concat %gate, %gated dim 1 {fusion.place = #fusion.place<rows [2*d*n:1], columns []>} : !t, !t
  return %y : !fusion.tensor<[n, 2*d], f32>
}

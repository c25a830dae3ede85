// RUN: fuser-opt %s --convert-fusion-to-gpu | fuser-opt | FileCheck %s

!t = !fusion.tensor<[n, d], f32>
!rows = !fusion.tensor<[n], f32>
#by_rows = #fusion.place<rows [n:d], columns [d:1]>
#warp = #fusion.schedule<inner = columns, row_threads = 4, column_threads = 32>

// A warp loops over its row, and then needs only shuffles.
// CHECK-LABEL:   gpu.func @one_warp
// CHECK-NOT:     shared_bytes
// CHECK:         scf.for
// CHECK:           llvm.intr.masked.load
// CHECK:           scf.yield
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK-NOT:     {{gpu.shuffle|gpu.barrier}}
// CHECK:         llvm.store
func.func @one_warp(%x: !t) -> !rows attributes {fusion.kernel = ["n", "d"], fusion.schedule = #warp} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  return %sum : !rows
}

// Four warps meet in shared memory, once. The row is loaded once, and stays in registers.
// CHECK-LABEL:   gpu.func @held
// CHECK-SAME:    fusion.shared_bytes = #fusion.size<16>
// CHECK-NOT:     scf.for
// CHECK:         %[[ROW:.+]] = llvm.intr.masked.load {{.*}} -> vector<4xf32>
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK:         llvm.store {{.*}} !llvm.ptr<3>
// CHECK:         gpu.barrier
// CHECK:         llvm.load {{.*}} !llvm.ptr<3>
// CHECK-COUNT-2: gpu.shuffle xor
// CHECK-NOT:     {{scf.for|gpu.barrier|masked.load}}
// CHECK:         arith.divf %[[ROW]], %{{.*}} : vector<4xf32>
// CHECK:         llvm.store {{.*}} {alignment = 16 : i64}
func.func @held(%x: !t) -> !t attributes {
    fusion.kernel = ["n", "d"],
    fusion.schedule = #fusion.schedule<inner = columns, vector = 4, column_threads = 128, held = true>,
    fusion.guards = [#fusion.range<d in [0, 512]>, #fusion.range<d mod 4 in [0, 0]>,
                     #fusion.range<address.0 mod 16 in [0, 0]>, #fusion.range<address.1 mod 16 in [0, 0]>]} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  %sums = fusion.broadcast %sum dims [0] : !rows to [n, d]
  %y = fusion.div %x, %sums {fusion.place = #by_rows} : !t
  return %y : !t
}

// A row that is not held is loaded again by each stage.
// CHECK-LABEL: gpu.func @not_held
// CHECK:         scf.for
// CHECK:           llvm.intr.masked.load
// CHECK:         gpu.shuffle
// CHECK:         scf.for
// CHECK:           llvm.intr.masked.load
// CHECK:           arith.divf
// CHECK:           llvm.store
func.func @not_held(%x: !t) -> !t attributes {fusion.kernel = ["n", "d"], fusion.schedule = #warp} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  %sums = fusion.broadcast %sum dims [0] : !rows to [n, d]
  %y = fusion.div %x, %sums {fusion.place = #by_rows} : !t
  return %y : !t
}

// Independent reductions share a loop and its loads.
// CHECK-LABEL: gpu.func @siblings
// CHECK:         scf.for {{.*}} -> (f32, f32, i64)
// CHECK:           llvm.intr.masked.load
// CHECK-NOT:     {{scf.for|masked.load}}
// CHECK:         gpu.return
func.func @siblings(%x: !t) -> (!rows, !rows) attributes {fusion.kernel = ["n", "d"], fusion.schedule = #warp} {
  %low = fusion.reduce min %x over [1] {fusion.place = #by_rows} : !t
  %high = fusion.reduce max %x over [1] {fusion.place = #by_rows} : !t
  return %low, %high : !rows, !rows
}

// Narrow floats are summed in f32. Argmax carries a position, and variance a count and a mean.
// CHECK-LABEL: gpu.func @states
// CHECK:         scf.for {{.*}} -> (f32, f32, i64, f32, f32, f32, i64)
// CHECK:         arith.truncf {{.*}} : f32 to bf16
!narrow = !fusion.tensor<[n], bf16>
func.func @states(%x: !fusion.tensor<[n, d], bf16>) -> (!narrow, !fusion.tensor<[n], i64>, !narrow)
    attributes {fusion.kernel = ["n", "d"], fusion.schedule = #warp} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : <[n, d], bf16>
  %where = fusion.reduce argmax %x over [1] {fusion.place = #by_rows} : <[n, d], bf16>
  %spread = fusion.reduce variance %x over [1] {fusion.place = #by_rows} : <[n, d], bf16>
  return %sum, %where, %spread : !narrow, !fusion.tensor<[n], i64>, !narrow
}

// Across memory, each lane of a vector is a sum of its own.
// CHECK-LABEL: gpu.func @column_sum
// CHECK:         scf.for {{.*}} -> (vector<4xf32>, i64)
// CHECK:           arith.addf {{.*}} : vector<4xf32>
// CHECK-NOT:     gpu.shuffle
// CHECK:         gpu.return
func.func @column_sum(%x: !t) -> !fusion.tensor<[d], f32> attributes {
    fusion.kernel = ["n", "d"], fusion.schedule = #fusion.schedule<inner = rows, vector = 4, row_threads = 32>} {
  %sum = fusion.reduce sum %x over [0] {fusion.place = #fusion.place<rows [d:1], columns [n:d]>} : !t
  return %sum : !fusion.tensor<[d], f32>
}

// A scan shuffles within each step, and carries the total to the next.
// CHECK-LABEL: gpu.func @scan
// CHECK:         scf.for {{.*}} -> (f32, i64)
// CHECK:           gpu.shuffle
// CHECK:           llvm.store
// CHECK:           scf.yield %{{.+}} : f32, i64
func.func @scan(%x: !t) -> !t attributes {fusion.kernel = ["n", "d"], fusion.schedule = #warp} {
  %y = fusion.cumsum %x dim 1 {fusion.place = #by_rows} : !t
  return %y : !t
}

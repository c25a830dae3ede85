// DEFINE: %{with} = fuser-opt %s --fusion-schedule
// RUN: %{with} | FileCheck %s --check-prefix=GENERAL
// RUN: %{with}=example=n=4096,d=1000 -o %t
// RUN: FileCheck %s < %t
// RUN: %{with}=example=n=4096,d=1000,address.0=8 | FileCheck %s --check-prefix=MISALIGNED

// Any example within the guards gives the same variant, and one outside does not.
// RUN: %{with}=example=n=265,d=772 | diff %t -
// RUN: %{with}=example=n=1000000,d=1024 | diff %t -
// RUN: %{with}=example=n=4096,d=1028 | not diff %t -
// RUN: %{with}=example=n=4096,d=1001 | not diff %t -

// Scheduling again changes nothing.
// RUN: fuser-opt %t --fusion-schedule | diff %t -

// A seed picks another valid schedule, and always the same.
// RUN: %{with}="example=n=4096,d=1000 force-seed=3" -o %t.seeded
// RUN: %{with}="example=n=4096,d=1000 force-seed=3" | diff %t.seeded -
// RUN: %{with}="example=n=4096,d=1000 force-seed=4" | not diff %t.seeded -
// RUN: not diff %t %t.seeded
// RUN: fuser-opt %t.seeded --convert-fusion-to-gpu | FileCheck %s --check-prefix=SEEDED
// SEEDED-COUNT-3: gpu.func

!t = !fusion.tensor<[n, d], f32>
!sums = !fusion.tensor<[n], f32>
#by_rows = #fusion.place<rows [n:d], columns [d:1]>

// GENERAL: @open{{.*}}fusion.guards = [], {{.*}}<inner = columns, vector = 4, column_threads = 256, column_unroll = 4, occupancy = 4>
// CHECK:      @open{{.*}}fusion.guards = [#fusion.range<d mod 4 in [0, 0]>,
// CHECK-SAME:   #fusion.range<address.0 mod 16 in [0, 0]>,
// CHECK-SAME:   #fusion.range<d in [769, 1024]>, #fusion.range<n in [265, 2130706432]>,
// CHECK-SAME:   #fusion.range<d*n in [0, 2130706432]>]
// CHECK-SAME:   vector = 4, {{.*}} held = true, index_bits = 32>
// MISALIGNED: @open{{.*}} #fusion.range<address.0 mod 16 in [1, 15]>
func.func @open(%x: !t) -> !sums attributes {fusion.kernel = ["n", "d"]} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  return %sum : !sums
}

// What the symbols declare needs no guard.
// CHECK: @declared{{.*}}fusion.guards = [#fusion.range<address.0 mod 16 in [0, 0]>], {{.*}} vector = 4, {{.*}} held = true, index_bits = 32>
func.func @declared(%x: !t) -> !sums attributes {
    fusion.kernel = ["n", "d"],
    fusion.symbols = {n = #fusion.symbol<min = 265, max = 1000000>,
                      d = #fusion.symbol<min = 772, max = 1024, divisor = 4>}} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  return %sum : !sums
}

// A given schedule stays, and gets the guards that it needs.
// GENERAL: @given{{.*}}fusion.guards = [#fusion.range<d in [0, 2048]>], {{.*}}<inner = columns, column_threads = 512, column_unroll = 4, held = true>
func.func @given(%x: !t) -> !sums attributes {
    fusion.kernel = ["n", "d"],
    fusion.schedule = #fusion.schedule<inner = columns, column_threads = 512, column_unroll = 4, held = true>} {
  %sum = fusion.reduce sum %x over [1] {fusion.place = #by_rows} : !t
  return %sum : !sums
}

// CHECK:     @not_a_kernel
// CHECK-NOT:   fusion.schedule
func.func @not_a_kernel(%x: !t) -> !t {
  return %x : !t
}

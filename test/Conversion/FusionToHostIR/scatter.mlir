// RUN: fuser-opt %s --convert-fusion-to-hostir | FileCheck %s

!cache = !fusion.tensor<[m, d], f32>
!new = !fusion.tensor<[n, d], f32>
!ids = !fusion.tensor<[n], i64>
#each = #fusion.place<rows [d*n:1], columns []>

// Only the new rows move, even in two steps.
// CHECK-LABEL: func.func @cache
// CHECK-NEXT:    hostir.launch @[[SET:segment[0-9]+]][m, d, n] (%arg0, %arg1, %arg2) into (%arg0)
// CHECK-NEXT:    hostir.launch @[[SET]][m, d, n] (%arg0, %arg3, %arg2) into (%arg0)
// CHECK-NEXT:    return %arg0
func.func @cache(%cache: !cache, %ids: !ids, %new: !new, %more: !ids) -> (!cache {fusion.updates = 0}) {
  %0 = fusion.segment(%cache, %ids, %new) : (!cache, !ids, !new) -> !cache {
  ^bb0(%a: !cache, %i: !ids, %u: !new):
    %r = fusion.scatter set unique %a[%i], %u dim 0 {fusion.place = #each} : !cache, !ids
    fusion.yield %r : !cache
  }
  %1 = fusion.segment(%0, %more, %new) : (!cache, !ids, !new) -> !cache {
  ^bb0(%a: !cache, %i: !ids, %u: !new):
    %r = fusion.scatter set unique %a[%i], %u dim 0 {fusion.place = #each} : !cache, !ids
    fusion.yield %r : !cache
  }
  return %1 : !cache
}

// An argument is copied first, and that temporary is then overwritten.
// CHECK-LABEL: func.func @pure
// CHECK-NEXT:    %[[T:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[T]])
// CHECK-NEXT:    hostir.launch @[[SET]][m, d, n] (%[[T]], %arg1, %arg2) into (%[[T]])
// CHECK-NEXT:    hostir.launch @[[SET]][m, d, n] (%[[T]], %arg3, %arg2) into (%[[T]])
// CHECK-NEXT:    return %[[T]]
func.func @pure(%cache: !cache, %ids: !ids, %new: !new, %more: !ids) -> !cache {
  %0 = fusion.segment(%cache, %ids, %new) : (!cache, !ids, !new) -> !cache {
  ^bb0(%a: !cache, %i: !ids, %u: !new):
    %r = fusion.scatter set unique %a[%i], %u dim 0 {fusion.place = #each} : !cache, !ids
    fusion.yield %r : !cache
  }
  %1 = fusion.segment(%0, %more, %new) : (!cache, !ids, !new) -> !cache {
  ^bb0(%a: !cache, %i: !ids, %u: !new):
    %r = fusion.scatter set unique %a[%i], %u dim 0 {fusion.place = #each} : !cache, !ids
    fusion.yield %r : !cache
  }
  return %1 : !cache
}

// The gather must see the old rows.
// CHECK-LABEL: func.func @reads_its_input
// CHECK-NEXT:    %[[T:.+]] = hostir.alloc
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0) into (%[[T]])
// CHECK-NEXT:    hostir.launch {{.*}} (%arg0, %arg1, %arg2, %[[T]]) into (%[[T]])
// CHECK-NEXT:    hostir.launch {{.*}} (%[[T]]) into (%arg0)
func.func @reads_its_input(%cache: !cache, %from: !ids, %to: !ids) -> (!cache {fusion.updates = 0}) {
  %0 = fusion.segment(%cache, %from, %to, %cache) : (!cache, !ids, !ids, !cache) -> !cache {
  ^bb0(%a: !cache, %i: !ids, %j: !ids, %b: !cache):
    %u = fusion.gather %a[%i] dim 0 : !cache, !ids
    %r = fusion.scatter set unique %b[%j], %u dim 0 {fusion.place = #each} : !cache, !ids
    fusion.yield %r : !cache
  }
  return %0 : !cache
}

// A temporary that is broadcast has no room for the result.
// CHECK-LABEL: func.func @broadcast_input
// CHECK:         %[[V:.+]] = hostir.view
// CHECK-NEXT:    %[[T:.+]] = hostir.alloc : <[m, d], f32>
// CHECK-NEXT:    hostir.launch {{.*}} (%[[V]]) into (%[[T]])
// CHECK-NEXT:    hostir.launch @[[SET]][m, d, n] (%[[T]], %arg1, %arg2) into (%[[T]])
func.func @broadcast_input(%row: !fusion.tensor<[d], f32> {fusion.donated}, %ids: !ids, %new: !new,
                           %m: i64 {fusion.size = #fusion.size<m>}) -> !cache {
  %rows = fusion.broadcast %row dims [1] : <[d], f32> to [m, d]
  %0 = fusion.segment(%rows, %ids, %new) : (!cache, !ids, !new) -> !cache {
  ^bb0(%a: !cache, %i: !ids, %u: !new):
    %r = fusion.scatter set unique %a[%i], %u dim 0 {fusion.place = #each} : !cache, !ids
    fusion.yield %r : !cache
  }
  return %0 : !cache
}

// CHECK:      func.func private @[[SET]](
// CHECK-SAME:   fusion.updates = 0 : i64})

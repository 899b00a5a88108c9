// The types, the attributes and the optional parts of ops are printed as they
// are parsed. examples.test covers every op.
// RUN: tirx-opt %s | tirx-opt --mlir-print-op-generic | tirx-opt | FileCheck %s

!tensor = !tirx.buffer<128x64xf16, global>
!tile = !tirx.region<128x64>
!sums = !tirx.region<128x128>
!scales = !tirx.region<128x4>

// CHECK-LABEL: tirx.kernel "types" attributes {
// CHECK-SAME: min_blocks = 2 : i32, phase = 1 : i32
// CHECK-SAME: #tirx.placement<name = "full", bufferType = !tirx.buffer<2xi64, shared>, start = 8, size = 16, isBarrier = true>
// CHECK-SAME: shared_bytes = 24 : i64
tirx.kernel "types" attributes {arch = "sm_100a", block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>,
    min_blocks = 2 : i32, phase = 1 : i32, shared_bytes = 24,
    placements = [#tirx.placement<name = "full", bufferType = !tirx.buffer<2xi64, shared>, start = 8, size = 16, isBarrier = true>]} {
  %n = tirx.symbol "n" : i32
  %shared = tirx.arena : !llvm.ptr<3>
  %local = tirx.alloc local 64 align 16 : !llvm.ptr

  // CHECK: tirx.view %{{.*}} offset %[[N:.*]] sizes %[[N]] strides %[[N]], %[[N]] {name = "rows"} : {{.*}} -> !tirx.buffer<?x8xi1, shared>
  %0 = tirx.view %shared offset %n sizes %n strides %n, %n {name = "rows"}
      : (!llvm.ptr<3>, i32, i32, i32, i32) -> !tirx.buffer<?x8xi1, shared>
  // CHECK: -> !tirx.buffer<f32, local>
  %1 = tirx.view %local : (!llvm.ptr) -> !tirx.buffer<f32, local>
  // CHECK: -> !tirx.buffer<4xvector<2xbf16>, local>
  %2 = tirx.view %local : (!llvm.ptr) -> !tirx.buffer<4xvector<2xbf16>, local>
  // CHECK: -> !tirx.buffer<8x64xf16, shared, #tirx.layout<S[(8, 64) : (64, 1)] swizzle(3, 3, 3)>>
  %3 = tirx.view %shared : (!llvm.ptr<3>) -> !tirx.buffer<8x64xf16, shared, #tirx.layout<S[(8, 64) : (64, 1)] swizzle(3, 3, 3)>>
  // CHECK: -> !tirx.buffer<8x2xf32, local, #tirx.layout<S[(8, 2) : (4@laneid, 1)] + R[(4) : (1@laneid)]>>
  %4 = tirx.view %local : (!llvm.ptr) -> !tirx.buffer<8x2xf32, local, #tirx.layout<S[(8, 2) : (4@laneid, 1)] + R[(4) : (1@laneid)]>>
  // CHECK: -> !tirx.buffer<128x8xf32, tmem, #tirx.layout<S[(128, 8) : (1@TLane, 1@TCol)] + 32@TCol>>
  %5 = tirx.view %n : (i32) -> !tirx.buffer<128x8xf32, tmem, #tirx.layout<S[(128, 8) : (1@TLane, 1@TCol)] + 32@TCol>>
  // CHECK: -> !tirx.region<1x64>
  %6 = tirx.slice %3[%n, %n] : (!tirx.buffer<8x64xf16, shared, #tirx.layout<S[(8, 64) : (64, 1)] swizzle(3, 3, 3)>>, i32, i32) -> !tirx.region<1x64>
  // CHECK: tirx.var "count" : <i64>
  // CHECK: tirx.var : <!llvm.ptr<3>>
  %7 = tirx.var "count" : <i64>
  %8 = tirx.var : <!llvm.ptr<3>>
}

// CHECK-LABEL: tirx.kernel "options"
tirx.kernel "options" attributes {arch = "sm_100a", block = array<i64: 128, 1, 1>, cluster = array<i64: 2, 1, 1>} {
  // CHECK: %[[N:.*]] = tirx.symbol "n" {multiple_of = 8 : i64} : i32
  // CHECK: %[[M:.*]] = tirx.symbol "m" : i32
  %n = tirx.symbol "n" {multiple_of = 8} : i32
  %m = tirx.symbol "m" {multiple_of = 1} : i32
  // CHECK: tirx.buffer_param "A"[%[[N]], %[[M]]] strides %[[M]], %[[N]] {align = 2 : i32, dtype = "float16", position = 0 : i32, scratch, zeroed}
  %A = tirx.buffer_param "A" [%n, %m] strides %m, %n {position = 0 : i32, dtype = "float16", align = 2 : i32, scratch, zeroed}
      : (i32, i32, i32, i32) -> !llvm.ptr<1>
  // CHECK: %[[BAR:.*]] = tirx.arena
  %bar = tirx.arena : !llvm.ptr<3>

  // CHECK: tirx.mbarrier_arrive %[[BAR]] : <3>
  // CHECK: tirx.mbarrier_arrive %[[BAR]] count %[[N]] : <3>
  // CHECK: tirx.mbarrier_arrive %[[BAR]] bytes %[[M]] : <3>
  // CHECK: tirx.mbarrier_arrive %[[BAR]] count %[[N]] bytes %[[M]] {cluster_scope} : <3>
  tirx.mbarrier_arrive %bar : !llvm.ptr<3>
  tirx.mbarrier_arrive %bar count %n : !llvm.ptr<3>
  tirx.mbarrier_arrive %bar bytes %m : !llvm.ptr<3>
  tirx.mbarrier_arrive %bar count %n bytes %m {cluster_scope} : !llvm.ptr<3>
  // CHECK: tirx.tcgen05_commit %[[BAR]] : <3>
  // CHECK: tirx.tcgen05_commit %[[BAR]] multicast %[[N]] {cta_group = 2 : i32} : <3>
  tirx.tcgen05_commit %bar {cta_group = 1 : i32} : !llvm.ptr<3>
  tirx.tcgen05_commit %bar multicast %n {cta_group = 2 : i32} : !llvm.ptr<3>
  // CHECK: %{{.*}}:2 = tirx.inline_ptx "op $0, $1, $2, $3, $$;"(%[[N]], %[[M]]) {feature = "clc", immediates = array<i32: 1>, tied = 1 : i32} : (i32, i32) -> (i32, i1)
  %two:2 = tirx.inline_ptx "op $0, $1, $2, $3, $$;"(%n, %m) {feature = "clc", immediates = array<i32: 1>, tied = 1 : i32} : (i32, i32) -> (i32, i1)

  %tensor = tirx.view %A : (!llvm.ptr<1>) -> !tensor
  %operand = tirx.view %bar : (!llvm.ptr<3>) -> !tirx.buffer<128x64xf16, shared>
  %held = tirx.view %n : (i32) -> !tirx.buffer<128x128xf32, tmem, #tirx.layout<S[(128, 128) : (1@TLane, 1@TCol)]>>
  // CHECK: %[[G:.*]] = tirx.slice
  // CHECK: %[[S:.*]] = tirx.slice
  // CHECK: %[[C:.*]] = tirx.slice
  // CHECK: %[[F:.*]] = tirx.slice
  %g = tirx.slice %tensor[%n, %n] : (!tensor, i32, i32) -> !tile
  %s = tirx.slice %operand[%n, %n] : (!tirx.buffer<128x64xf16, shared>, i32, i32) -> !tile
  %c = tirx.slice %held[%n, %n] : (!tirx.buffer<128x128xf32, tmem, #tirx.layout<S[(128, 128) : (1@TLane, 1@TCol)]>>, i32, i32) -> !sums
  %f = tirx.slice %held[%n, %n] : (!tirx.buffer<128x128xf32, tmem, #tirx.layout<S[(128, 128) : (1@TLane, 1@TCol)]>>, i32, i32) -> !scales
  // CHECK: tirx.tma_load %[[S]], %[[G]], %[[BAR]] multicast %[[N]] {cta_group = 2 : i32, prefetch_map} :
  tirx.tma_load %s, %g, %bar multicast %n {cta_group = 2 : i32, prefetch_map} : !tile, !tile, !llvm.ptr<3>
  // CHECK: tirx.tcgen05_mma %[[C]], %[[S]], %[[S]], %{{.*}}#1 : {{.*}} scales %[[F]], %[[F]] : !tirx.region<128x4>, !tirx.region<128x4>
  tirx.tcgen05_mma %c, %s, %s, %two#1 : !sums, !tile, !tile scales %f, %f : !scales, !scales
  // CHECK: tirx.indexed cta "add" %[[S]], %{{.*}}[%[[N]]] (%[[G]]) if %[[S]] old %[[G]] {is_unsigned, map = #{{.*}}} :
  // CHECK: tirx.yield %{{.*}} : i32
  tirx.indexed cta "add" %s, %tensor[%n](%g) if %s old %g {is_unsigned, map = affine_map<(i, j)[a, b] -> (a, b + j)>}
      : !tile, !tensor, i32, !tile, !tile, !tile {
  ^bb0(%element: f16, %i: i32, %j: i32):
    tirx.yield %i : i32
  }
}

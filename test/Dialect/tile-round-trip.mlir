// The tile dialect's types, attributes and optional operands are printed as they are parsed.
// examples.test covers every op.
// RUN: tirx-opt %s | tirx-opt --mlir-print-op-generic | tirx-opt | FileCheck %s

!operand = !tile.tile<128, 64, f16>
!sums = !tile.tile<128, 128, f32>
!column = !tile.tile<128, 1, f32>
!scales = !tile.tile<128, 2, f8E8M0FNU>
!held = !tile.tile<128, 128, f32, !tirx.buffer<128x128xf32, tmem, #tirx.layout<S[(128, 128) : (1@TLane, 1@TCol)]>>>

// CHECK: to !tile.tile<128, 64, f16>, {{.*}}, !tile.tile<128, 128, f32, !tirx.buffer<128x128xf32, tmem, #tirx.layout<S[(128, 128) : (1@TLane, 1@TCol)]>>>
%a, %c, %column, %scales, %held = builtin.unrealized_conversion_cast to !operand, !sums, !column, !scales, !held

// An accumulator without a first value must not take the next op's result for one.
// CHECK: %[[ZEROS:.*]] = tile.sum{{$}}
// CHECK-NEXT: tile.read %[[ZEROS]]
%zeros = tile.sum
%0 = tile.read %zeros : !sums

// CHECK: %[[SUM:.*]] = tile.sum from %{{.*}} : !tile.tile<128, 128, f32>
// CHECK: tile.mma %[[SUM]], {{.*}} {promoted = 64 : i64} : {{.*}} times %{{.*}} : !tile.tile<128, 1, f32>
// CHECK: tile.mma %[[SUM]], {{.*}} scaled_by %{{.*}}, %{{.*}} :
%sum = tile.sum from %c : !sums
tile.mma %sum, %a, %a {promoted = 64} : !operand, !operand times %column : !column
tile.mma %sum, %a, %a : !operand, !operand scaled_by %scales, %scales : !scales, !scales
%1 = tile.read %sum : !sums

// CHECK: %[[RING:.*]] = tile.channel "S" from issuer {depth = 2 : i32, in_tmem, parts = 2 : i32, to_compute}
// CHECK: tile.acquire %[[RING]] {part = 1 : i32}
// CHECK: tile.slot %[[RING]]{{$}}
// CHECK: tile.slot %[[RING]] of compute
%ring = tile.channel "S" from issuer {depth = 2 : i32, in_tmem, parts = 2 : i32, to_compute}
tile.acquire %ring {part = 1 : i32}
%acquired = tile.slot %ring
%awaited = tile.slot %ring of compute

// CHECK: scf.for
// CHECK: tile.wait %[[RING]] by compute {tile.place = array<i32: 1, 0>}
// CHECK: } {tile.lead = 2 : i32, tile.pipelined = 4 : i32}
%n = arith.constant 8 : i32
scf.for %k = %n to %n step %n : i32 {
  tile.wait %ring by compute {tile.place = array<i32: 1, 0>}
} {tile.lead = 2 : i32, tile.pipelined = 4 : i32}

// RUN: tirx-opt %s --tirx-export-manifest | sed 's/\\22/"/g' | FileCheck %s

// CHECK:      tirx.manifest = "{
// CHECK-SAME: "name":"2 scale"
// CHECK-SAME: "parameters":[{"name":"X","kind":"buffer","dtype":"float16","shape":["rows",64],"alignment":16},
// CHECK-SAME: {"name":"Y",{{[^}]*}}"written":true},{"name":"n","kind":"scalar","dtype":"int32"}]
// CHECK-SAME: "symbols":[{"name":"rows","multiple_of":8}]
// A requirement binds only the launches of its own variant.
// CHECK-SAME: "condition":["or",["not",["eq",["floormod","rows",128],0]],["gt","n",0]],"message":"n is positive"
// CHECK-SAME: "entry":"k2_scale_kernel","guard":["eq",["floormod","rows",128],0]
// CHECK-SAME{LITERAL}: "grid":[["min",["floordiv","rows",128],["sm_count"]],1,1]
// CHECK-SAME: "shared_bytes":16384
// CHECK-SAME: "tensor_maps":[{"base":"X",{{[^}]*}}"swizzle":"128B"{{[^}]*}}}],
// CHECK-SAME: "shared":[{"name":"tile","offset":0,"size":16384,"element_bytes":2,"shape":[128,64]}]
// CHECK-SAME: "entry":"k2_scale_kernel_1"

// CHECK-LABEL: tirx.kernel "k2_scale_kernel"
// CHECK:         scf.if
// CHECK:           tirx.tensor_map {{.*}}tirx.argument = [[MAP:[0-9]+]]
// CHECK-NEXT:      prefetch.tensormap
// CHECK-NOT:     tirx.grid
// CHECK-NOT:     tirx.require
// CHECK-COUNT-2: tirx.tensor_map {{.*}}tirx.argument = [[MAP]]
tirx.kernel "2 scale" attributes {
    arch = "sm_90a", block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>, shared_bytes = 16384,
    placements = [#tirx.placement<name = "tile", bufferType = !tirx.buffer<128x64xf16, shared>,
                                  start = 0, size = 16384, isBarrier = false>]} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c128 = arith.constant 128 : i32
  %w0 = arith.constant 0 : i64
  %w64 = arith.constant 64 : i64
  %w128 = arith.constant 128 : i64
  %rows = tirx.symbol "rows" {multiple_of = 8} : i32
  %n = tirx.scalar_param "n" {position = 2 : i32, dtype = "int32"} : i32
  %x = tirx.buffer_param "X"[%rows, %w64] {position = 0 : i32, dtype = "float16"} : (i32, i64) -> !llvm.ptr<1>
  %y = tirx.buffer_param "Y"[%rows] {position = 1 : i32, dtype = "int32"} : (i32) -> !llvm.ptr<1>
  %tiles = arith.floordivsi %rows, %c128 : i32
  %sms = tirx.sm_count
  %ctas = arith.minsi %tiles, %sms : i32
  tirx.grid %ctas, %c1, %c1
  %rest = tirx.floormod %rows, %c128 : i32
  %whole = arith.cmpi eq, %rest, %c0 : i32
  tirx.require %whole, "whole tiles" {guard}
  %positive = arith.cmpi sgt, %n, %c0 : i32
  tirx.require %positive, "n is positive"
  %height = arith.extsi %rows : i32 to i64
  %first = tirx.tensor_map %x offset %w0 sizes [%w64, %height] strides [%w128]
      {element_type = f16, box = array<i64: 64, 128>, swizzle_bytes = 128 : i32} : !llvm.ptr<1> -> !llvm.ptr
  %second = tirx.tensor_map %x offset %w0 sizes [%w64, %height] strides [%w128]
      {element_type = f16, box = array<i64: 64, 128>, swizzle_bytes = 128 : i32, prefetch} : !llvm.ptr<1> -> !llvm.ptr
  tirx.inline_ptx "cp.async.bulk.tensor.2d.shared::cluster.global [$0];"(%first) : (!llvm.ptr) -> ()
  %read = llvm.load %y : !llvm.ptr<1> -> i32
}

// Only this variant writes Y, through a pointer that a loop carries.
tirx.kernel "2 scale" attributes {arch = "sm_90a", block = array<i64: 32, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %rows = tirx.symbol "rows" : i32
  %y = tirx.buffer_param "Y"[%rows] {position = 1 : i32, dtype = "int32"} : (i32) -> !llvm.ptr<1>
  %end = scf.for %i = %c0 to %rows step %c1 iter_args(%at = %y) -> !llvm.ptr<1> : i32 {
    llvm.store %i, %at : i32, !llvm.ptr<1>
    %next = llvm.getelementptr %at[4] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
    scf.yield %next : !llvm.ptr<1>
  }
}

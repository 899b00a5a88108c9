// RUN: tirx-opt %s --tirx-expand-ids | FileCheck %s

// The broadcast stands before any branch, and serves every id of a warp.
// CHECK:     %[[THREAD:.*]] = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"
// CHECK:     %[[WARP:.*]] = llvm.call_intrinsic "llvm.nvvm.shfl.sync.idx.i32"{{.*}}constant_range<i32, 0, 8>
// CHECK:     %[[GROUP:.*]] = arith.divui %[[WARP]]
// CHECK-NOT: llvm.call_intrinsic
// CHECK:     scf.if
// CHECK-NEXT:  tirx.named_barrier %[[GROUP]], %[[WARP]]
tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 256, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %elected = tirx.elect
  scf.if %elected {
    %group = tirx.id warpgroup
    %warp = tirx.id warp
    tirx.named_barrier %group, %warp
  }
}

// RUN: tirx-opt %s --tirx-annotate-loops --mlir-print-local-scope | FileCheck %s

tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 32, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %c64 = arith.constant 64 : i32
  %local = tirx.alloc local 64 align 4 : !llvm.ptr
  %shared = tirx.arena : !llvm.ptr<3>
  // CHECK: } {loop_annotation = {{.*}}<full = true>
  scf.for %i = %c0 to %c64 step %c4 : i32 {
    %at = llvm.getelementptr %local[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i8
    llvm.store %i, %at : i32, !llvm.ptr
  }
  // CHECK: } {loop_annotation = {{.*}}<disable = true>
  scf.for %i = %c0 to %c64 step %c4 : i32 {
    %at = llvm.getelementptr %local[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i8
    llvm.store %i, %at : i32, !llvm.ptr
  } {tirx.unroll = 1 : i32}
  // CHECK: } {loop_annotation = {{.*}}<count = 4 : i32>
  scf.for %i = %c0 to %c64 step %c4 : i32 {
    tirx.sync cta
  } {tirx.unroll = 4 : i32}
  // CHECK: } {loop_annotation = {{.*}}<count = 4 : i32>
  scf.for %i = %c0 to %c64 step %c4 : i32 {
    tirx.mbarrier_wait %shared, %c0 : !llvm.ptr<3>
  }
  // CHECK-NOT: loop_annotation
  scf.for %i = %c0 to %c64 step %c4 : i32 {
    %at = llvm.getelementptr %shared[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i8
    llvm.store %i, %at : i32, !llvm.ptr<3>
  }
}

// RUN: tirx-opt %s --tirx-share-values | FileCheck %s

tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 32, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %p = llvm.mlir.undef : !llvm.ptr
  // CHECK:      %[[A:.*]] = llvm.load
  // CHECK-NEXT: %[[SUM:.*]] = arith.addi %[[A]], %c1_i32
  // CHECK-NEXT: %[[IS:.*]] = arith.cmpi eq, %[[SUM]], %[[SUM]]
  %a = llvm.load %p : !llvm.ptr -> i32
  %sum = arith.addi %a, %c1 : i32
  %unused = arith.muli %a, %a : i32
  %same = llvm.load %p : !llvm.ptr -> i32
  %commuted = arith.addi %c1, %same : i32
  %is = arith.cmpi eq, %sum, %commuted : i32

  // A loop may come back from a store, and a store in it ends what was known.
  // CHECK-NEXT: scf.for
  // CHECK-NEXT: %[[B:.*]] = llvm.load
  // CHECK-NEXT: %[[NEXT:.*]] = arith.select %[[IS]], %[[B]], %[[SUM]]
  // CHECK:      %[[C:.*]] = llvm.load
  scf.for %i = %c0 to %a step %c1 : i32 {
    %b = llvm.load %p : !llvm.ptr -> i32
    %outer = arith.addi %a, %c1 : i32
    %next = arith.select %is, %b, %outer : i32
    llvm.store %next, %p : i32, !llvm.ptr
  }
  %c = llvm.load %p : !llvm.ptr -> i32

  // So does a barrier. What a branch computes is not known after it.
  // CHECK-NEXT: tirx.sync
  // CHECK-NEXT: %[[D:.*]] = llvm.load
  // CHECK-COUNT-2: arith.subi %[[C]], %[[D]]
  tirx.sync cta
  %d = llvm.load %p : !llvm.ptr -> i32
  scf.if %is {
    %inside = arith.subi %c, %d : i32
    llvm.store %inside, %p : i32, !llvm.ptr
  }
  %after = arith.subi %c, %d : i32
  llvm.store %after, %p : i32, !llvm.ptr
}

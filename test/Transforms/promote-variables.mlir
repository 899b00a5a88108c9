// RUN: tirx-opt %s --tirx-promote-variables | FileCheck %s --implicit-check-not=tirx.var

tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 32, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  // CHECK: %[[ZERO:.*]] = arith.constant 0
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = tirx.id thread
  %flag = tirx.elect
  %x = tirx.var : <i32>
  tirx.set %x, %c0 : <i32>
  // CHECK:      %[[LOOP:.*]] = scf.for %[[I:.*]] = {{.*}} iter_args(%[[OLD:.*]] = %[[ZERO]])
  // CHECK-NEXT:   %[[NEW:.*]] = scf.if
  // CHECK-NEXT:     scf.yield %[[I]]
  // CHECK-NEXT:   else
  // CHECK-NEXT:     scf.yield %[[OLD]]
  // CHECK:        scf.yield %[[NEW]]
  scf.for %i = %c0 to %n step %c1 : i32 {
    scf.if %flag {
      tirx.set %x, %i : <i32>
    }
  }
  // CHECK:      %[[WHILE:.*]] = scf.while (%[[TESTED:.*]] = %[[LOOP]])
  // CHECK-NEXT:   scf.condition(%{{.*}}) %[[TESTED]]
  // CHECK:        scf.yield %[[ZERO]]
  scf.while : () -> () {
    scf.condition(%flag)
  } do {
    tirx.set %x, %c0 : <i32>
    scf.yield
  }
  // CHECK: %[[STORAGE:.*]] = tirx.alloc local 4
  // CHECK: tirx.store %[[WHILE]]
  // CHECK: tirx.inline_ptx ""(%[[STORAGE]])
  %addressed = tirx.var : <i32>
  %last = tirx.get %x : <i32>
  tirx.set %addressed, %last : <i32>
  %pointer = tirx.var_address %addressed : <i32> -> !llvm.ptr
  tirx.inline_ptx ""(%pointer) : (!llvm.ptr) -> ()
}

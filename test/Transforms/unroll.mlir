// RUN: tirx-opt %s --tirx-unroll | FileCheck %s

tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 32, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  // The inner bound is known only once the outer loop is gone.
  // CHECK-NOT:  scf.for
  // CHECK:      tirx.bulk_wait %c0_i32
  // CHECK-NEXT: tirx.bulk_wait %c0_i32
  // CHECK-NEXT: tirx.bulk_wait %c1_i32
  scf.for %i = %c0 to %c3 step %c1 : i32 {
    scf.for %j = %c0 to %i step %c1 : i32 {
      tirx.bulk_wait %j
    } {tirx.unroll = 0 : i32}
  } {tirx.unroll = 0 : i32}
  // CHECK-NEXT: scf.for
  scf.for %i = %c0 to %c3 step %c1 : i32 {
    tirx.sync cta
  }
}

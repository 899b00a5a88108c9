// RUN: tirx-opt %s --tirx-expand-math | FileCheck %s

// CHECK-LABEL: tirx.kernel "division"
tirx.kernel "division" attributes {arch = "sm_90a", block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %c7 = arith.constant 7 : i32
  %c8 = arith.constant 8 : i32
  %thread = tirx.id thread
  %any = tirx.scalar_param "n" {position = 0 : i32, dtype = "int32"} : i32
  // What cannot be negative needs no correction, even after another division.
  // CHECK:      arith.remui
  // CHECK-NEXT: arith.divui
  %0 = tirx.floormod %thread, %c7 : i32
  %1 = arith.floordivsi %0, %c7 : i32
  // CHECK: arith.shrsi
  %2 = arith.floordivsi %any, %c8 : i32
  // CHECK: arith.remsi
  // CHECK: arith.select
  %3 = tirx.floormod %any, %c7 : i32
}

// CHECK-LABEL: tirx.kernel "pairs"
tirx.kernel "pairs" attributes {arch = "sm_100a", block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %x = llvm.mlir.undef : vector<4xf32>
  // CHECK-COUNT-2: "fma.rz.ftz.f32x2 $0, $1, $2, $3;"
  %0 = tirx.rounded "fma" "rz" %x, %x, %x {flush_to_zero} : vector<4xf32>
  // CHECK-COUNT-2: "cvt.rn.satfinite.e4m3x2.f32 $0, $1, $2;"
  // CHECK-NOT: cvt
  %1 = arith.truncf %x : vector<4xf32> to vector<4xf8E4M3FN>
}

// CHECK-LABEL: tirx.kernel "functions"
tirx.kernel "functions" attributes {arch = "sm_90a", block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  %half = llvm.mlir.undef : f16
  %x = llvm.mlir.undef : f32
  // CHECK:      arith.extf
  // CHECK-NEXT: "ex2.approx.ftz.f32 $0, $1;"
  // CHECK-NEXT: arith.truncf
  %0 = math.exp2 %half : f16
  // CHECK-NEXT: "tanh.approx.f32 $0, $1;"
  %1 = math.tanh %x fastmath<afn> : f32
  // CHECK-NOT: tanh
  %2 = math.tanh %x : f32
}

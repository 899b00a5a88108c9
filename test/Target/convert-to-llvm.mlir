// RUN: tirx-opt %s --tirx-export-manifest --tirx-convert-to-llvm | FileCheck %s

// CHECK:      llvm.mlir.global external @tirx_arena() {addr_space = 3 : i32, alignment = 1024
// CHECK:      llvm.func ptx_kernelcc @kernel(%[[X:.*]]: !llvm.ptr<1>, %{{.*}}: i8, %{{.*}}: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>})
// CHECK-SAME: ["nvvm.reqntid", "32,2,1"], ["nvvm.cluster_dim", "2,1,1"], ["nvvm.minctasm", "3"]
// CHECK:      llvm.alloca {{.*}} !llvm.array<16 x i8> {alignment = 8
// CHECK:      llvm.cond_br
tirx.kernel "kernel" attributes {arch = "sm_90a", block = array<i64: 32, 2, 1>, cluster = array<i64: 2, 1, 1>,
                                 min_blocks = 3 : i32} {
  %size = arith.constant 64 : i64
  %x = tirx.buffer_param "X"[%size] {position = 0 : i32, dtype = "float16"} : (i64) -> !llvm.ptr<1>
  %flag = tirx.scalar_param "flag" {position = 1 : i32, dtype = "bool"} : i1
  %map = tirx.tensor_map %x offset %size sizes [%size] strides []
      {element_type = f16, box = array<i64: 64>, swizzle_bytes = 0 : i32} : !llvm.ptr<1> -> !llvm.ptr
  // CHECK:      llvm.store
  // CHECK-NEXT: llvm.return
  scf.if %flag {
    %local = tirx.alloc local 16 align 8 : !llvm.ptr
    llvm.store %size, %local : i64, !llvm.ptr
    tirx.exit
  }
  %shared = tirx.arena : !llvm.ptr<3>
  %one = arith.constant 1.0 : f32
  %byte = arith.constant 1.0 : f8E4M3FN
  // CHECK: llvm.mlir.constant(56 : i8)
  // CHECK: llvm.inline_asm has_side_effects "op $0, $1, $2, 0f3F800000, $3, [$4], [$5], $6, 64; $$", "=f,=r,0,b,r,l,h,~{memory}"
  %0:2 = tirx.inline_ptx "op $0, $1, $2, $3, $4, [$5], [$6], $7, $8; $$"(%one, %one, %flag, %shared, %map, %byte, %size)
      {tied = 1 : i32, immediates = array<i32: 1, 6>} : (f32, f32, i1, !llvm.ptr<3>, !llvm.ptr, f8E4M3FN, i64) -> (f32, vector<2xf16>)
  // CHECK: llvm.inline_asm "mov.u64 $0, %gridid;", "=l"
  %1 = tirx.inline_ptx "mov.u64 $0, %gridid;"() {pure} : () -> i64
}

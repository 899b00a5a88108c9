// What the dialect's parsers and verifiers refuse. KERNEL opens a kernel with the values of
// Inputs/prologue.mlir, which is joined into one line.
// RUN: sed "s|^KERNEL|$(tr '\n' ' ' < %S/Inputs/prologue.mlir)|" %s \
// RUN:   | tirx-opt --split-input-file --verify-diagnostics --allow-unregistered-dialect

// expected-error @+1 {{unknown memory space}}
!bad = !tirx.buffer<4xf32, texture>

// -----

// expected-error @+1 {{a buffer holds integers or floats}}
!bad = !tirx.buffer<4xui8, global>

// -----

// expected-error @+1 {{at most 2^48 elements}}
!bad = !tirx.buffer<16777216x33554432xi8, global>

// -----

// expected-error @+1 {{a TMEM buffer needs a layout}}
!bad = !tirx.buffer<128x8xf32, tmem>

// -----

// expected-error @+1 {{needs a static shape}}
!bad = !tirx.buffer<?xf32, shared, #tirx.layout<S[(4) : (1)]>>

// -----

// expected-error @+1 {{the layout places 4 elements, but the buffer has 8}}
!bad = !tirx.buffer<8xf32, shared, #tirx.layout<S[(4) : (1)]>>

// -----

// expected-error @+1 {{are the axes of TMEM buffers}}
!bad = !tirx.buffer<4xf32, shared, #tirx.layout<S[(4) : (1@TCol)]>>

// -----

// expected-error @+1 {{only a local buffer can be laid out over threads}}
!bad = !tirx.buffer<4xf32, shared, #tirx.layout<S[(4) : (1@laneid)]>>

// -----

// expected-error @+1 {{strides cannot be negative}}
!bad = !tirx.buffer<4xf32, shared, #tirx.layout<S[(4) : (-1)]>>

// -----

// expected-error @+1 {{expected static shape}}
!bad = !tirx.region<?x4>

// -----

// expected-error @+1 {{unknown axis}}
#bad = #tirx.layout<S[(4) : (1@lane)]>

// -----

// expected-error @+1 {{too many strides}}
#bad = #tirx.layout<S[(4) : (1, 4)]>

// -----

// expected-error @+1 {{too few strides}}
#bad = #tirx.layout<S[(4, 4) : (1)]>

// -----

// expected-error @+1 {{unknown architecture `sm_10`}}
tirx.kernel "k" attributes {arch = "sm_10", block = array<i64: 128, 1, 1>, cluster = array<i64: 1, 1, 1>} {
}

// -----

// expected-error @+1 {{three positive extents each}}
tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 128, 1>, cluster = array<i64: 1, 1, 1>} {
}

// -----

// expected-error @+1 {{the block has 2048 threads, but sm_90a allows 1024}}
tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 1024, 2, 1>, cluster = array<i64: 1, 1, 1>} {
}

// -----

// expected-error @+1 {{the cluster has 32 CTAs, but sm_90a allows 16}}
tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 128, 1, 1>, cluster = array<i64: 8, 4, 1>} {
}

// -----

KERNEL
  // expected-error @+1 {{is for a warp, a CTA or a cluster}}
  tirx.sync warpgroup
}

// -----

KERNEL
  // expected-error @+1 {{whose maximum value is 2}}
  tirx.tmem_relinquish {cta_group = 3 : i32}
}

// -----

KERNEL
  // expected-error @+1 {{only local and shared storage}}
  tirx.alloc global 4 align 4 : !llvm.ptr<1>
}

// -----

KERNEL
  // expected-error @+1 {{a power of two up to 1024, not 24}}
  tirx.alloc shared 48 align 24 : !llvm.ptr<3>
}

// -----

KERNEL
  // expected-error @+1 {{has a pointer into another space}}
  tirx.alloc shared 4 align 4 : !llvm.ptr
}

// -----

KERNEL
  // expected-error @+1 {{has a base in another space}}
  tirx.view %arena : (!llvm.ptr<3>) -> !tirx.buffer<4xf32, global>
}

// -----

KERNEL
  // expected-error @+1 {{needs a size for each dynamic extent}}
  tirx.view %arena : (!llvm.ptr<3>) -> !tirx.buffer<?xf32, shared>
}

// -----

KERNEL
  // expected-error @+1 {{takes a stride for each dimension}}
  tirx.view %arena strides %i : (!llvm.ptr<3>, i32) -> !tirx.buffer<4x4xf32, shared>
}

// -----

KERNEL
  %other = "test.buffer"() : () -> !tirx.buffer<8x8xf32, shared>
  // expected-error @+1 {{needs a buffer that comes from `tirx.view`}}
  tirx.load %other[%i, %i] : (!tirx.buffer<8x8xf32, shared>, i32, i32) -> f32
}

// -----

KERNEL
  // expected-error @+1 {{`S` has 2 dimensions, but 1 indices are given}}
  tirx.load %S[%i] : (!tirx.buffer<8x8xf32, shared>, i32) -> f32
}

// -----

KERNEL
  // expected-error @+1 {{elements of `T` cannot be accessed one by one}}
  tirx.load %T[%i, %i] : (!tirx.buffer<8x8xf32, tmem, #tirx.layout<S[(8, 8) : (1@TLane, 1@TCol)]>>, i32, i32) -> f32
}

// -----

KERNEL
  // expected-error @+1 {{moves another type than the buffer holds}}
  tirx.store %i, %S[%i, %i] : i32, !tirx.buffer<8x8xf32, shared>, i32, i32
}

// -----

KERNEL
  %nibbles = tirx.view %arena : (!llvm.ptr<3>) -> !tirx.buffer<8xf4E2M1FN, shared>
  // expected-error @+1 {{are smaller than a byte}}
  tirx.load %nibbles[%i] : (!tirx.buffer<8xf4E2M1FN, shared>, i32) -> f4E2M1FN
}

// -----

KERNEL
  // expected-error @+1 {{has an address in another space}}
  tirx.address_of %S[%i, %i] : (!tirx.buffer<8x8xf32, shared>, i32, i32) -> !llvm.ptr<1>
}

// -----

KERNEL
  // expected-error @+1 {{needs an extent for each dimension}}
  tirx.slice %S[%i, %i] : (!tirx.buffer<8x8xf32, shared>, i32, i32) -> !tirx.region<8>
}

// -----

KERNEL
  // expected-error @+1 {{the region (8, 0) of `S` is empty}}
  tirx.slice %S[%i, %i] : (!tirx.buffer<8x8xf32, shared>, i32, i32) -> !tirx.region<8x0>
}

// -----

KERNEL
  %var = tirx.var : <f32>
  // expected-error @+1 {{the value has the variable's type}}
  "tirx.set"(%var, %i) : (!tirx.var<f32>, i32) -> ()
}

// -----

KERNEL
  // expected-error @+1 {{unknown rounding mode `up`}}
  tirx.rounded "add" "up" %x, %x : f32
}

// -----

KERNEL
  %h = arith.constant 1.0 : f16
  // expected-error @+1 {{only float32 takes a rounding mode}}
  tirx.rounded "add" "rn" %h, %h : f16
}

// -----

KERNEL
  // expected-error @+1 {{or `fma` of three}}
  tirx.rounded "fma" "rn" %x, %x : f32
}

// -----

KERNEL
  // expected-error @+1 {{must fit one register}}
  tirx.inline_ptx "op $0;"() : () -> vector<8xf32>
}

// -----

KERNEL
  // expected-error @+1 {{the number of one of its 1 operands}}
  tirx.inline_ptx "op $1;"(%i) : (i32) -> ()
}

// -----

KERNEL
  // expected-error @+1 {{names an input that it does not have}}
  tirx.inline_ptx "op $0;"(%i) {immediates = array<i32: 1>} : (i32) -> ()
}

// -----

KERNEL
  %other = "test.region"() : () -> !tirx.region<8x8>
  // expected-error @+1 {{needs regions that come from `tirx.slice`}}
  tirx.copy cta %s, %other : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{the region of `G` has shape (8, 8), but that of `S` has (8, 4)}}
  tirx.copy cta %g, %left : !tirx.region<8x8>, !tirx.region<8x4>
}

// -----

KERNEL
  // expected-error @+1 {{`S` holds float32, but `H` holds float16}}
  tirx.copy cta %s, %h16 : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{`T` is in TMEM, which only}}
  tirx.copy cta %s, %t : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{arguments do not match its inputs}}
  tirx.map cta %s(%h16) : !tirx.region<8x8>, !tirx.region<8x8> {
  ^bb0(%e: f32):
    tirx.yield %e : f32
  }
}

// -----

KERNEL
  // expected-error @+1 {{must yield an element of its destination}}
  tirx.map cta %s() : !tirx.region<8x8> {
    tirx.yield %i : i32
  }
}

// -----

KERNEL
  // expected-error @+1 {{`G` has no dimension 2}}
  tirx.reduce cta %s, %g over [2] : !tirx.region<8x8>, !tirx.region<8x8> {
  ^bb0(%a: f32, %b: f32):
    tirx.yield %a : f32
  }
}

// -----

KERNEL
  // expected-error @+1 {{the reduction has shape (8, 1), but the region of `S` has (8, 8)}}
  tirx.reduce cta %s, %g over [1] : !tirx.region<8x8>, !tirx.region<8x8> {
  ^bb0(%a: f32, %b: f32):
    tirx.yield %a : f32
  }
}

// -----

KERNEL
  // expected-error @+1 {{does not take two elements}}
  tirx.reduce cta %s, %g over [] : !tirx.region<8x8>, !tirx.region<8x8> {
    tirx.yield %x : f32
  }
}

// -----

KERNEL
  // expected-error @+1 {{has an unknown kind}}
  tirx.indexed cta "xor" %s, %S[]() {map = affine_map<(i, j) -> (i, j)>} : !tirx.region<8x8>, !tirx.buffer<8x8xf32, shared> {
  ^bb0(%a: i32, %b: i32):
    tirx.yield
  }
}

// -----

KERNEL
  // expected-error @+1 {{arguments do not match its inputs}}
  tirx.indexed cta "load" %s, %S[]() {map = affine_map<(i, j) -> (i, j)>} : !tirx.region<8x8>, !tirx.buffer<8x8xf32, shared> {
  ^bb0(%a: i32):
    tirx.yield
  }
}

// -----

KERNEL
  // expected-error @+1 {{has a map that does not match}}
  tirx.indexed cta "load" %s, %S[]() {map = affine_map<(i, j) -> (i)>} : !tirx.region<8x8>, !tirx.buffer<8x8xf32, shared> {
  ^bb0(%a: i32, %b: i32):
    tirx.yield
  }
}

// -----

KERNEL
  // expected-error @+1 {{unknown cache hint `keep`}}
  tirx.tma_load %s, %g, %arena {cache_hint = "keep"} : !tirx.region<8x8>, !tirx.region<8x8>, !llvm.ptr<3>
}

// -----

KERNEL
  // expected-error @+1 {{`S` is in shared memory, but the tensor of TMA must be in global memory}}
  tirx.tma_load %g, %s, %arena : !tirx.region<8x8>, !tirx.region<8x8>, !llvm.ptr<3>
}

// -----

KERNEL
  // expected-error @+1 {{`G` is in global memory, but the tile of TMA must be in shared memory}}
  tirx.tma_store %g, %g : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{TMA has no `min` reduction on float32}}
  tirx.tma_store %g, %s {reduction = "min"} : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{one side of this copy must be in tmem memory}}
  tirx.tmem_copy %s, %g : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{the other side of a TMEM copy must be in local memory}}
  tirx.tmem_copy %t, %s : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{the source must be in shared memory}}
  tirx.scale_copy %t, %g : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{only 8-bit scale factors}}
  tirx.scale_copy %t, %s : !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{the accumulator must be in local memory}}
  tirx.wgmma %t, %s, %s, %true : !tirx.region<8x8>, !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{operand A must be in shared or tmem memory}}
  tirx.tcgen05_mma %t, %g, %s, %true : !tirx.region<8x8>, !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{needs (M, N), (M, K) and (N, K)}}
  tirx.tcgen05_mma %t, %s, %left, %true : !tirx.region<8x8>, !tirx.region<8x8>, !tirx.region<8x4>
}

// -----

KERNEL
  // expected-error @+1 {{needs (M, N), (K, M) and (N/2, K)}}
  tirx.tcgen05_mma %t, %s, %s, %true {trans_a, cta_group = 2 : i32} : !tirx.region<8x8>, !tirx.region<8x8>, !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{for both operands or for neither}}
  tirx.tcgen05_mma %t, %s, %s, %true : !tirx.region<8x8>, !tirx.region<8x8>, !tirx.region<8x8> scales %t : !tirx.region<8x8>
}

// -----

KERNEL
  // expected-error @+1 {{scale factors must be in tmem memory}}
  tirx.tcgen05_mma %t, %s, %s, %true : !tirx.region<8x8>, !tirx.region<8x8>, !tirx.region<8x8> scales %t, %s : !tirx.region<8x8>, !tirx.region<8x8>
}

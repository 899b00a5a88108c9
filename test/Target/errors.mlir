// RUN: sed 's/^KERNEL/tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 128, 1, 1>, cluster = array<i64: 2, 1, 1>}/' %s \
// RUN:   | tirx-opt --tirx-lower-target --split-input-file --verify-diagnostics

KERNEL {
  %t = tirx.id thread
  // expected-error @+1 {{the grid must be known at launch}}
  tirx.grid %t, %t, %t
}

// -----

KERNEL {
  %elected = tirx.elect
  // expected-error @+1 {{the condition of a requirement must be known at launch}}
  tirx.require %elected, "elected"
}

// -----

KERNEL {
  %false = arith.constant false
  // expected-error @+1 {{the last variant's guard}}
  tirx.require %false, "the last variant's guard" {guard}
}

// -----

KERNEL {
  // expected-error @+1 {{a parameter cannot have dtype `float32x4`}}
  %x = tirx.scalar_param "x" {position = 0 : i32, dtype = "float32x4"} : vector<4xf32>
}

// -----

// expected-error @+1 {{`n` is declared twice}}
KERNEL {
  %n = tirx.scalar_param "n" {position = 0 : i32, dtype = "int32"} : i32
  %m = tirx.symbol "n" : i32
}

// -----

KERNEL {
  %c1 = arith.constant 1 : i32
  %shared = tirx.arena : !llvm.ptr<3>
  %peer = tirx.map_shared_rank %shared, %c1 : !llvm.ptr<3> -> !llvm.ptr<7>
  %generic = llvm.addrspacecast %peer : !llvm.ptr<7> to !llvm.ptr
  // expected-error @+1 {{an mbarrier that is waited on must be in the CTA's own shared memory, not in cluster memory}}
  tirx.mbarrier_wait %generic, %c1 : !llvm.ptr
}

// -----

KERNEL {
  %local = tirx.alloc local 8 align 8 : !llvm.ptr
  // expected-error @+1 {{an mbarrier must be in the CTA's own shared memory, not in local memory}}
  tirx.mbarrier_arrive %local : !llvm.ptr
}

// -----

KERNEL {
  %x = tirx.scalar_param "x" {position = 0 : i32, dtype = "float64"} : f64
  // expected-error @+1 {{`exp` is not supported for float64}}
  %y = math.exp %x : f64
}

// -----

KERNEL {
  %x = tirx.scalar_param "x" {position = 0 : i32, dtype = "float32"} : f32
  // expected-error @+1 {{sm_90a cannot convert to `float4_e2m1fn`}}
  %y = arith.truncf %x : f32 to f4E2M1FN
}

// -----

KERNEL {
  // expected-error @+1 {{this local buffer takes 1048576 bytes, but a thread can have 524288}}
  %local = tirx.alloc local 1048576 align 8 : !llvm.ptr
}

// -----

KERNEL {
  %t = tirx.id thread
  // expected-error @+1 {{operand `$0` of `nanosleep.u32 $0;` must be a compile-time constant}}
  tirx.inline_ptx "nanosleep.u32 $0;"(%t) {immediates = array<i32: 0>} : (i32) -> ()
}

// -----

KERNEL {
  %t = tirx.id thread
  // expected-error @+1 {{input 0 of inline PTX shares its register with a result of another type}}
  %r = tirx.inline_ptx ""(%t) {tied = 1 : i32} : (i32) -> i64
}

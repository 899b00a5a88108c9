// A fatal error abandons LLVM's stack frames, and with them what they hold.
// RUN: env LSAN_OPTIONS=detect_leaks=0 not tirxc %s --arch sm_90a --emit ptx 2>&1 | FileCheck %s

// What slips past the compiler's own checks is still an error, not an abort.
// CHECK: llvm-failure.mlir:[[@LINE+1]]:1: error: LLVM cannot compile `k` for sm_90a: Cannot select
tirx.kernel "k" attributes {arch = "sm_90a", block = array<i64: 32, 1, 1>, cluster = array<i64: 1, 1, 1>} {
  llvm.call_intrinsic "llvm.nvvm.tcgen05.wait.ld"() : () -> ()
}

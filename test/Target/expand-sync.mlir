// RUN: tirx-opt %s --tirx-expand-sync | FileCheck %s
// RUN: tirxc %s -o %t.cubin 2>&1 | count 0

// CHECK: tirx.kernel {{.*}}min_blocks = 1
tirx.kernel "k" attributes {arch = "sm_100a", block = array<i64: 384, 1, 1>, cluster = array<i64: 2, 1, 1>} {
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c128 = arith.constant 128 : i32
  %n = tirx.scalar_param "n" {position = 0 : i32, dtype = "int32"} : i32
  %own = tirx.arena : !llvm.ptr<3>
  // CHECK: "setmaxnreg.dec.sync.aligned.u32 $0;"({{.*}}) {immediates = array<i32: 0>}
  tirx.set_max_registers %c128

  // CHECK: "bar.sync 0;"
  // CHECK: "barrier.cluster.arrive.aligned;"
  // CHECK: "barrier.cluster.wait.aligned;"
  // CHECK: "bar.arrive $0, $1;"({{.*}}) {immediates = array<i32: 1>}
  tirx.sync cta
  tirx.sync cluster
  tirx.named_barrier %n, %c128 {arrive_only}

  // CHECK: "mbarrier.init.shared::cta.b64 [$0], $1;"
  // CHECK: "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;"
  // CHECK: "mbarrier.expect_tx.shared::cta.b64 [$0], $1;"
  // CHECK: "mbarrier.arrive.shared::cta.b64 _, [$0], $1;"
  // CHECK: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64
  tirx.mbarrier_init %own, %c1 : !llvm.ptr<3>
  tirx.mbarrier_arrive %own bytes %c128 : !llvm.ptr<3>
  tirx.mbarrier_arrive %own count %c3 bytes %c128 : !llvm.ptr<3>
  tirx.mbarrier_wait %own, %n {cluster_scope} : !llvm.ptr<3>

  // An arrival in another CTA takes the cluster form, through a generic pointer too.
  // CHECK: %[[PEER:.*]] = tirx.inline_ptx "mapa.shared::cluster.u32 $0, $1, $2;"
  // CHECK: "mbarrier.arrive.shared::cluster.b64 _, [$0];"(%[[PEER]])
  // CHECK: "mbarrier.arrive.expect_tx.shared::cluster.b64 _, [$0], $1;"(%[[PEER]],
  %peer = tirx.map_shared_rank %own, %c1 : !llvm.ptr<3> -> !llvm.ptr<7>
  %generic = llvm.addrspacecast %peer : !llvm.ptr<7> to !llvm.ptr
  tirx.mbarrier_arrive %peer : !llvm.ptr<7>
  tirx.mbarrier_arrive %generic bytes %n : !llvm.ptr

  // CHECK: "tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [$0], $1;"
  // CHECK: %[[ELECTED:.*]] = tirx.inline_ptx "elect.sync
  // CHECK: scf.if %[[ELECTED]]
  // CHECK: "tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [$0], $1;"{{.*}}, i16)
  %warp = tirx.id warp
  %is_second = arith.cmpi eq, %warp, %c1 : i32
  scf.if %is_second {
    tirx.tmem_alloc %own, %c128 {cta_group = 2 : i32} : !llvm.ptr<3>
    %elected = tirx.elect
    scf.if %elected {
      tirx.tcgen05_commit %own multicast %c3 {cta_group = 2 : i32} : !llvm.ptr<3>
    }
  }
}

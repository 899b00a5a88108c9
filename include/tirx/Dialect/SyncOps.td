//===- SyncOps.td - Barriers, fences and waits ----------------------------===//
//
// No op here has an implicit guard: every thread that reaches it executes it.
//
//===----------------------------------------------------------------------===//

def Tirx_SyncOp : Tirx_Op<"sync"> {
  let summary = "A barrier for the whole warp, CTA or cluster";
  let description = [{
    Every thread of the scope must reach it. A CTA uses barrier 0. A warpgroup
    has no such op, and takes a `tirx.named_barrier`.

    ```mlir
    tirx.sync cta
    ```
  }];
  let arguments = (ins Tirx_Scope:$scope);
  let assemblyFormat = "$scope attr-dict";
  let hasVerifier = 1;
}

def Tirx_NamedBarrierOp : Tirx_Op<"named_barrier"> {
  let summary = "Arrives at barrier `id` of the CTA, and waits unless told not to";
  let description = [{
    The barrier opens once `threads` threads have arrived. With `arrive_only`
    the thread goes on at once.

    ```mlir
    tirx.named_barrier %c1, %c128
    tirx.named_barrier %c1, %c128 {arrive_only}
    ```
  }];
  let arguments = (ins I32:$id, I32:$threads, UnitAttr:$arrive_only);
  let assemblyFormat = "$id `,` $threads attr-dict";
}

def Tirx_ElectOp : Tirx_Op<"elect"> {
  let summary = "True in one lane of the warp, always the same";
  let description = [{
    All 32 lanes must reach it. It guards what one thread issues, such as a TMA
    load or an MMA.

    ```mlir
    %elected = tirx.elect
    scf.if %elected {
      tirx.mbarrier_arrive %barrier : !llvm.ptr<3>
    }
    ```
  }];
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def Tirx_FenceOp : Tirx_Op<"fence"> {
  let summary = "A proxy fence, or the release of barrier initialization";
  let description = [{
    The `proxy_async` kinds order the thread's own accesses with those of TMA
    and the tensor cores, in all memory or in one space. `mbarrier_init`
    releases the barriers that the thread has initialized to the cluster.

    ```mlir
    tirx.fence proxy_async_shared
    tirx.sync cta
    ```
  }];
  let arguments = (ins Tirx_FenceKind:$kind);
  let assemblyFormat = "$kind attr-dict";
}

def Tirx_MbarrierInitOp : Tirx_Op<"mbarrier_init"> {
  let summary = "Sets the number of arrivals that complete a phase";
  let description = [{
    The barrier is 8 bytes of the CTA's own shared memory. Other threads may use
    it only after a barrier that follows this op.

    ```mlir
    scf.if %one_thread {
      tirx.mbarrier_init %barrier, %c128 : !llvm.ptr<3>
    }
    ```
  }];
  let arguments = (ins Tirx_Pointer:$barrier, I32:$count);
  let assemblyFormat = "$barrier `,` $count attr-dict `:` type($barrier)";
}

def Tirx_MbarrierArriveOp : Tirx_Op<"mbarrier_arrive",
                                    [AttrSizedOperandSegments]> {
  let summary = "Arrives at an mbarrier";
  let description = [{
    `count` arrivals are made, or one. `bytes` more bytes are expected in the
    current phase. A pointer that is not a shared one may be into another CTA.
    `cluster_scope` releases earlier writes to the cluster, not only the CTA.

    ```mlir
    %size = arith.constant 16384 : i32
    tirx.mbarrier_arrive %barrier bytes %size : !llvm.ptr<3>
    ```
  }];
  let arguments = (ins Tirx_Pointer:$barrier, Optional<I32>:$count,
                       Optional<I32>:$bytes, UnitAttr:$cluster_scope);
  let assemblyFormat = [{
    $barrier (`count` $count^)? (`bytes` $bytes^)? attr-dict `:` type($barrier)
  }];
}

def Tirx_MbarrierWaitOp : Tirx_Op<"mbarrier_wait"> {
  let summary = "Blocks until the current phase's parity is not `parity`";
  let description = [{
    So it waits for the phase of that parity to end, and a new barrier passes a
    wait for parity 1. The barrier is the CTA's own. `cluster_scope` acquires
    what other CTAs wrote before they arrived.

    ```mlir
    tirx.mbarrier_wait %barrier, %c0 : !llvm.ptr<3>
    ```
  }];
  let arguments = (ins Tirx_Pointer:$barrier, I32:$parity,
                       UnitAttr:$cluster_scope);
  let assemblyFormat = "$barrier `,` $parity attr-dict `:` type($barrier)";
}

def Tirx_BulkCommitOp : Tirx_Op<"bulk_commit"> {
  let summary = "Closes the thread's group of TMA stores";
  let description = [{
    The stores that the thread has started since its last commit form a group,
    which `tirx.bulk_wait` counts.

    ```mlir
    scf.if %one_thread {
      tirx.tma_store %global, %shared : !tile, !tile
      tirx.bulk_commit
    }
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tirx_BulkWaitOp : Tirx_Op<"bulk_wait"> {
  let summary = "Waits until at most `pending` groups of TMA stores are open";
  let description = [{
    `pending` must fold to a constant. With `read`, a group counts as done once
    its shared source may be reused.

    ```mlir
    tirx.bulk_commit
    tirx.bulk_wait %c0 {read}
    ```
  }];
  let arguments = (ins I32:$pending, UnitAttr:$read);
  let assemblyFormat = "$pending attr-dict";
}

def Tirx_SetMaxRegistersOp : Tirx_Op<"set_max_registers"> {
  let summary = "Changes the warpgroup's register budget to a constant";
  let description = [{
    All of the warpgroup's threads execute it. Without `increase` it gives
    registers up. With it, the warpgroup waits until others have given up
    enough.

    ```mlir
    %many = arith.constant 232 : i32
    tirx.set_max_registers %many {increase}
    ```
  }];
  let arguments = (ins I32:$count, UnitAttr:$increase);
  let assemblyFormat = "$count attr-dict";
}

def Tirx_WgmmaFenceOp : Tirx_Op<"wgmma_fence", [NeedsWgmma]> {
  let summary = "Orders register accesses before the next wgmma";
  let description = [{
    A warpgroup needs one before its first `tirx.wgmma`, and after it has
    touched the registers of an accumulator or of operand A.

    ```mlir
    tirx.wgmma_fence
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tirx_WgmmaCommitOp : Tirx_Op<"wgmma_commit", [NeedsWgmma]> {
  let summary = "Closes the warpgroup's group of wgmma operations";
  let description = [{
    The products that have started since the last commit form a group, which
    `tirx.wgmma_wait` counts.

    ```mlir
    tirx.wgmma_commit
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tirx_WgmmaWaitOp : Tirx_Op<"wgmma_wait", [NeedsWgmma]> {
  let summary = "Waits until at most `pending`, a constant, wgmma groups run";
  let description = [{
    Groups end in order. The registers and the shared operands of those that
    have ended may be used again.

    ```mlir
    tirx.wgmma_commit
    tirx.wgmma_wait %c1  // all but the newest
    ```
  }];
  let arguments = (ins I32:$pending);
  let assemblyFormat = "$pending attr-dict";
}

def Tirx_TmemAllocOp : Tirx_Op<"tmem_alloc", [NeedsTcgen05]> {
  let summary = "A warp allocates TMEM, and stores the address in `slot`";
  let description = [{
    `columns` is 32, 64, 128, 256 or 512, and `slot` is in shared memory. With
    `cta_group = 2`, a warp in each CTA of the pair executes it.

    ```mlir
    %slot = tirx.alloc shared 4 align 4 : !llvm.ptr<3>
    scf.if %one_warp {
      tirx.tmem_alloc %slot, %c128 : !llvm.ptr<3>
    }
    ```
  }];
  let arguments = (ins Tirx_Pointer:$slot, I32:$columns,
                       Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat = "$slot `,` $columns attr-dict `:` type($slot)";
}

def Tirx_TmemDeallocOp : Tirx_Op<"tmem_dealloc", [NeedsTcgen05]> {
  let summary = "A warp frees TMEM";
  let description = [{
    `address` and `columns` are those of an allocation. A CTA must free all of
    its allocations before it exits.

    ```mlir
    scf.if %one_warp {
      tirx.tmem_dealloc %c0, %c128
    }
    ```
  }];
  let arguments = (ins I32:$address, I32:$columns,
                       Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat = "$address `,` $columns attr-dict";
}

def Tirx_TmemRelinquishOp : Tirx_Op<"tmem_relinquish", [NeedsTcgen05]> {
  let summary = "A warp gives up the CTA's right to allocate TMEM";
  let description = [{
    The CTA keeps what it has, and other CTAs on the SM may then allocate.

    ```mlir
    scf.if %one_warp {
      tirx.tmem_relinquish {cta_group = 2 : i32}
    }
    ```
  }];
  let arguments = (ins Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat = "attr-dict";
}

def Tirx_TmemWaitOp : Tirx_Op<"tmem_wait", [NeedsTcgen05]> {
  let summary = "Waits for the thread's TMEM loads, or for its `stores`";
  let description = [{
    `tirx.tmem_copy` is asynchronous. Its registers hold the values, or its
    stores have been made, only after this op.

    ```mlir
    tirx.tmem_copy %registers, %tmem : !sums, !sums
    tirx.tmem_wait
    ```
  }];
  let arguments = (ins UnitAttr:$stores);
  let assemblyFormat = "attr-dict";
}

def Tirx_Tcgen05FenceOp : Tirx_Op<"tcgen05_fence", [NeedsTcgen05]> {
  let summary = "Orders tcgen05 work after a thread synchronization, or `before`";
  let description = [{
    A thread that hands TMEM to another puts one with `before` ahead of the
    barrier, and the other thread puts one without it behind.

    ```mlir
    tirx.tcgen05_fence {before}
    tirx.sync cta
    tirx.tcgen05_fence
    ```
  }];
  let arguments = (ins UnitAttr:$before);
  let assemblyFormat = "attr-dict";
}

def Tirx_Tcgen05CommitOp : Tirx_Op<"tcgen05_commit", [NeedsTcgen05]> {
  let summary = "Arrives at an mbarrier once the thread's earlier MMAs finish";
  let description = [{
    With `cta_mask`, the barrier of each CTA named in it gets the arrival.

    ```mlir
    %both = arith.constant 3 : i32
    scf.if %one_thread {
      tirx.tcgen05_commit %barrier multicast %both {cta_group = 2 : i32}
          : !llvm.ptr<3>
    }
    ```
  }];
  let arguments = (ins Tirx_Pointer:$barrier, Optional<I32>:$cta_mask,
                       Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat =
      "$barrier (`multicast` $cta_mask^)? attr-dict `:` type($barrier)";
}

//===- SyncOps.td - Barriers, fences and waits ----------------------------===//
//
// No op here has an implicit guard: every thread that reaches it executes it.
//
//===----------------------------------------------------------------------===//

def Tirx_SyncOp : Tirx_Op<"sync"> {
  let summary = "A barrier for the whole warp, CTA or cluster";
  let arguments = (ins Tirx_Scope:$scope);
  let assemblyFormat = "$scope attr-dict";
  let hasVerifier = 1;
}

def Tirx_NamedBarrierOp : Tirx_Op<"named_barrier"> {
  let summary = "Arrives at barrier `id` of the CTA, and waits unless told not to";
  let arguments = (ins I32:$id, I32:$threads, UnitAttr:$arrive_only);
  let assemblyFormat = "$id `,` $threads attr-dict";
}

def Tirx_ElectOp : Tirx_Op<"elect"> {
  let summary = "True in one lane of the warp, always the same";
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def Tirx_FenceOp : Tirx_Op<"fence"> {
  let summary = "A proxy fence, or the release of barrier initialization";
  let arguments = (ins Tirx_FenceKind:$kind);
  let assemblyFormat = "$kind attr-dict";
}

def Tirx_MbarrierInitOp : Tirx_Op<"mbarrier_init"> {
  let summary = "Sets the number of arrivals that complete a phase";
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
  }];
  let arguments = (ins Tirx_Pointer:$barrier, Optional<I32>:$count,
                       Optional<I32>:$bytes, UnitAttr:$cluster_scope);
  let assemblyFormat = [{
    $barrier (`count` $count^)? (`bytes` $bytes^)? attr-dict `:` type($barrier)
  }];
}

def Tirx_MbarrierWaitOp : Tirx_Op<"mbarrier_wait"> {
  let summary = "Blocks until the current phase's parity is not `parity`";
  let arguments = (ins Tirx_Pointer:$barrier, I32:$parity,
                       UnitAttr:$cluster_scope);
  let assemblyFormat = "$barrier `,` $parity attr-dict `:` type($barrier)";
}

def Tirx_BulkCommitOp : Tirx_Op<"bulk_commit"> {
  let summary = "Closes the thread's group of TMA stores";
  let assemblyFormat = "attr-dict";
}

def Tirx_BulkWaitOp : Tirx_Op<"bulk_wait"> {
  let summary = "Waits until at most `pending` groups of TMA stores are open";
  let description = [{
    `pending` must fold to a constant. With `read`, a group counts as done once
    its shared source may be reused.
  }];
  let arguments = (ins I32:$pending, UnitAttr:$read);
  let assemblyFormat = "$pending attr-dict";
}

def Tirx_SetMaxRegistersOp : Tirx_Op<"set_max_registers"> {
  let summary = "Changes the warpgroup's register budget to a constant";
  let arguments = (ins I32:$count, UnitAttr:$increase);
  let assemblyFormat = "$count attr-dict";
}

def Tirx_WgmmaFenceOp : Tirx_Op<"wgmma_fence", [NeedsWgmma]> {
  let summary = "Orders register accesses before the next wgmma";
  let assemblyFormat = "attr-dict";
}

def Tirx_WgmmaCommitOp : Tirx_Op<"wgmma_commit", [NeedsWgmma]> {
  let summary = "Closes the warpgroup's group of wgmma operations";
  let assemblyFormat = "attr-dict";
}

def Tirx_WgmmaWaitOp : Tirx_Op<"wgmma_wait", [NeedsWgmma]> {
  let summary = "Waits until at most `pending`, a constant, wgmma groups run";
  let arguments = (ins I32:$pending);
  let assemblyFormat = "$pending attr-dict";
}

def Tirx_TmemAllocOp : Tirx_Op<"tmem_alloc", [NeedsTcgen05]> {
  let summary = "A warp allocates TMEM, and stores the address in `slot`";
  let arguments = (ins Tirx_Pointer:$slot, I32:$columns,
                       Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat = "$slot `,` $columns attr-dict `:` type($slot)";
}

def Tirx_TmemDeallocOp : Tirx_Op<"tmem_dealloc", [NeedsTcgen05]> {
  let summary = "A warp frees TMEM";
  let arguments = (ins I32:$address, I32:$columns,
                       Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat = "$address `,` $columns attr-dict";
}

def Tirx_TmemRelinquishOp : Tirx_Op<"tmem_relinquish", [NeedsTcgen05]> {
  let summary = "A warp gives up the CTA's right to allocate TMEM";
  let arguments = (ins Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat = "attr-dict";
}

def Tirx_TmemWaitOp : Tirx_Op<"tmem_wait", [NeedsTcgen05]> {
  let summary = "Waits for the thread's TMEM loads, or for its `stores`";
  let arguments = (ins UnitAttr:$stores);
  let assemblyFormat = "attr-dict";
}

def Tirx_Tcgen05FenceOp : Tirx_Op<"tcgen05_fence", [NeedsTcgen05]> {
  let summary = "Orders tcgen05 work after a thread synchronization, or `before`";
  let arguments = (ins UnitAttr:$before);
  let assemblyFormat = "attr-dict";
}

def Tirx_Tcgen05CommitOp : Tirx_Op<"tcgen05_commit", [NeedsTcgen05]> {
  let summary = "Arrives at an mbarrier once the thread's earlier MMAs finish";
  let description = [{
    With `cta_mask`, the barrier of each CTA named in it gets the arrival.
  }];
  let arguments = (ins Tirx_Pointer:$barrier, Optional<I32>:$cta_mask,
                       Tirx_CtaGroupAttr:$cta_group);
  let assemblyFormat =
      "$barrier (`multicast` $cta_mask^)? attr-dict `:` type($barrier)";
}

"""The mutants that `tirxc check` accepts, and why each is harmless."""

_NO_CLUSTER = "The fence serves other CTAs of a cluster; within one, the block barrier suffices."
_RECONVERGES = "The next instruction is a `.sync` one, which itself waits for the whole warp."
_ONE_GROUP = "There is only one warpgroup of writers, so it shares the barrier with no other."
_ONLY_WGMMA_READ = (
    "The arrival says that wgmma has finished reading. No thread has written anything for the "
    "producer to acquire, at any scope."
)

_BLACKWELL = {
    "sync_with_tensor_cores: tcgen05.fence.before_thread_sync: removed": (
        "Each load is already followed by this fence in `read_accumulator`, and each MMA by a "
        "commit, which implies it."
    ),
    "allocate: fence.proxy_async: removed": (
        "Only mbarriers have been written. CUTLASS's kernels publish them to TMA without it."
    ),
    "allocate: warp_sync: removed": _RECONVERGES,
    "free: warp_sync: removed": _RECONVERGES,
}

SURVIVORS = {
    "step 7": {
        **_BLACKWELL,
        "allocate: fence.mbarrier_init: removed": _NO_CLUSTER,
        "write: warpgroup_sync: one barrier for all groups": _ONE_GROUP,
        "write: warpgroup_sync: one barrier for all groups #2": _ONE_GROUP,
    },
    "step 9": {
        **_BLACKWELL,
        "allocate: fence.mbarrier_init: removed": (
            "The cluster barrier that follows releases, which covers the initialization too."
        ),
        "wait_in_cluster: mbarrier.try_wait_acquire_cluster: scope cta": (
            "The other CTA hands over only what TMA and the tensor cores touched. Their completion "
            "and the tcgen05 fences order that; CUTLASS's pairs wait with this scope too."
        ),
        "signal_leader: warp_sync: removed": _RECONVERGES,
        "signal_leader: fence.release_shared_to_cluster: removed": (
            "The arrival hands back tensor memory alone, which `tcgen05.fence::before_thread_sync` "
            "has released."
        ),
    },
    "Hopper": {
        "kernel: fence.mbarrier_init: removed": _NO_CLUSTER,
        "load_operand: Tx.copy_async: cta_mask first only": "The only CTA is the first.",
    },
    "Hopper in clusters": {
        "kernel: cta_sync: removed": "The cluster barrier that follows takes in the whole CTA.",
        "produce: ring.empty.wait: scope cta": _ONLY_WGMMA_READ,
        "produce: ring.empty.wait: scope cta #2": _ONLY_WGMMA_READ,
        "release: mbarrier.arrive: scope cta": _ONLY_WGMMA_READ,
        "release: mbarrier.arrive: remote flipped": (
            "Lanes 0 and 1 trade places, and each CTA still gets one arrival from each warp."
        ),
    },
}

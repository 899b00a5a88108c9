"""Cases for sm_100a, which begin by allocating tensor memory and end by freeing it."""

from dataclasses import replace

import numpy as np

from case import Case, braces, registers
from tma_cases import swizzled

#: The register with the allocation's address, and a predicate that is true in each first warp.
TMEM, FIRST_WARP = "%r150", "%p7"
#: True in the one thread that issues for the CTA group.
LEADER = "%p6"
#: Offsets in shared memory: the mbarrier of `commit`, and where `tcgen05.alloc` writes.
DONE, SLOT = 0, 64


class BlackwellCase(Case):
    def kernel(self):
        kernel = super().kernel()
        return replace(kernel, arch="sm_100a", ptx=kernel.ptx.replace("sm_90a", "sm_100a"))


class TmemCase(BlackwellCase):
    def __init__(self, name, group=1, columns=512):
        super().__init__(name, ctas=group, cluster=group)
        self.group, self.columns, self._commits = f"cta_group::{group}", columns, 0
        self.init_barrier(DONE, 1)
        self.emit(f"""
            setp.lt.u32 {FIRST_WARP}, %thread, 32;
            setp.eq.u32 {LEADER}, %id, 0;
            @{FIRST_WARP} tcgen05.alloc.{self.group}.sync.aligned.shared::cta.b32
                [%smem+{SLOT}], {columns};""")
        self.hand_over()
        self.emit(f"ld.shared.b32 {TMEM}, [%smem+{SLOT}];")

    def hand_over(self):
        """Orders every thread's finished tcgen05 work before what any thread does next."""
        self.emit("tcgen05.fence::before_thread_sync;")
        self.meet()
        self.emit("tcgen05.fence::after_thread_sync;")

    def free(self):
        self.hand_over()
        self.emit(
            f"@{FIRST_WARP} tcgen05.dealloc.{self.group}.sync.aligned.b32 {TMEM}, {self.columns};"
        )
        return self

    def commit(self):
        """Makes all threads wait for what the leader has issued."""
        self.emit(f"""
            @{LEADER} tcgen05.commit.{self.group}.mbarrier::arrive::one.shared::cluster\
.multicast::cluster.b64 [%smem+{DONE}], {2**self.ctas - 1};""")
        self.wait(DONE, self._commits % 2)
        self._commits += 1
        self.hand_over()

    def fill_tmem(self, column, cells):
        """`cells` has a row for each lane of each CTA, and a power of 2 of columns."""
        names = registers(0, cells.shape[1])
        self.load(names, cells)
        self.emit(f"""
            tcgen05.st.sync.aligned.32x32b.x{len(names)}.b32 [{TMEM}+{column}], {braces(names)};
            tcgen05.wait::st.sync.aligned;""")
        self.hand_over()

    def expect_tmem(self, label, column, cells, **options):
        names = registers(0, cells.shape[1])
        self.emit(f"""
            tcgen05.ld.sync.aligned.32x32b.x{len(names)}.b32 {braces(names)}, [{TMEM}+{column}];
            tcgen05.wait::ld.sync.aligned;""")
        self.expect(label, names, cells, **options)
        self.hand_over()

    def describe(self, name, offset, swizzle=32, stride=None, leading=0):
        """Puts a matrix descriptor in a register."""
        mode = {16: 0, 128: 2, 64: 4, 32: 6}[swizzle]
        fields = leading >> 4 << 16 | (stride or 8 * swizzle) >> 4 << 32 | 1 << 46 | mode << 61
        self.emit(f"""
            add.u32 %word0, %smem, {offset};
            bfe.u32 %word0, %word0, 4, 14;
            cvt.u64.u32 {name}, %word0;
            or.b64 {name}, {name}, {fields:#x};""")

    def fill_matrix(self, name, offset, lines):
        """Gives each CTA an equal share of lines of 32 bytes, and describes them."""
        share = np.ascontiguousarray(lines).view(np.uint8).reshape(self.ctas, -1)
        self.fill_shared(offset, share.take(swizzled(np.arange(share.shape[1]), 32), axis=1))
        self.describe(name, offset)
        self.meet()


def instruction_descriptor(m, n, a=0, b=0, d=1, more=0):
    return d << 4 | a << 7 | b << 10 | n >> 3 << 17 | m >> 4 << 24 | more

"""What `tirxc check` may say about other compilers' kernels, and why each is true.

The CuTe kernels and our samples as apache-tvm compiles them must be clean.
"""

import re
from dataclasses import dataclass


@dataclass
class Known:
    #: Patterns for the start of the test's name, and for the message followed by its notes.
    programs: str
    text: str
    reason: str

    def explains(self, program, finding):
        text = " ".join(part["message"] for part in [finding, *finding["notes"]])
        return re.match(self.programs, program) and re.search(self.text, text)


KNOWN_FINDINGS = [
    Known(
        "triton100|cutlass",
        r"without `tcgen05\.fence::(before|after)_thread_sync`",
        "Neither compiler emits these fences; they rely on the barrier and on `tcgen05.wait`.",
    ),
    Known(
        "triton",
        r"no `fence\.proxy\.async`.*`cp\.async` in",
        "Triton hands tiles from `cp.async` to the tensor cores with a wait and a barrier alone.",
    ),
    Known(
        "triton100",
        r"^`cp\.async\.bulk\.tensor`.*no `fence\.proxy\.async`.*`tcgen05\.alloc` in",
        "Triton receives its tensor memory's address in bytes that then hold the first tile. Every "
        "thread has read the address before TMA starts, but no proxy fence lies between.",
    ),
    Known(
        "triton100-specialized_attention",
        r"^`tcgen05\.commit`.*not initialized",
        "Nothing waits for the commit that frees the last tile of V, and Triton invalidates the "
        "ring's barriers before it waits for the last product. The arrival can come after that.",
    ),
    Known(
        "cutlass",
        r"uses a result of `tcgen05\.ld` before `tcgen05\.wait::ld`",
        "The epilogue waits only after a tile's last load, and leaves the others to the assembler.",
    ),
    Known(
        "cutlass",
        r"^`cp\.async\.bulk\.tensor`.*after its CTA has exited",
        "The epilogue's `store_tail` waits for its stores only when it also loads a matrix C.",
    ),
    Known(
        "cutlass",
        r"the arrival and the wait need `\.cluster` scope",
        "CUTLASS's barriers have the default scope, also between the CTAs of a cluster.",
    ),
    Known(
        "cutlass",
        r"only a relaxed barrier has published it",
        "The barrier that guards a pair's `tcgen05.dealloc` is initialized after the pipelines' "
        "`fence.mbarrier_init`, and the cluster then meets with a relaxed arrival.",
    ),
]

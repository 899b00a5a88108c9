"""triton_build.py CAPABILITY CUBIN builds a TMA GEMM with Triton, and needs no GPU."""

import os
import runpy
import sys
import tempfile
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget

KERNELS = Path(__file__).parents[2] / "test" / "Foreign" / "kernels" / "triton_kernels.py"


def main(capability: str, cubin: str) -> None:
    function = runpy.run_path(str(KERNELS))["tma_gemm"]
    constants = {"BM": 128, "BN": 256, "BK": 64, "SPECIALIZE": False}
    signature = {
        "A": "tensordesc<bf16[128, 64]>",
        "B": "tensordesc<bf16[256, 64]>",
        "D": "tensordesc<bf16[128, 256]>",
        **dict.fromkeys("MNK", "i32"),
        **dict.fromkeys(constants, "constexpr"),
    }
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        compiled = triton.compile(
            triton.compiler.ASTSource(function, signature, constants),
            target=GPUTarget("cuda", int(capability), 32),
            options={"num_warps": 8},
        )
        Path(cubin).write_bytes(compiled.asm["cubin"])


if __name__ == "__main__":
    main(*sys.argv[1:])

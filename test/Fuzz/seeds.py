"""`seeds.py TARGET FOLDER` writes the inputs from which a fuzz target starts."""

import io
import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from support import ROOT, cuda_tool


def npy():
    dtypes = ["<f4", ">f8", "<f2", "|i1", ">u2", "<i8", "|b1", "|V2", "|V1"]
    for dtype, shape, version in itertools.product(dtypes, [(), (0,), (2, 3)], [1, 2, 3]):
        file = io.BytesIO()
        array = np.zeros(shape, dtype, order="CF"[version % 2])
        np.lib.format.write_array(file, array, (version, 0))
        yield file.getvalue()


def manifest():
    yield re.search(rb"```json\n(.*?)```", (ROOT / "docs/manifest.md").read_bytes(), re.S)[1]
    text = (ROOT / "test/Fuzz/Inputs/every_key.json").read_bytes()
    yield text
    text = b"".join(text.split())
    items = ", ".join(map(str, text))
    ptx = ".version 8.8\n.target sm_100a\n.address_size 64\n"
    ptx += f".visible .global .align 1 .b8 __tirx_manifest[{len(text)}] = {{{items}}};\n"
    yield ptx.encode()
    with tempfile.NamedTemporaryFile() as cubin:
        command = [cuda_tool("ptxas"), "-arch=sm_100a", "-o", cubin.name, "-"]
        subprocess.run(command, input=ptx, text=True, check=True)
        yield Path(cubin.name).read_bytes()


def syntax():
    for path in [*ROOT.glob("samples/**/*.tirx"), *ROOT.glob("test/**/*.tirx")]:
        yield from re.split(rb"(?m)^#--- .*\n", path.read_bytes())


def kernels():
    """The small test files that define a kernel; a file for Hopper has `sm_90a` in it."""
    return (text for text in syntax() if b"prim_func" in text and len(text) < 3000)


def ptx():
    """The instruction tests, and of a long one only its start."""
    sys.path.insert(0, str(ROOT / "test/Instructions"))
    from test_blackwell import PRODUCTS
    from test_instructions import BUILDERS

    for build in [*BUILDERS.values(), *(product.build for product in PRODUCTS.values())]:
        text = build().kernel().ptx
        cut = text.find("\nmad.wide.u32 %at", 6000)
        yield (text if cut < 0 else text[:cut] + "\n}").encode()


if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    seeds = {"Compile": kernels, "Manifest": manifest, "Npy": npy, "Ptx": ptx, "Syntax": syntax}[
        target
    ]
    for number, seed in enumerate(seeds()):
        (folder / f"seed{number}").write_bytes(seed)

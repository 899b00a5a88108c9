"""`seeds.py TARGET FOLDER` writes the inputs from which a fuzz target starts."""

import io
import itertools
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from generator import Generator
from support import ROOT, SAMPLES, cuda_tool, flags, tirxc
from test_blackwell import PRODUCTS
from test_instructions import BUILDERS

#: Starts each load of an operand and each store of a result in test/Instructions.
ADDRESS = "\nmad.wide.u32 %at"
ARCHS = ["sm_90a", "sm_100a"]
#: For the parameters of factories, by name.
SIZES = {
    **dict.fromkeys(["M", "N", "K", "q_len", "kv_len", "hidden", "columns", "n"], 256),
    **dict.fromkeys(["batch", "heads", "kv_heads", "groups", "rows", "stages", "band", "ctas"], 2),
    "dtype": "float16",
}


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
    """Every TIRx file, and of a test file with several parts each part."""
    for path in [*SAMPLES.rglob("*.tirx"), *ROOT.glob("test/**/*.tirx")]:
        for part in re.split(r"(?m)^#--- .*\n", path.read_text(errors="replace")):
            prelude, *cases = part.split("\n# -----\n")
            yield from [f"{prelude}\n{case}\n" for case in cases] or [prelude]


def with_options(source, defines=None, dynamic=(), **options):
    """Puts first the line that CompileFuzzer.cpp reads, and drops what is not code."""
    words = [f"{name}={value}" for name, value in {**options, **(defines or {})}.items() if value]
    words += [f"dynamic={name}" for name in dynamic]
    code = re.sub(
        r'(?s)(?<![^\n])( *)"""[A-Z`].*?"""', r'\1""', re.sub(r"(?m)(^|  +)# .*", "", source)
    )
    return f"# {' '.join(words)}\n{code}"


def sizes_for(parameters):
    """Values for the parameters of a factory, or None if one is not a known size."""
    names = [name.strip() for name in parameters.split(",") if name.strip() and "=" not in name]
    return {name: SIZES[name] for name in names} if set(names) <= set(SIZES) else None


def entries(source):
    """Each kernel of a file as the file without the other kernels, and the entry's sizes."""
    blocks = re.split(r"\n\n\n(?=\S)", source)
    kernels = [block for block in blocks if re.search(r"@T\.(prim_func|jit)", block)]
    for kernel in kernels:
        text = "\n".join(block for block in blocks if block is kernel or block not in kernels)
        factory = re.match(r"def \w+\((.*?)\):", kernel, re.S)
        if (sizes := sizes_for(factory[1]) if factory else {}) is not None:
            yield text, sizes


def kernels():
    """The samples, the tests' kernels and random tile programs."""
    for source in syntax():
        hopper = re.search("wgmma|sm_90a", source) and "tcgen05" not in source
        for text, sizes in entries(source):
            yield with_options(text, sizes, arch="sm_90a" if hopper else "sm_100a")
    for seed in range(40):
        program = Generator(seed)
        yield with_options(program.source(), arch=ARCHS[seed % 2], **program.options())


def short_kernels(case):
    """Of a table of instructions a few at a time, in one warp; of another case its start."""
    kernel = case.kernel()
    start, *parts = kernel.ptx.removesuffix("ret;\n}\n").split(ADDRESS)
    if re.search("bar|bra|call", kernel.ptx):
        ends = re.finditer(rf"{ADDRESS}|\n{{\n", kernel.ptx)
        cut = next((end.start() for end in ends if end.start() > 6000), None)
        yield replace(kernel, ptx=kernel.ptx[:cut] + "\n}" if cut else kernel.ptx)
        return
    for first in range(0, len(parts), 40):
        text = ADDRESS.join([start, *parts[first : first + 40]]) + "\n}"
        yield replace(kernel, ptx=text, grid=[1], block=[32], cluster=[1], shared_bytes=8192)


def ptx():
    """The instruction tests and some compiled samples, each after its manifest."""
    for build in [*BUILDERS.values(), *(product.build for product in PRODUCTS.values())]:
        for kernel in short_kernels(build()):
            yield f"{json.dumps(kernel.manifest())}\n{kernel.ptx}"
    samples = ["auto", "blackwell/04_tma", "blackwell/08_cta_pair", "blackwell/clc"]
    for sample, arch in [("auto", "sm_90a"), *((sample, "sm_100a") for sample in samples)]:
        options = flags({"M": 256, "N": 256, "K": 64}, arch=arch)
        text, description = (
            tirxc(SAMPLES / f"gemm/{sample}.tirx", *options, "--emit", form, "-o", "-").stdout
            for form in ("ptx", "manifest")
        )
        text = re.sub(r"(?s)\.visible[^;\n]*__tirx_manifest.*?;", "", text)
        yield f"{json.dumps(json.loads(description))}\n{text}"


SEEDS = {"Compile": kernels, "Manifest": manifest, "Npy": npy, "Ptx": ptx, "Syntax": syntax}

if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (folder / f"seed{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)

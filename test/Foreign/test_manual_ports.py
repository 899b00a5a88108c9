"""Each Triton kernel of docs/from-triton.md gives the same result as its port."""

import re

import numpy as np
import pytest

import support
from launching import Kernel, buffer, integer, pointer
from peers import compile_in_python

PAGE = (support.ROOT / "docs/from-triton.md").read_text()
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.S))
POINTERS = {"float16": "*fp16", "float32": "*fp32", "int32": "*i32"}


def numbers(shape, dtype, low=-3, high=4):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


def matmul():
    sizes = {"M": 80, "N": 48, "K": 112}
    shapes = {"A": (80, 112), "B": (112, 48), "D": (80, 48)}
    tensors = {name: numbers(shape, "float16") for name, shape in shapes.items()}
    return tensors, sizes, sizes, {"BM": 64, "BN": 32, "BK": 32}, [2, 2]


def embedding():
    tensors = {
        "Table": numbers((5, 32), "float32"),
        "Tokens": numbers(80, "int32", -1, 5),
        "Y": numbers((80, 32), "float32"),
    }
    defines = {"words": 5, "count": 80, "width": 32}
    return tensors, defines, {"count": 80}, {"WIDTH": 32, "BLOCK": 32}, [3]


def norms():
    tensors = {
        "X": numbers((80, 32), "float16"),
        "Groups": numbers(80, "int32", 0, 5),
        "Totals": numbers(5, "float32"),
    }
    defines = {"count": 80, "width": 32, "groups": 5}
    return tensors, defines, {"count": 80}, {"WIDTH": 32, "BLOCK": 32}, [3]


@pytest.mark.slow
@pytest.mark.parametrize("case", [matmul, embedding, norms])
def test_port_agrees(case, tmp_path):
    name, (tensors, defines, sizes, constants, grid) = case.__name__, case()
    output = list(tensors)[-1]
    for file in (f"triton_{name}.py", f"{name}.tirx"):
        (tmp_path / file).write_text(FILES[file])
    ported = support.run(tmp_path / f"{name}.tirx", tensors, [output], defines=defines)[output]

    types = {key: POINTERS[x.dtype.name] for key, x in tensors.items()} | dict.fromkeys(
        sizes, "i32"
    )
    request = {"function": name, "capability": 90, "types": types, "constants": constants}
    compiled = compile_in_python(
        "triton", tmp_path / f"triton_{name}.py", request | {"options": {}}
    )
    # Triton's kernels end with two pointers to scratch memory, which these do not use.
    scalars = [integer("int32", size) for size in sizes.values()] + [integer("uint64", 0)] * 2
    original = Kernel(
        compiled["ptx"],
        entry=name,
        arch="sm_90a",
        parameters=[
            buffer(key, x.dtype.name, x.shape, key == output) for key, x in tensors.items()
        ],
        arguments=[*map(pointer, tensors), *scalars],
        grid=grid,
        block=[32 * compiled["num_warps"]],
        shared_bytes=compiled["shared"],
    ).run(tmp_path, tensors, output)
    assert (ported != tensors[output]).any()
    np.testing.assert_allclose(ported, original, rtol=1e-6)

"""Writes a tile program from its parameters and body, and runs it on small integers."""

import re
import textwrap
from types import SimpleNamespace

import numpy as np

import support

DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


#: Every extent of 1, 3, 50, 257 and 1000, along each axis.
AWKWARD_SHAPES = [(1, 1000), (3, 257), (50, 3), (257, 50), (1000, 1)]
#: For `parametrize`, where the largest takes too long for the quick suite.
AWKWARD_CASES = [*AWKWARD_SHAPES[:3], *support.slow_cases(AWKWARD_SHAPES[3]), AWKWARD_SHAPES[4]]


def random_values(random, dtype, shape):
    values = random.integers(0 if dtype[0] == "u" else -3, 4, shape)
    if dtype == "bool":
        return values > 0
    return values.astype(np.float32 if "float" in dtype else dtype)


def write_kernel(folder, parameters, body):
    path = folder / "kernel.tirx"
    header = f"from tirx import T, Tx\n@T.prim_func\ndef kernel({parameters}):\n"
    path.write_text(header + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n")
    return path


def run_kernel(folder, target, tensors, body, outputs):
    """Runs `body` on arrays and integers, and in the simulator checks it too.

    `outputs` has an array like each buffer to return, which is poisoned unless it is an input too.
    """
    declared = [
        f"{name}: T.Buffer({x.shape}, '{x.dtype}')" if np.ndim(x) else f"{name}: T.int32"
        for name, x in (tensors | outputs).items()
    ]
    ptx, options = folder / "kernel.ptx", dict(target)
    source = write_kernel(folder, ", ".join(declared), body)
    support.tirxc(source, "-o", ptx, "--arch", options.pop("arch"))
    inputs = {
        name: np.float32(x) if np.ndim(x) and x.dtype.name[:6] in ("bfloat", "float8") else x
        for name, x in tensors.items()
    }
    if options["device"] == "sim":
        assert support.check(ptx, inputs, schedules=2, sms=2) == []
    return support.run(ptx, inputs, outputs, **options)


def assert_formulas(folder, target, tensors, expected, setup="x = Tx.load(X)"):
    """Each key of `expected` is a tile's formula, whose shape and dtype are those of its value."""
    lines, outputs = [textwrap.dedent(setup).strip()], {}
    for at, (formula, array) in enumerate(expected.items()):
        outputs[f"Y{at}"] = array.reshape(-1, array.shape[-1])
        lines += [
            f"y{at} = {formula}",
            f"assert (y{at}.shape, y{at}.dtype) == ({array.shape}, '{array.dtype}')",
            f"Tx.store(Y{at}, y{at}.reshape({outputs[f'Y{at}'].shape}))",
        ]
    results = run_kernel(folder, target, tensors, "\n".join(lines), outputs)
    for formula, (name, array) in zip(expected, outputs.items(), strict=True):
        np.testing.assert_array_equal(results[name], array.astype(results[name].dtype), formula)


class Kernels:
    """Parameters are written `A: f16[8, 8]; n: i32`. `D` is the result."""

    def __init__(self, arch, folder):
        self.arch = arch
        self.path = folder / "kernel.tirx"

    def write(self, parameters, body):
        random, inputs, declared = np.random.default_rng(0), {}, []
        for name, short, extents in re.findall(r"(\w+): (\w+)(?:\[(.*?)\])?", parameters):
            dtype, shape = DTYPES[short], tuple(map(int, re.findall(r"\d+", extents)))
            inputs[name] = random_values(random, dtype, shape)
            kind = f"Buffer({shape}, '{dtype}')" if shape else dtype
            declared.append(f"{name}: T.{kind}")
        write_kernel(self.path.parent, ", ".join(declared), body)
        return inputs

    def run(self, parameters, body, options=None, **given):
        """Returns the inputs, with what became of `D` as `out`."""
        inputs = self.write(parameters, body) | given
        ptx = self.path.with_suffix(".ptx")
        flags = support.flags(arch=self.arch, **(options or {}))
        support.tirxc(self.path, "-o", ptx, *flags, timeout=60)
        out = support.run(ptx, inputs, ["D"], sms=2)["D"]
        assert support.check(ptx, inputs, schedules=2, sms=2) == []
        return SimpleNamespace(out=out, **inputs)

    def refuse(self, parameters, body, message):
        self.write(parameters, body)
        arguments = ["--emit", "ptx", "-o", "-", "--arch", self.arch]
        stderr = support.tirxc(self.path, *arguments, status=1, timeout=60).stderr
        assert re.search(rf"kernel.tirx:\d+:\d+: error: .*{message}", stderr), stderr


def window(array, at, shape):
    """The part of `array` at `at`, with zeros past its edges."""
    margin = 256
    starts = [start + margin for start in at]
    return np.pad(array, margin)[tuple(slice(a, a + n) for a, n in zip(starts, shape, strict=True))]

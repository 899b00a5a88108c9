"""Slices, joins, reshapes and views of tiles, against NumPy."""

import textwrap

import ml_dtypes
import numpy as np
import pytest

import support
from small_kernels import AWKWARD_CASES, assert_formulas, run_kernel, write_kernel

SHAPES = [*AWKWARD_CASES, (64, 128)]


def numbers(shape, dtype="float32"):
    return np.random.default_rng(0).integers(-100, 100, shape).astype(dtype)


def as_numpy(formulas, **names):
    return {
        f: eval(f.replace("Tx.concat", "np.concatenate"), {"np": np, **names}) for f in formulas
    }


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("shape", SHAPES)
def test_slices(shape, dtype, target, tmp_path):
    x = numbers(shape, dtype)
    r, c = shape[0] // 2, shape[1] // 2
    expected = as_numpy(
        [f"x[{r}:, {c}:]", f"x[:{r + 1}]", "x[:, 0::2]", "x[::-1, ::-3]", f"x[..., -{c + 1}:]",
         "x[None]", "Tx.concat([x, -x, x[:1]], 0)", f"Tx.concat([x[:, {c}:], x], -1)"],
        x=x,
    )  # fmt: skip
    expected |= {
        "x[n, :]": x[[r]],
        "x[:, -1 - n * 0]": x[:, -1:],
        "x[-1, 0]": x[-1:, :1],
        "x[n + 1000]": x[:1] * 0,
        "x[-1001 - n]": x[:1] * 0,
    }
    assert_formulas(tmp_path, target, {"X": x, "n": r}, expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_assignment(shape, target, tmp_path):
    x, n = numbers(shape), shape[0] // 2
    body = textwrap.dedent(f"""
        x[:, ::2] = x[:, ::-2] * 2
        x[n, :] = 7
        x[:, {shape[1] // 2}:] += x[:1, :1]
        x[::-1, -1:][:{n + 1}] = x[:{n + 1}, :1]
    """)
    out = run_kernel(
        tmp_path, target, {"X": x, "n": n}, f"x = Tx.load(X){body}Tx.store(Y, x)", {"Y": x}
    )
    exec(body, {"x": x, "n": n})
    np.testing.assert_array_equal(out["Y"], x)


@pytest.mark.parametrize(
    "shape", [(3, 1, 257), (50, 3, 3), (2, 3, 2, 50), (4, 8, 64), (1, 3, 1000)]
)
def test_higher_ranks(shape, target, tmp_path):
    x = numbers(shape)
    rank = len(shape)
    formulas = [
        "x.T", f"x.transpose(1, 0, *range(2, {rank}))", f"x.reshape({shape[-1]}, -1)",
        "x[:, ::-1, 1:]", "x + x[:1]", "x - x[:, :1, :1]", "Tx.concat([x, -x], 1)",
        "x.sum(keepdims=True)", "x.sum((0, -1), keepdims=True)", "x.clip(min=0)",
        *(f"x.max({axis}, keepdims=True)" for axis in range(rank)),
        *(f"x.cumsum({axis})" for axis in (0, -1)),
    ]  # fmt: skip
    expected = as_numpy(formulas, x=x) | {
        "x.argmin(1)": np.int32(x.argmin(1, keepdims=True)),
        "x.sort(1)": np.sort(x, 1),
        "x[n]": x[-1:],
    }
    tensors = {"X": x.reshape(-1, shape[-1]), "n": -1}
    assert_formulas(tmp_path, target, tensors, expected, f"x = Tx.load(X).reshape{shape}")


@pytest.mark.parametrize("shape", SHAPES)
def test_views(shape, target, tmp_path):
    x = np.random.default_rng(0).integers(0, 2**32, shape, np.uint32)
    octets = x.view("uint8")
    nibbles = np.stack([octets & 15, octets >> 4], -1).reshape(shape[0], -1)
    signed = np.int8(nibbles ^ 8) - 8
    small = nibbles.view(ml_dtypes.float4_e2m1fn).astype("float32")
    expected = {
        "x.view('int32')": x.view("int32"),
        "x.view('int16')": x.view("int16"),
        "x.view('uint8').view('int16')": x.view("int16"),
        "x.view('uint4').astype('float16')": np.float16(nibbles),
        "x.view('int4').astype('bfloat16').astype('int8')": signed,
        "(x.view('int4') * 1).astype('int4').view('uint32')": x,
    }
    assert_formulas(tmp_path, target, {"X": x}, expected)
    expected = {
        "x.view('float4_e2m1fn').astype('float32')": small,
        "x.view('float4_e2m1fn').view('uint32')": x,
        "Tx.where(n > 0, x.view('int4'), (~x).view('int4')).view('uint32')": ~x,
    }
    assert_formulas(tmp_path, target, {"X": x, "n": 0}, expected)


def test_rounding_to_four_bits(target, tmp_path):
    x = np.arange(-9, 9, 0.125, np.float32)[None]
    expected = {
        "x.astype('float4_e2m1fn') * 1.0": np.float32(x.astype(ml_dtypes.float4_e2m1fn)),
        "x.astype('int4')": np.int8(x).clip(-8, 7),
    }
    assert_formulas(tmp_path, target, {"X": x}, expected)


def test_a_function_changes_the_slices_that_it_is_given(target, tmp_path):
    x = numbers((50, 8))
    body = textwrap.dedent("""
        def change(even, odd):
            even += odd
            odd[1:, 3:-5:-1] *= 2
            even[:, :2] -= odd[:, 2:]
        change(x[:, 0::2], x[:, 1::2])
    """)
    out = run_kernel(tmp_path, target, {"X": x}, f"x = Tx.load(X){body}Tx.store(Y, x)", {"Y": x})
    exec(body, {"x": x})
    np.testing.assert_array_equal(out["Y"], x)


ROTATIONS = {
    "halves": "y = Tx.concat([-y[:, 64:], y[:, :64]], 1)",
    "pairs": "y[:, 0::2], y[:, 1::2] = -y[:, 1::2], y[:, 0::2].copy()",
    "groups": "y = (y.reshape(128, 4, 32) - y.reshape(128, 4, 32).max(2, keepdims=True))"
    ".reshape(128, 128)",
}


@pytest.mark.parametrize("name", ROTATIONS)
def test_the_result_of_a_product_stays_in_its_threads(name, target, tmp_path):
    a = numbers((128, 64), "float16") % 4
    body = f"a = Tx.load(A)\ny = Tx.dot(a, a)\n{ROTATIONS[name]}\nTx.store(Y, y)"
    names = {"y": np.float32(a) @ a.T, "np": np}
    out = run_kernel(tmp_path, target, {"A": a}, body, {"Y": names["y"]})
    exec(ROTATIONS[name].replace("Tx.concat", "np.concatenate"), names)
    np.testing.assert_array_equal(out["Y"], names["y"])
    report = support.tirxc("explain", tmp_path / "kernel.tirx", "--arch", target["arch"]).stdout
    assert "stays in its thread" in report
    assert "pass through shared memory" not in report


@pytest.mark.parametrize(
    "value",
    [
        "Tx.concat([x[:, :64], x[:, 64:]], 1)",
        "(x.reshape(128, 2, 32) ^ 0).reshape(64, 128)",
        "(x.view('uint64') ^ 0).view('uint32')",
    ],
)
def test_what_moves_nothing_costs_nothing(value, tmp_path):
    def count(value):
        parameters = "X: T.Buffer((64, 128), 'uint32'), Y: T.Buffer((64, 128), 'uint32')"
        path = write_kernel(tmp_path, parameters, f"x = Tx.load(X)\nTx.store(Y, {value})")
        return [op for op in support.sass_opcodes(path, arch="sm_90a") if op != "NOP"]

    assert len(count(value)) <= len(count("x"))


def test_names_of_constants_and_of_other_tiles(target, tmp_path):
    x = numbers((50, 40), "float16")
    body = """
        BM = 32
        HALF = BM // 2
        row = 0
        for _ in range(2):
            x = Tx.load(X[row : row + BM, :])
            x = x.astype("float32")
            x = x[:, :HALF] * [1, 2, 3][HALF // 8]
            Tx.store(Y, (row, 0), x)
            row += BM
    """
    expected = np.float32(x[:, :16]) * 3
    out = run_kernel(tmp_path, target, {"X": x}, body, {"Y": expected})
    np.testing.assert_array_equal(out["Y"], expected)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("y = x[:, 4:9]", "the slice 4:9 is outside a dimension of extent 8"),
        ("y = x[2:2]", "the slice 2:2 is empty"),
        ("y = x[4]", "the index 4 is outside a dimension of extent 4"),
        ("y = x[n : n + 2]", "bounds of a tile's slice must be constants"),
        ("y = x[0, 0, 0]", "too many indices"),
        ("x[[1, 3]] = 0", "a list cannot index a tile"),
        ("x[x > 0] = 0", "`Tx.where"),
        ("x.T[:2] = 5", "would not change with it"),
        ("x.reshape(4, 4, 2)[:, :, 0] *= -1", "would not change with it"),
        ("x.view('int32')[:, :] &= 1", "would not change with it"),
        ("def f(a, b):\n    a += 1\n    b *= 2\nf(x[:, :6], x[:, 2:])", "changed in place since"),
        ("def f(a):\n    t = a.T\n    a[n] = 0\n    return t\ny = f(x)", "changed in place since"),
        ("x.sort(1)", "sorts nothing in place"),
        ("y = x.sum((0, -2))", "name a dimension twice"),
        ("y = x[Tx.rows(2)]", "a tile cannot index a tile"),
        ("y = x.reshape(3, -1)", r"32 elements, which do not fit \(3, -1\)"),
        ("y = x.reshape(1, 2, 2, 2, 4)", "from 1 to 4 extents"),
        ("y = x.transpose(0, 0)", "not an order"),
        ("y = Tx.concat([x, x.T], 0)", "differ along other axes"),
        ("y = x[:, :3].view('float64')", "not a whole number of `float64`"),
        ("x[:, :2] = x[:, :3]", "does not fit a part"),
        ("Tx.store(D, x.reshape(2, 2, 8))", "must be a matrix"),
        ("y = T.tile((2, 1024, 1024))", "too large; the limit is 1048576"),
        ("for i in range(n):\n    x = x[:, :4]", "`x` holds a tile of another shape"),
        ("if n > 0:\n    x = x.T\nTx.store(D, x)", "`x` holds a tile of another shape"),
        ("B = 2\ny = x[:B]\nB += 1", "has served as a compile-time constant"),
    ],
)
def test_mistakes(statement, message, plain):
    plain.refuse("D: f32[4, 8]; n: i32", f"x = Tx.load(D)\n{statement}", message)

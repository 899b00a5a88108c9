"""A spelling from Triton, PyTorch or NumPy gets ours in reply, and that one works."""

import re

import numpy as np
import pytest

import support

PARAMETERS = "X: f16[16, 16]; I: i32[16]; n: i32; D: f32[16, 16]"
TILES = "x, acc = Tx.load(X), T.tile((16, 16))\n"

REPLIES = {
    # Products.
    "acc = Tx.dot(x[:, :4], x[:4, :])": "pass `trans_b=True`",
    "acc = Tx.dot(x, x, acc)": "`Tx.dot` takes no accumulator; `Tx.matmul(acc, a, b)`",
    "acc = Tx.dot(x, x, acc=acc)": "no parameter `acc`; `Tx.matmul(acc, a, b)`",
    "acc = Tx.dot(x, x, allow_tf32=True)": '`precision="fast"` allows tf32',
    "acc = Tx.dot_scaled(x, x)": "scale_a=sa, scale_b=sb",
    "acc = Tx.matmul(x, x)": "`Tx.dot(a, b)` gives `a @ b.T`",
    "acc = Tx.matmul(acc, x, x)": "adds to its accumulator in place, and returns nothing",
    "for k in range(n): acc = Tx.matmul(acc, x, x)": "returns nothing; drop the assignment",
    "Tx.store(D, Tx.matmul(acc, x, x))": "not `None`; `Tx.matmul` adds to its accumulator",
    # Keywords, of the function that the program calls.
    "Tx.load(X, other=1.0)": "`Tx.load` has no parameter `other`; write `fill=`",
    "Tx.load(X, masks=x > 0)": "`Tx.load` has no parameter `masks`; did you mean `mask`?",
    "Tx.load(X, x > 0, 0.0)": "`Tx.load` takes a mask by name",
    "Tx.store(D, x, x > 0)": "`Tx.store(region, x, mask=m)`",
    "Tx.store(D, x, boundary_check=(0,))": "`Tx.store` has no parameter `boundary_check`; leave",
    "Tx.atomic_add(D, x, sem='relaxed')": "`Tx.atomic_add` has no parameter `sem`; leave",
    "T.tile((4, 4), value=1)": "`T.tile` has no parameter `value`; write `fill=`",
    "T.tile((4, 4), 0, 'float32')": "a shape, a dtype and then `fill`",
    "x.sum(dim=1)": "`sum` has no parameter `dim`; write `axis=`",
    "x.topk(2, dim=1)": "`topk` has no parameter `dim`; write `axis=`",
    "Tx.concat([x, x], dim=1)": "`Tx.concat` has no parameter `dim`; write `axis=`",
    "T.pipelined(4, num_stages=3)": "write `T.pipelined(..., stages=)`",
    "T.tiles(4, num_warps=8)": "the compiler chooses the warps",
    "T.tiles((2, 2))": "`T.tiles(*grid)`",
    # Names that mean something else here.
    "Tx.exp(x)": "takes no tile; write `T.exp(x)`",
    "Tx.max(x, axis=1)": "write `x.max(axis)` to reduce",
    "Tx.sum(x)": "write `x.sum(axis)`",
    "Tx.maximum(x, 0.0)": "write `T.maximum(a, b)`",
    "T.max(x, axis=1)": "write `x.max(axis)` to reduce",
    "T.any(x > 0)": "write `x.any(axis)` to reduce",
    "x.max(acc)": "`T.max(a, b)`",
    "x.view(8, 32)": "write `x.reshape(shape)`",
    # Names that are missing.
    "x.to('float32')": "a tile has no attribute `to`; write `x.astype(dtype)`",
    "x.float()": 'write `x.astype("float32")`',
    "x.exp()": "write `T.exp(x)`",
    "x.summ(1)": "did you mean `sum`?",
    "n.to('int64')": "write `x.astype(dtype)`",
    "T.program_id(0)": "`for m, n in T.tiles(a, b):`",
    "T.cdiv(n, 4)": "write `T.ceildiv(a, b)`",
    "T.load(X)": "write `Tx.load`",
    "T.sum(x, 1)": "`x.sum(...)`",
    "T.ceildv(n, 4)": "did you mean `ceildiv`?",
    "Tx.log(x)": "write `T.log`",
    "Tx.zeros((4, 4))": "write `T.tile(shape, dtype, fill=0)`",
    "Tx.arange(0, 4)": "`Tx.columns(n)`",
    "x.astype('fp16')": 'write "float16"',
    "x.astype(float)": 'such as "float32"',
    "x.astype(D.dtype.element_ty)": "`A.dtype` is that of the elements",
    # Pointers, and tensors that are taken for arrays.
    "Tx.load(I + n)": "a buffer is no pointer",
    "Tx.load(I + Tx.columns(4))": "`Tx.load(A[offsets])`",
    "X.stride(0)": "index each dimension",
    "X[:, :].sum(1)": "`Tx.load` it to get a tile",
    "y = 2 * X[:, :]": "a region has no arithmetic",
    "Tx.load(X[..., :4])": "no `None` or `...`",
    "Tx.load(X[Tx.load(I), :])": "transpose a row with `.T`",
    "Tx.store(D, x - x.max(1)[:, None])": "drop a `[:, None]`",
    "values, indices = x.max(1)": "`x.argmax(axis)`",
}


@pytest.mark.parametrize("line", REPLIES)
def test_reply(line, plain):
    plain.refuse(PARAMETERS, TILES + line, re.escape(REPLIES[line]))


def test_the_advice_names_what_exists(plain):
    advice = (support.ROOT / "stdlib/tirx/_spellings.tirx").read_text()
    names = sorted(set(re.findall(r"\b((?:T|Tx|x)\.\w+)", advice)))
    assert len(names) > 30
    plain.write(PARAMETERS, TILES + "\n".join(f"assert {name} is not None" for name in names))
    assert not support.tirxc(plain.path, "--emit", "mlir", "-o", "-").stderr


def test_a_foreign_name_is_absent(plain):
    body = "assert not hasattr(x, 'to') and getattr(T, 'cdiv', None) is None"
    plain.write(PARAMETERS, TILES + body)
    assert not support.tirxc(plain.path, "--emit", "mlir", "-o", "-").stderr


def test_a_function_of_another_library(plain):
    plain.refuse(PARAMETERS, TILES + "import torch\nx = torch.exp(x)", "under `T` and `Tx`")


@pytest.mark.parametrize("name", ["BM", "BN"])
def test_a_tile_size_that_is_dynamic(name):
    sizes = support.flags({"M": 256, "N": 256, "K": 256}, dynamic=name, emit="ptx")
    stderr = support.tirxc(support.SAMPLES / "gemm/bias_gelu.tirx", *sizes, status=1).stderr
    assert f"depends on the dynamic `{name}`; give it with `-D {name}=VALUE`" in stderr


def test_a_step_may_follow_the_bounds(plain):
    body = "for k in T.pipelined(0, 16, 8): acc += Tx.load(X, (0, k), (16, 1))\nTx.store(D, acc)"
    result = plain.run(PARAMETERS, TILES + body)
    assert (result.out == result.X[:, ::8].sum(1, keepdims=True)).all()


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_several_axes(reduction, plain):
    body = f"Tx.store(D, Tx.load(X).reshape(2, 4, 8).{reduction}((0, 2)).reshape(1, 4))"
    result = plain.run("X: i8[8, 8]; D: f32[4]", body)
    assert (result.out == getattr(np, reduction)(result.X.reshape(2, 4, 8), (0, 2))).all()

"""Extents of 0 give what PyTorch gives."""

import numpy as np
import pytest

import support

BRANCH = """
from tirx import T, Tx

def square(K):
    @T.prim_func
    def kernel(A: T.Buffer((64, K), "float16"), D: T.Buffer((64, 64), "float32")):
        thread = T.thread_id([128])
        tile = T.alloc_shared((64, 64), "float16", layout=T.shared_layout((64, 64), "float16"))
        barrier = T.alloc_shared((1,), "uint64")
        sums = T.alloc_local((64, 64), "float32", layout=T.wgmma_layout(64, 64))
        Tx.wg.zero(sums)
        if K > 0:
            if thread == 0:
                T.ptx.mbarrier.init(barrier.ptr_to([0]), 1)
                T.ptx.fence.mbarrier_init()
                T.ptx.mbarrier.arrive.expect_tx(barrier.ptr_to([0]), 64 * 64 * 2)
                Tx.copy_async(tile, A[:64, :64], mbar=barrier.ptr_to([0]))
            T.cuda.cta_sync()
            T.ptx.mbarrier.try_wait(barrier.ptr_to([0]), 0)
            T.ptx.wgmma.fence()
            Tx.wg.gemm_async(sums, tile, tile, accum=False)
            T.ptx.wgmma.commit_group()
            T.ptx.wgmma.wait_group(0)
        Tx.wg.copy(D[:, :], sums)
    return kernel
"""


def run_dynamic(sample, inputs, outputs, target, dynamic, **defines):
    path = support.SAMPLES / sample
    return support.run(path, inputs, outputs, defines=defines, dynamic=dynamic, **target)


@pytest.mark.parametrize(
    "sizes", [(300, 264, 0), *support.slow_cases((0, 264, 64), (300, 0, 64), (0, 0, 0))], ids=str
)
def test_products(target, sizes):
    m, n, k = sizes
    inputs = {"A": np.ones((m, k), np.float16), "B": np.ones((n, k), np.float16)}
    d = run_dynamic("gemm/auto.tirx", inputs, ["D"], target, ["M", "N%8", "K"])["D"]
    np.testing.assert_array_equal(d, np.zeros((m, n), np.float16), strict=True)


@pytest.mark.parametrize(
    ("sample", "defines"),
    [
        ("auto", {"lse": True}),
        ("auto", {"causal": True, "head_dim": 64}),
        ("windowed", {"window": 32}),
    ],
    ids=str,
)
def test_attention_over_no_keys(target, sample, defines):
    width = defines.get("head_dim", 128)
    q = support.random_array((2, 130, 2, width), "float16", seed=0)
    keys = np.zeros((2, 0, 1, width), np.float16)
    outputs = ["O", "LSE"] if "lse" in defines else ["O"]
    sizes = {"batch": 2, "heads": 2, "kv_heads": 1, "q_len": 130}
    inputs = {"Q": q, "K": keys, "V": keys}
    path = f"attention/{sample}.tirx"
    results = run_dynamic(path, inputs, outputs, target, ["kv_len"], **sizes, **defines)
    np.testing.assert_array_equal(results["O"], np.zeros_like(q))
    if "lse" in defines:
        np.testing.assert_array_equal(results["LSE"], np.full((2, 2, 130), -np.inf))


def test_packed_attention_over_no_tokens(target):
    empty = np.zeros((0, 1, 128), np.float16)
    inputs = {"Q": empty, "K": empty, "V": empty, "Offsets": np.zeros(3, np.int32)}
    sizes = {"sequences": 2, "longest": 128, "heads": 1, "kv_heads": 1}
    results = run_dynamic("attention/packed.tirx", inputs, ["O"], target, ["tokens"], **sizes)
    assert results["O"].shape == empty.shape


def test_loads_from_an_empty_tensor_give_zeros(target, tmp_path):
    source = tmp_path / "padded.tirx"
    source.write_text("""
from tirx import T, Tx

def padded(n):
    @T.prim_func
    def kernel(A: T.Buffer((n, 64), "float16"), D: T.Buffer((128, 128), "float32")):
        acc = T.tile((128, 128), fill=1)
        for k in T.pipelined(2):
            a = Tx.load(A, (0, k * 32), (128, 32))
            Tx.matmul(acc, a, a)
        Tx.store(D, (0, 0), acc)
    return kernel
""")
    assert "tensor_maps" in support.tirxc(source, "--dynamic=n", "--emit=manifest").stdout
    d = support.run(source, {"n": 0}, ["D"], dynamic=["n"], **target)["D"]
    np.testing.assert_array_equal(d, np.ones((128, 128)))
    assert support.check(source, {"n": 0}, dynamic=["n"], arch=target["arch"], schedules=1) == []


def test_an_explicit_product_needs_a_branch_for_it(tmp_path):
    sample = support.SAMPLES / "gemm/tvm_tirx_edition.tirx"
    options = support.flags({"N": 128, "K": 0}, device="sim", dynamic=["K%64", "M%128"])
    assert "`A` is empty" in support.tirxc("run", sample, *options, "-DM=128", status=1).stderr
    assert "which is empty" in support.tirxc("run", sample, *options, "-DM=0").stderr

    (tmp_path / "branch.tirx").write_text(BRANCH)
    options = {"dynamic": ["K%8"], "arch": "sm_90a"}
    a = support.random_array((64, 64), "float16", seed=0)
    for k in (0, 64):
        d = support.run(tmp_path / "branch.tirx", {"A": a[:, :k]}, ["D"], **options)["D"]
        support.assert_right(d, a[:, :k] @ a[:, :k].T, support.GEMM_TOLERANCE["float16"])

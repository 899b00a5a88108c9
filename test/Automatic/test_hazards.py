"""Kinds of input on which pipelining compilers go wrong, on both targets.

Each program is compared with its sequential meaning on small integers, so exactly.
"""

import re
import textwrap

import numpy as np
import pytest

import sequential
import support
from sequential import Tensor
from small_kernels import write_kernel

SHAPES = {"A": (384, 512), "B": (128, 512), "B2": (128, 512), "Odd": (128, 511), "D": (384, 128)}
LOAD_A = "Tx.load(A, (m * 128, k * 64), (128, 64))"
LOAD_B = "Tx.load(B, (n * 64, k * 64), (64, 64))"
STEP = f"Tx.matmul(acc, {LOAD_A}, {LOAD_B})"
HERE = "(m * 128, n * 64)"


@pytest.fixture(params=[{}, {"no_warp_specialize": True}], ids=["roles", "no roles"])
def verify(request, target, tmp_path):
    """Runs the statements for each of 3 x 2 tiles, between making `acc` and storing it."""

    def run(statements, counts=(0,), fill=0, **options):
        random = np.random.default_rng(0)
        tensors = {
            name: Tensor(
                random.integers(-2, 3, shape) * 1.0, "float32" if name == "D" else "float16"
            )
            for name, shape in SHAPES.items()
        }
        tensors["Counts"] = Tensor(np.array(counts, np.int32), "int32")
        body = [
            "for m, n in T.tiles(3, 2):",
            f"    acc = T.tile((128, 64), 'float32', fill={fill})",
            *textwrap.indent(textwrap.dedent(statements).strip("\n"), "    ").splitlines(),
            f"    Tx.store(D, {HERE}, acc)",
        ]
        parameters = ", ".join(
            f"{name}: T.Buffer({tensor.values.shape}, '{tensor.dtype}')"
            for name, tensor in tensors.items()
        )
        path = write_kernel(tmp_path, parameters, "\n".join(body))
        inputs = {name: tensor.values.copy() for name, tensor in tensors.items()}
        options = {**target, **request.param, **options}
        result = support.run(path, inputs, ["D"], **options)["D"]
        sequential.execute(body, tensors, {})
        np.testing.assert_array_equal(result, tensors["D"].values)
        if options.pop("device") == "sim":
            assert support.check(path, inputs, schedules=4, **options) == []
        return path

    return run


@pytest.mark.parametrize("fill", [0, 5])
@pytest.mark.parametrize("trips", ["0", "1", "3", "Counts[2 * m + n]"])
def test_short_loops(trips, fill, verify):
    verify(f"for k in T.pipelined({trips}):\n    {STEP}", [0, 1, 3, 0, 4, 1], fill, stages=4)


@pytest.mark.parametrize("stages", [2, 4, *support.slow_cases(3, 6)])
def test_staggered_warpgroups_with_any_trip_count(stages, verify):
    """Tiles whose loops are shorter than the ring, as long, and longer follow each other."""
    counts = [stages, 1, 8, stages - 1, stages + 1, 0]
    loop = "for column in T.pipelined(0, 64 * Counts[2 * m + n] - 9, step=64):"
    path = verify(f"{loop}\n    k = column // 64\n    {STEP}", counts, stages=stages)
    told = support.tirxc("explain", path, "--arch", "sm_90a", "--stages", stages).stdout
    assert f"ends this loop with a lead of {min(stages - 1, 3)}" in told


@pytest.mark.parametrize("stages", [3, *support.slow_cases(4, 8)])
@pytest.mark.parametrize("products", [2, 3])
def test_several_slots_of_a_ring_in_each_step(products, stages, verify):
    steps = f"for j in T.unroll({products}):\n        k = (i + j) % 8\n        {STEP}"
    verify(f"for i in range(9):\n    {steps}", stages=stages)


def test_load_under_a_branch(verify):
    verify(
        f"for k in T.pipelined(8):\n    if Counts[k] > m:\n        {STEP}",
        [0, 3, 1, 0, 0, 2, 3, 0],
    )


def test_product_under_a_branch_that_repeats_an_earlier_one(verify):
    verify(f"""
        k = 1
        a = {LOAD_A}
        b = {LOAD_B}
        earlier = Tx.dot(a, b)
        if n == 1:
            Tx.matmul(acc, a, b)
        acc = acc + earlier
    """)


def test_tile_read_and_then_overwritten(verify):
    verify(f"""
        a = Tx.load(A, (m * 128, 0), (128, 64))
        for k in T.pipelined(1, 6):
            Tx.matmul(acc, a, {LOAD_B})
            a = {LOAD_A}
    """)


def test_tensor_read_and_then_overwritten(verify):
    verify(f"""
        for k in T.pipelined(4):
            old = T.min(T.max(Tx.load(D, {HERE}, (128, 64)), -3.0), 3.0)
            Tx.matmul(acc, old.astype("float16"), {LOAD_B})
            Tx.store(D, {HERE}, acc)
    """)


def test_address_from_an_earlier_result(verify, target):
    path = verify(f"""
        k = 0
        for step in T.pipelined(4):
            {STEP}
            k = T.cast(acc.max().item(), "int32") % 8
    """)
    remarks = support.tirxc(path, "--arch", target["arch"], "--emit", "ptx", "-o", "-").stderr
    assert "remark: this load is not pipelined: it depends on a value that" in remarks


def test_one_tile_for_two_products(verify):
    verify(f"""
        other = T.tile((128, 64), "float32", fill=0)
        for k in T.pipelined(8):
            a = {LOAD_A}
            Tx.matmul(acc, a, {LOAD_B})
            Tx.matmul(other, a, Tx.load(B2, (n * 64, k * 64), (64, 64)))
        acc = acc - other * 2.0
    """)


def test_two_products_into_one_accumulator(verify):
    verify(f"""
        for k in T.pipelined(8):
            {STEP}
            Tx.matmul(acc, {LOAD_A}, Tx.load(B2, (n * 64, k * 64), (64, 64)))
    """)


def test_tma_beside_plain_loads(verify):
    verify(f"""
        for k in T.pipelined(8):
            Tx.matmul(acc, {LOAD_A}, Tx.load(Odd, (n * 64, k * 64), (64, 64)))
    """)


@pytest.mark.parametrize("trips", ["5", "Counts[m]", "Counts[m + n]"])
def test_pairs_with_an_odd_count_or_unequal_trips(trips, verify):
    verify(f"for k in T.pipelined({trips}):\n    {STEP}", [2, 0, 7, 1], cluster=2)


@pytest.mark.parametrize("trips", [0, 2])
def test_empty_loop_before_a_tma_store(trips, verify):
    verify(f"acc = acc + Tx.rows(128)\nfor k in T.pipelined(Counts[0]):\n    {STEP}", [trips])


def test_rows_that_tma_cannot_load(target):
    support.assert_gemm_right(support.SAMPLES / "gemm/auto.tirx", 200, 136, 511, **target)


TMA_STORE = """
    T.device_entry()
    thread = T.thread_id([1])
    tile = T.alloc_shared((8, 256), "float16")
    Tx.copy_async(X[:, 0:256], tile)
"""


@pytest.mark.parametrize("arch", support.ARCHS)
@pytest.mark.parametrize(
    ("buffer", "message"),
    [
        ("(8, 511), 'float16'", "has a stride of 1022 bytes"),
        ("(8, 250), 'float16', strides=(256, 1)", "would write past the rows of `X`"),
    ],
)
def test_explicit_tma_refuses(buffer, message, arch, tmp_path):
    path = write_kernel(tmp_path, f"X: T.Buffer({buffer})", TMA_STORE)
    assert message in support.tirxc(path, "--arch", arch, "-o", tmp_path / "k.ptx", status=1).stderr


def test_padding_of_rows_stays_untouched(target, tmp_path):
    path = write_kernel(
        tmp_path,
        "A: T.Buffer((256, 64), 'float16'), D: T.Buffer((128, 256), 'float16')",
        """
        narrow = T.decl_buffer((128, 250), "float16", data=D.data, strides=(256, 1))
        product = Tx.dot(Tx.load(A, (0, 0), (128, 64)), Tx.load(A, (0, 0), (256, 64)))
        Tx.store(narrow, (0, 0), product)
        """,
    )
    a = np.random.default_rng(0).integers(-2, 3, (256, 64)).astype(np.float32)
    d = support.run(path, {"A": a}, ["D"], **target)["D"]
    np.testing.assert_array_equal(d[:, :250], a[:128] @ a[:250].T)
    assert np.isnan(d[:, 250:]).all()


@pytest.mark.slow
@pytest.mark.parametrize("dispatch", ["tma", "threads"])
def test_offsets_past_2_to_the_31(dispatch, target, tmp_path):
    """Only the last rows of the input are not zero, and the file is sparse."""
    rows = 2**21 + 64
    path = write_kernel(
        tmp_path,
        f"X: T.Buffer(({rows}, 1024), 'int8'), Y: T.Buffer((64, 128), 'int8')",
        f"""
        for block in T.tiles(2):
            at = ({rows - 64} + block * 32, 896)
            Tx.store(Y, (block * 32, 0), Tx.load(X, at, (32, 128), dispatch="{dispatch}"))
        """,
    )
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.int8, (rows, 1024))
    x[-64:] = np.random.default_rng(0).integers(1, 100, (64, 1024))
    x.flush()
    y = support.run(path, {"X": tmp_path / "x.npy"}, ["Y"], **target)["Y"]
    np.testing.assert_array_equal(y, x[-64:, 896:])


@pytest.mark.parametrize(
    ("arch", "rows", "depth", "parts"),
    [
        ("sm_100a", 128, 16, ["640 columns of TMEM", "takes 256 columns", "takes 384 columns"]),
        ("sm_100a", 64, 512, ["bytes of shared memory", "`A_tiles` takes 65536 bytes"]),
        ("sm_90a", 64, 512, ["bytes of shared memory", "`B_tiles` takes 262144 bytes"]),
    ],
)
def test_too_much_memory(arch, rows, depth, parts, tmp_path):
    path = write_kernel(
        tmp_path,
        ", ".join(f"{name}: T.Buffer((512, 512), 'float16')" for name in "ABCDE"),
        f"""
        first = T.tile(({rows}, 256), "float32")
        second = T.tile(({rows}, {384 if rows == 128 else 8}), "float32")
        for k in T.pipelined(4):
            a = Tx.load(A, (0, k * 64), ({rows}, {depth}))
            Tx.matmul(first, a, Tx.load(B, (0, k * 64), (256, {depth})))
            Tx.matmul(second, a, Tx.load(C, (0, k * 64), (second.shape[1], {depth})))
        Tx.store(D, (0, 0), first)
        Tx.store(E, (0, 0), second)
        """,
    )
    errors = support.tirxc(path, "--arch", arch, "-o", tmp_path / "k.ptx", status=1).stderr
    assert all(part in errors for part in parts), errors


@pytest.mark.parametrize("arch", support.ARCHS)
def test_arrival_in_another_cta_has_the_cluster_form(arch):
    sizes = {"M": 512, "N": 512, "K": 512, "tile": (128, 128)}
    flags = support.flags(sizes, arch=arch, cluster=2, emit="ptx")
    ptx = support.tirxc(support.SAMPLES / "gemm/auto.tirx", *flags, "-o", "-").stdout
    assert "mbarrier.arrive.relaxed.cluster.shared::cluster" in ptx


def test_reduction_beside_a_lane_dependent_mask(target, tmp_path):
    """Only some lanes store, so a shuffle that sank to its use would miss the others."""
    path = write_kernel(
        tmp_path,
        "X: T.Buffer((5, 200), 'float32'), Y: T.Buffer((5,), 'float32')",
        "Tx.store(Y, (0,), Tx.load(X, (0, 0), (16, 256)).sum(axis=1))",
    )
    x = np.random.default_rng(0).integers(-9, 9, (5, 200)).astype(np.float32)
    np.testing.assert_array_equal(support.run(path, {"X": x}, ["Y"], **target)["Y"], x.sum(1))


@pytest.mark.parametrize("arch", support.ARCHS)
def test_spills_are_a_warning_that_names_the_kernel(arch, tmp_path):
    flags = support.flags({"M": 512, "N": 512, "K": 512, "tile": (128, 512)}, arch=arch)
    sample = support.SAMPLES / "gemm/auto.tirx"
    warnings = support.tirxc(sample, *flags, "-o", tmp_path / "k.cubin").stderr
    assert "warning: `gemm_kernel` spills registers" in warnings


def test_accumulator_far_beyond_the_registers_is_refused(tmp_path):
    flags = support.flags({"M": 512, "N": 512, "K": 64, "tile": (256, 512)}, arch="sm_90a")
    sample = support.SAMPLES / "gemm/auto.tirx"
    errors = support.tirxc(sample, *flags, "-o", tmp_path / "k.cubin", status=1).stderr
    assert "gives each thread 512 elements, but at most 256 are allowed" in errors


def test_product_too_wide_for_the_registers_of_a_launch(tmp_path):
    path = write_kernel(
        tmp_path,
        "A: T.Buffer((256, 64), 'float16'), D: T.Buffer((192, 256), 'float16')",
        """
        product = Tx.dot(Tx.load(A, (0, 0), (192, 64)), Tx.load(A, (0, 0), (256, 64)))
        Tx.store(D, (0, 0), product)
        """,
    )
    errors = support.tirxc(path, "--arch", "sm_90a", "-o", tmp_path / "k.cubin", status=1).stderr
    assert re.search(r"kernel.tirx:4:\d+: error: one instruction here needs \d+ registers", errors)
    assert "each thread has 128 at launch" in errors


def test_pinned_tile_that_nothing_reads(verify):
    verify("unused = Tx.load(A, (0, 0), (128, 64), swizzle=32)\nacc = acc + 1.0")

"""Attention at the automatic level, on both targets."""

import subprocess

import pytest

import attention_cases
import support
from attention_cases import CASES, Case

SAMPLE = support.SAMPLES / "attention" / "auto.tirx"


@pytest.mark.parametrize("dtype", ["float16", pytest.param("bfloat16", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CASES)
def test_right(name, dtype, target):
    attention_cases.assert_right(SAMPLE, CASES[name], dtype, **target)


#: Other sizes of heads, and few queries: in one part, in several, and with more rows than a tile.
SHAPES = [
    Case(1, 2, 1, 150, 200, 96, causal=True, lse=True),
    Case(1, 1, 1, 130, 150, 256),
    Case(2, 6, 2, 3, 1000, 80, causal=True, lse=True),
    Case(1, 4, 1, 40, 30, 16, causal=True, lse=True),
    *(
        pytest.param(case, marks=pytest.mark.slow)
        for size in (16, 20, 40, 112, 160, 192, 250)
        for case in (Case(1, 2, 2, 200, 140, size, causal=True), Case(2, 8, 2, 1, 600, size))
    ),
    pytest.param(Case(1, 4, 1, 64, 1500, 256, causal=True, lse=True), marks=pytest.mark.slow),
]


@pytest.mark.parametrize(
    "case", SHAPES, ids=lambda case: "x".join(map(str, case.defines("").values()))
)
def test_other_shapes(case, target):
    attention_cases.assert_right(SAMPLE, case, **target)
    if target["device"] == "sim":
        assert attention_cases.findings(SAMPLE, case, arch=target["arch"], schedules=2) == []


@pytest.mark.parametrize("dynamic", [["kv_len"], ["batch", "kv_len"]], ids=str)
def test_one_query_with_a_dynamic_length(dynamic, target):
    case = Case(2, 4, 2, 1, 700, causal=True, lse=True)
    attention_cases.assert_right(SAMPLE, case, **target, dynamic=dynamic)


@pytest.mark.parametrize(
    "options",
    [
        {"dynamic": ["batch", "q_len", "kv_len"]},
        {"no_pipeline": True},
        {"no_warp_specialize": True},
        {"stages": 1},
        {"cluster": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["ragged", *support.slow_cases("rows that see no key")])
def test_options(name, options, target):
    attention_cases.assert_right(SAMPLE, CASES[name], "bfloat16", **target, **options)


@pytest.mark.gpu
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_dim", [64, 128])
def test_more_tasks_than_a_gpu_has_sms(head_dim, causal):
    case = Case(5, 24, 4, 650, 400, head_dim, causal, lse=True)
    attention_cases.assert_right(SAMPLE, case, device="gpu")


@pytest.mark.parametrize("arch", support.ARCHS)
@pytest.mark.parametrize("name", CASES)
def test_clean(name, arch):
    assert attention_cases.findings(SAMPLE, CASES[name], arch=arch, schedules=3) == []


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_dim", [64, 128])
@pytest.mark.slow
def test_weights_are_computed_beside_a_product(head_dim, causal, tmp_path):
    sizes = Case(4, 16, 4, 4096, 4096, head_dim, causal).defines("bfloat16")
    cubin = tmp_path / "kernel.cubin"
    assert support.tirxc(SAMPLE, *support.flags(sizes, arch="sm_90a"), "-o", cubin).stderr == ""
    listing = subprocess.check_output([support.cuda_tool("nvdisasm"), "-c", cubin], text=True)
    during_product = listing.split("DEPBAR.LE gsb0, 0x1")[1].partition("DEPBAR.LE gsb0, 0x0")[0]
    assert during_product.count("MUFU.EX2") >= 64


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_dim", [64, 128])
@pytest.mark.slow
def test_no_spills_on_blackwell(head_dim, causal, tmp_path):
    flags = support.flags(Case(4, 16, 4, 4096, 4096, head_dim, causal).defines("bfloat16"))
    assert support.tirxc(SAMPLE, *flags, "-o", tmp_path / "kernel.cubin").stderr == ""


@pytest.mark.parametrize(("wrong", "message"), attention_cases.REFUSALS)
def test_refuses(wrong, message):
    assert message in attention_cases.refusal(SAMPLE, wrong)

"""The explicit Hopper attention kernel: its machine code, its results and its refusals."""

import subprocess

import pytest

import attention_cases
import support
from attention_cases import CASES, Case

SAMPLE = support.SAMPLES / "attention" / "hopper.tirx"
ARCH = "sm_90a"
DYNAMIC = ["batch", "q_len", "kv_len"]

pytestmark = pytest.mark.arch(ARCH)


@pytest.mark.parametrize("dynamic", [[], DYNAMIC], ids=["static", "dynamic"])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_dim", [128, *support.slow_cases(64)])
@pytest.mark.slow
def test_machine_code(head_dim, causal, dynamic, tmp_path):
    sizes = Case(4, 16, 4, 4096, 4096, head_dim, causal, lse=bool(dynamic)).defines("bfloat16")
    defines = {name: value for name, value in sizes.items() if name not in dynamic}
    flags = support.flags(defines, arch=ARCH, dynamic=dynamic)
    cubin = tmp_path / "kernel.cubin"
    assert support.tirxc(SAMPLE, *flags, "-o", cubin).stderr == "", "spills, or serialized wgmma"
    listing = subprocess.check_output([support.cuda_tool("nvdisasm"), "-c", cubin], text=True)
    # The main loop computes a thread's 64 weights while its second product is still running.
    during_product = listing.split("DEPBAR.LE gsb0, 0x1")[1].partition("DEPBAR.LE gsb0, 0x0")[0]
    assert during_product.count("MUFU.EX2") >= 64


@pytest.mark.parametrize("dtype", ["float16", *support.slow_cases("bfloat16")])
@pytest.mark.parametrize("name", CASES)
def test_right(name, dtype, device):
    attention_cases.assert_right(SAMPLE, CASES[name], dtype, device=device, arch=ARCH)


@pytest.mark.parametrize("name", ["ragged", "ragged, causal", "rows that see no key, narrow heads"])
@pytest.mark.parametrize("dynamic", [DYNAMIC, [*DYNAMIC, "heads", "kv_heads"]], ids=len)
def test_dynamic_sizes(name, dynamic, device):
    attention_cases.assert_right(SAMPLE, CASES[name], device=device, arch=ARCH, dynamic=dynamic)


@pytest.mark.gpu(ARCH)
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_dim", [64, 128])
def test_more_tasks_than_a_gpu_has_sms(head_dim, causal):
    case = Case(5, 24, 4, 650, 400, head_dim, causal, lse=True)
    attention_cases.assert_right(SAMPLE, case, device="gpu", arch=ARCH)


@pytest.mark.parametrize("name", [*list(CASES)[:6], *support.slow_cases(*list(CASES)[6:])])
def test_clean(name):
    assert attention_cases.findings(SAMPLE, CASES[name], arch=ARCH) == []


@pytest.mark.parametrize(("wrong", "message"), attention_cases.REFUSALS)
def test_refuses(wrong, message):
    assert message in attention_cases.refusal(SAMPLE, wrong, arch=ARCH)


def test_refuses_blackwell():
    assert "--arch sm_90a" in attention_cases.refusal(SAMPLE, {}, arch="sm_100a")

"""FlashAttention-4 for Blackwell: its machine code, its simulated results and its refusals."""

import pytest

import attention_cases
import support
from attention_cases import CASES, DTYPES, Case

SAMPLE = support.SAMPLES / "attention" / "fa4.tirx"
ARCH = "sm_100a"
DYNAMIC = ["batch", "q_len", "kv_len"]

pytestmark = pytest.mark.arch(ARCH)


@pytest.mark.parametrize("dynamic", [[], DYNAMIC], ids=["static", "dynamic"])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_dim", [64, 128])
@pytest.mark.slow
def test_does_not_spill(head_dim, causal, dynamic, tmp_path):
    sizes = Case(4, 16, 4, 4000, 4000, head_dim, causal, lse=True).defines("bfloat16")
    defines = {name: value for name, value in sizes.items() if name not in dynamic}
    flags = support.flags(defines, arch=ARCH, dynamic=dynamic)
    assert support.tirxc(SAMPLE, *flags, "-o", tmp_path / "kernel.cubin").stderr == ""


def test_machine_code_has_what_the_source_asks_for():
    opcodes = support.sass_opcodes(SAMPLE, defines=Case(4, 16, 16, 4096, 4096).defines("float16"))
    families = {opcode.partition(".")[0] for opcode in opcodes}
    assert families >= {"UTCHMMA", "UTMALDG", "UTMASTG", "LDTM", "STTM", "FFMA2", "USETMAXREG"}
    # No block is masked. Three quarters of a row use the hardware's exp2, and so does its factor.
    assert opcodes.count("MUFU.EX2") == 96 + 1


@pytest.mark.parametrize("dtype", [DTYPES[0], *support.slow_cases(*DTYPES[1:])])
@pytest.mark.parametrize("name", CASES)
def test_right(name, dtype, device):
    attention_cases.assert_right(SAMPLE, CASES[name], dtype, device=device, arch=ARCH)


@pytest.mark.parametrize("name", ["ragged", "ragged, causal", "rows that see no key, narrow heads"])
def test_dynamic_sizes(name, device):
    attention_cases.assert_right(SAMPLE, CASES[name], device=device, arch=ARCH, dynamic=DYNAMIC)


@pytest.mark.parametrize("name", [*list(CASES)[:6], *support.slow_cases(*list(CASES)[6:])])
def test_clean(name):
    assert attention_cases.findings(SAMPLE, CASES[name], arch=ARCH) == []


@pytest.mark.parametrize(("wrong", "message"), attention_cases.REFUSALS)
def test_refuses(wrong, message):
    assert message in attention_cases.refusal(SAMPLE, wrong, arch=ARCH)

"""The samples at the automatic level, on both targets and under every option."""

import json
import math
import re

import numpy as np
import pytest

import attention_cases
import support
from support import random_array, slow_cases

OPTIONS = {
    "default": {},
    "no pipeline": {"no_pipeline": True},
    "no roles": {"no_warp_specialize": True},
    "neither": {"no_pipeline": True, "no_warp_specialize": True},
    "pairs": {"cluster": 2},
    "pairs, no roles": {"cluster": 2, "no_warp_specialize": True},
    **{f"{count} stages": {"stages": count} for count in range(1, 7)},
}
QUICK = ["default", "pairs"]
M, N, K = 300, 264, 456


def plain(dtype):
    a, b = random_array((M, K), dtype, 1), random_array((N, K), dtype, 2)
    return {"M": M, "N": N, "K": K, "tile": (128, 128)}, {"A": a, "B": b}, "D", a @ b.T


def bias_gelu(dtype):
    a, b = random_array((M, K), dtype, 1), random_array((N, K), dtype, 2) / 16
    bias = random_array((N,), dtype, 3)
    x = a.astype(np.float64) @ b.T + bias
    expected = x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2
    return {"M": M, "N": N, "K": K}, {"A": a, "B": b, "Bias": bias}, "D", expected


def gated(dtype):
    a, gate, up = (random_array((rows, K), dtype, seed) / 4 for seed, rows in enumerate([M, N, N]))
    x = a.astype(np.float64) @ gate.T
    inputs = {"A": a, "Gate": gate, "Up": up}
    return {"M": M, "N": N, "K": K}, inputs, "D", x / (1 + np.exp(-x)) * (a @ up.T)


def batched(dtype):
    a, b = random_array((3, 201, 136), dtype, 1), random_array((3, 201, 152), dtype, 2)
    return {"batch": 3, "M": 136, "N": 152, "K": 201}, {"A": a, "B": b}, "D", a.swapaxes(1, 2) @ b


def grouped(dtype, offsets=(0, 0, 131, 131, 131, 132, 260, M, M)):
    offsets, rows = np.array(offsets, np.int32), offsets[-1]
    a, b = random_array((rows, K), dtype, 1), random_array((8, N, K), dtype, 2)
    expected = np.concatenate([a[offsets[g] : offsets[g + 1]] @ b[g].T for g in range(8)])
    sizes = {"groups": 8, "M": rows, "N": N, "K": K}
    return sizes, {"A": a, "B": b, "Offsets": offsets}, "D", expected


def softmax(dtype, rows=37, columns=1000):
    x = support.rounded(3 * random_array((rows, columns), dtype, 1), dtype)
    weights = np.exp(x.astype(np.float64))
    return (
        {"rows": rows, "columns": columns},
        {"X": x},
        "Y",
        weights / weights.sum(1, keepdims=True),
    )


SAMPLES = {
    "gemm/auto.tirx": plain,
    "gemm/bias_gelu.tirx": bias_gelu,
    "gemm/gated.tirx": gated,
    "gemm/batched.tirx": batched,
    "gemm/grouped.tirx": grouped,
    "softmax.tirx": softmax,
}


def assert_right_and_clean(sample, problem, tolerance, target, by_row=False, **options):
    defines, inputs, output, expected = problem
    path = support.SAMPLES / sample
    result = support.run(path, inputs, [output], defines=defines, **target, **options)[output]
    support.assert_right(result, expected, tolerance, by_row)
    if target["device"] == "sim":
        machine = {"arch": target["arch"], "sms": target["sms"], "schedules": 3}
        assert support.check(path, inputs, defines=defines, **machine, **options) == []


def assert_sample_right(sample, dtype, target, problem=None, **options):
    defines, *rest = problem or SAMPLES[sample](dtype)
    problem = ({**defines, "dtype": dtype}, *rest)
    assert_right_and_clean(sample, problem, support.GEMM_TOLERANCE[dtype], target, **options)


@pytest.mark.parametrize("option", [*QUICK, *slow_cases(*sorted(OPTIONS.keys() - QUICK))])
@pytest.mark.parametrize("sample", SAMPLES)
def test_under_each_option(sample, option, target):
    stages = OPTIONS[option].get("stages", 0)
    if stages > 2 and target["arch"] not in support.ARCHS:
        pytest.skip("such rings need more shared memory")
    if sample == "gemm/gated.tirx" and stages > 4:
        with pytest.raises(AssertionError, match="bytes of shared memory"):
            assert_sample_right(sample, "float16", target, **OPTIONS[option])
    else:
        assert_sample_right(sample, "float16", target, **OPTIONS[option])


@pytest.mark.parametrize("sample", SAMPLES)
def test_bfloat16(sample, target):
    assert_sample_right(sample, "bfloat16", target)


def test_groups_of_few_rows(target):
    problem = grouped("bfloat16", (0, 0, 3, 4, 4, 75, 80, 99, 99))
    assert_sample_right("gemm/grouped.tirx", "bfloat16", target, problem)


@pytest.mark.parametrize(
    "sizes", [(129, 257, 65), *slow_cases((1, 1, 1), (7, 3, 2), (520, 520, 511))], ids=str
)
@pytest.mark.parametrize("dynamic", [[], ["M", "N", "K"]], ids=["static", "dynamic"])
def test_gemm_of_any_size(sizes, dynamic, target):
    support.assert_gemm_right(support.SAMPLES / "gemm/auto.tirx", *sizes, dynamic=dynamic, **target)


@pytest.mark.parametrize(
    "tile", [(128, 256), (192, 160), *slow_cases((64, 128), (256, 128))], ids=str
)
@pytest.mark.parametrize("steal", [False, True])
@pytest.mark.parametrize("cluster", [1, 2])
def test_gemm_tiles_and_orders(tile, steal, cluster, target):
    a, b = random_array((650, 136), "float16", 1), random_array((520, 136), "float16", 2)
    defines = {"M": 650, "N": 520, "K": 136, "tile": tile, "steal": steal, "cluster": cluster}
    problem = (defines, {"A": a, "B": b}, "D", a @ b.T)
    assert_sample_right("gemm/auto.tirx", "float16", target, problem)


@pytest.mark.parametrize("shape", [(1, 1), (700, 5), (3, 16384), (3, 20001)], ids=str)
def test_softmax_shapes(shape, target):
    assert_sample_right("softmax.tirx", "bfloat16", target, softmax("bfloat16", *shape))


def all_values(exponent_bits):
    """The finite, positive values of an 8-bit float with this many exponent bits."""
    steps, bias = 2 ** (7 - exponent_bits), 2 ** (exponent_bits - 1) - 1
    exponent, fraction = np.divmod(np.arange(120), steps)
    return (fraction / steps + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)


@pytest.mark.parametrize(("dtype", "exponent_bits"), [("float8_e4m3fn", 4), ("float8_e5m2", 5)])
@pytest.mark.parametrize("precise", [False, True])
def test_fp8_gemm(dtype, exponent_bits, precise, target):
    random = np.random.default_rng(0)
    values = all_values(exponent_bits)
    values = values[values <= 8]
    a, b = (random.choice([*values, *-values], (rows, 400)).astype(np.float32) for rows in (M, N))
    defines = {"M": M, "N": N, "K": 400, "inputs": dtype, "scale": 0.25, "precise": precise}
    problem = (defines, {"A": a, "B": b}, "D", a.astype(np.float64) @ b.T / 4)
    assert_right_and_clean("gemm/fp8.tirx", problem, support.GEMM_TOLERANCE["bfloat16"], target)


def masked_attention(q, k, v, visible, bend=lambda logits: logits):
    """For [length, heads, head_dim] arrays."""
    k, v = (np.repeat(x, q.shape[1] // k.shape[1], axis=1).astype(np.float64) for x in (k, v))
    logits = bend(q.swapaxes(0, 1) @ k.transpose(1, 2, 0) / math.sqrt(q.shape[-1]))
    weights = np.exp(logits) * visible
    total = weights.sum(-1, keepdims=True)
    return (weights / np.where(total == 0, 1, total) @ v.swapaxes(0, 1)).swapaxes(0, 1)


@pytest.mark.parametrize(
    ("q_len", "kv_len", "window"),
    [(300, 170, 1), (70, 500, 129), pytest.param(600, 600, 300, marks=pytest.mark.slow)],
)
def test_windowed_attention(q_len, kv_len, window, target):
    inputs = attention_cases.Case(1, 2, 1, q_len, kv_len).inputs("float16")
    behind = np.arange(q_len)[:, None] + kv_len - q_len - np.arange(kv_len)
    visible = (behind >= 0) & (behind < window)
    q, k, v = (x[0] for x in inputs.values())
    expected = masked_attention(q, k, v, visible, lambda x: 2 * np.tanh(x / 2))[None]
    defines = {"batch": 1, "heads": 2, "kv_heads": 1, "q_len": q_len, "kv_len": kv_len}
    problem = ({**defines, "window": window, "cap": 2.0}, inputs, "O", expected)
    tolerance = support.ATTENTION_TOLERANCE["float16"]
    assert_right_and_clean("attention/windowed.tirx", problem, tolerance, target, by_row=True)


@pytest.mark.parametrize("causal", [False, True])
def test_packed_attention(causal, target):
    offsets = np.array([0, 1, 1, 301, 429, 500], np.int32)
    case = attention_cases.Case(1, 2, 1, 500, 500)
    inputs = {name: x[0] for name, x in case.inputs("float16").items()}
    owner = np.searchsorted(offsets, np.arange(500), side="right")
    visible = (owner[:, None] == owner) & (np.tri(500, dtype=bool) | (not causal))
    expected = masked_attention(*inputs.values(), visible)
    defines = {"sequences": 5, "tokens": 500, "longest": 300, "heads": 2, "kv_heads": 1}
    problem = ({**defines, "causal": causal}, {**inputs, "Offsets": offsets}, "O", expected)
    tolerance = support.ATTENTION_TOLERANCE["float16"]
    assert_right_and_clean("attention/packed.tirx", problem, tolerance, target, by_row=True)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_dim", [32, 128])
def test_a_nan_stays_in_its_own_packed_sequence(head_dim, causal, target):
    offsets = np.array([0, 45, 200, 203], np.int32)
    q, k, v = (random_array((203, 1, head_dim), "float16", seed) for seed in range(3))
    expected = masked_attention(q[:45], k[:45], v[:45], np.tri(45, dtype=bool) | (not causal))
    q[45:] = k[45:] = v[45:] = np.nan
    defines = {"sequences": 3, "tokens": 203, "longest": 155, "heads": 1, "kv_heads": 1}
    defines |= {"head_dim": head_dim, "causal": causal}
    inputs = {"Q": q, "K": k, "V": v, "Offsets": offsets}
    sample = support.SAMPLES / "attention/packed.tirx"
    out = support.run(sample, inputs, ["O"], defines=defines, **target)["O"]
    support.assert_right(out[:45], expected, support.ATTENTION_TOLERANCE["float16"], by_row=True)


@pytest.mark.parametrize(("sample", "most"), [("gemm/auto.tirx", 40), ("attention/auto.tirx", 70)])
def test_sample_is_short(sample, most):
    lines = (support.SAMPLES / sample).read_text().splitlines()
    assert sum(bool(line.strip()) for line in lines) <= most


@pytest.mark.parametrize(("arch", "mma"), [("sm_90a", "HGMMA"), ("sm_100a", "UTCHMMA.2CTA")])
def test_gemm_machine_code(arch, mma, tmp_path):
    options = {"defines": {"M": 4096, "N": 4096, "K": 4096}, "arch": arch, "cluster": 2}
    sample = support.SAMPLES / "gemm/auto.tirx"
    assert support.tirxc(sample, *support.flags(**options), "-o", tmp_path / "k.cubin").stderr == ""
    opcodes = support.sass_opcodes(sample, **options)
    assert any(opcode.startswith(mma) for opcode in opcodes)
    assert any("MULTICAST" in opcode for opcode in opcodes)


@pytest.mark.parametrize(
    "tile", [(128, 208), *slow_cases((128, 224), (128, 144), (256, 176), (192, 192))], ids=str
)
@pytest.mark.parametrize(("n", "k"), [(520, 392), (515, 391)], ids=["by TMA", "by threads"])
@pytest.mark.parametrize("device", ["sim", pytest.param("gpu", marks=pytest.mark.gpu("sm_90a"))])
def test_gemm_tiles_that_only_hopper_takes(tile, n, k, device, tmp_path):
    sample = support.SAMPLES / "gemm/auto.tirx"
    defines = {"M": 300, "N": n, "K": k, "tile": tile, "cluster": 1 if k % 8 else 2}
    flags = support.flags(defines, arch="sm_90a")
    assert "warning" not in support.tirxc(sample, *flags, "-o", tmp_path / "k.cubin").stderr
    sms = 2 if device == "sim" else None
    support.assert_gemm_right(
        sample, 300, n, k, defines=defines, arch="sm_90a", device=device, sms=sms
    )


def count_ctas(sample, defines, sms):
    """Evaluates the manifest's grid."""
    flags = support.flags(defines, arch="sm_90a", emit="manifest")
    (variant,) = json.loads(support.tirxc(support.SAMPLES / sample, *flags, "-o", "-").stdout)[
        "variants"
    ]
    functions = {
        "sm_count": lambda: sms,
        "min": min,
        "max": max,
        "mul": lambda a, b: a * b,
        "floordiv": lambda a, b: a // b,
        "ceildiv": lambda a, b: -(-a // b),
    }

    def evaluate(term):
        return term if isinstance(term, int) else functions[term[0]](*map(evaluate, term[1:]))

    return evaluate(variant["grid"][0])


@pytest.mark.parametrize(
    ("tiles", "sms", "ctas"), [(5, 4, 3), (8, 4, 4), (3, 4, 3), (512, 132, 128)]
)
def test_equal_tiles_take_no_more_sms_than_save_a_round(tiles, sms, ctas):
    defines = {"M": 128 * tiles, "N": 128, "K": 128, "tile": (128, 128)}
    assert count_ctas("gemm/auto.tirx", defines, sms) == ctas


@pytest.mark.parametrize("sizes", [(2408, 2384, 3792), (4472, 1344, 1656)])
def test_a_pair_with_an_idle_half_starts_no_second_wave(sizes):
    """A wave of 256 x 192 tiles holds each, but the count along the pairs' dimension is odd."""
    defines = dict(zip("MNK", sizes, strict=True))
    flags = support.flags(defines, arch="sm_90a")
    told = support.tirxc("explain", support.SAMPLES / "gemm/auto.tirx", *flags).stdout
    rows, columns = map(int, re.search(r"(\d+) x (\d+) float32 in registers", told).groups())
    rounds = (
        -(-sizes[0] // rows) * -(-sizes[1] // columns) / count_ctas("gemm/auto.tirx", defines, 132)
    )
    assert math.ceil(rounds) * rows * columns <= 1.1 * 256 * 192


@pytest.mark.parametrize(
    "defines",
    [
        {"M": 1000, "N": 1000, "K": 1000},
        {"M": 4096, "N": 4096, "K": 4096, "tile": (64, 64)},
        {"M": 200, "N": 200, "K": 72, "tile": (256, 128)},
    ],
    ids=str,
)
def test_gemm_asks_only_for_pairs_that_blackwell_can_form(defines):
    flags = support.flags(defines, emit="manifest")
    assert support.tirxc(support.SAMPLES / "gemm/auto.tirx", *flags, "-o", "-").stderr == ""


@pytest.mark.parametrize("arch", support.ARCHS)
def test_gelu_epilogue_does_not_spill(arch, tmp_path):
    flags = support.flags(dict.fromkeys("MNK", 4096), arch=arch)
    sample = support.SAMPLES / "gemm/bias_gelu.tirx"
    assert support.tirxc(sample, *flags, "-o", tmp_path / "k.cubin").stderr == ""

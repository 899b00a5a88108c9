"""The simulator and a Hopper GPU give the same result for these samples."""

import numpy as np
import pytest

from support import ATTENTION_TOLERANCE, GEMM_TOLERANCE, SAMPLES, assert_right, run

_PRODUCT = {"M": 392, "N": 264, "K": 328}
_ATTENTION = {"batch": 2, "heads": 4, "kv_heads": 2, "q_len": 200, "kv_len": 333, "causal": True}

#: Each sample's parameters and its output.
CASES = {
    "gemm/hopper": (_PRODUCT, "D"),
    "gemm/auto": (_PRODUCT, "D"),
    "gemm/bias_gelu": (_PRODUCT, "D"),
    "gemm/gated": (_PRODUCT, "D"),
    "gemm/batched": ({**_PRODUCT, "batch": 3}, "D"),
    "gemm/grouped": ({**_PRODUCT, "groups": 3}, "D"),
    "attention/hopper": (_ATTENTION, "O"),
    "attention/auto": (_ATTENTION, "O"),
    "rmsnorm": ({"rows": 37, "hidden": 1000}, "Y"),
    "softmax": ({"rows": 37, "columns": 1000}, "Y"),
}


@pytest.mark.gpu("sm_90a")
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("name", CASES)
def test_simulator_agrees_with_the_gpu(name, dtype):
    """The inputs that are not given get the same seeded random values on both devices."""
    defines, output = CASES[name]
    inputs = {"Offsets": np.array([0, 150, 150, 392], np.int32)} if "groups" in defines else {}
    options = {"defines": {**defines, "dtype": dtype}, "arch": "sm_90a"}
    simulated, hardware = (
        run(SAMPLES / f"{name}.tirx", inputs, [output], device, **options)[output]
        for device in ("sim", "gpu")
    )
    assert hardware.any()
    is_attention = name.startswith("attention")
    tolerance = (ATTENTION_TOLERANCE if is_attention else GEMM_TOLERANCE)[dtype]
    error = assert_right(simulated, hardware, tolerance, by_row=is_attention)
    print(
        f"{np.mean(simulated == hardware):.2%} of the elements are equal; the error is {error:.1e}"
    )

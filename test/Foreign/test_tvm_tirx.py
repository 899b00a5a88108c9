"""apache-tvm-tirx compiles the sample in its spelling, and must agree with tirxc to the bit."""

import numpy as np
import pytest

import support
from launching import Kernel
from peers import compile_cuda, compile_in_python
from program import Gemm

SAMPLE = support.SAMPLES / "gemm" / "tvm_tirx_edition.tirx"


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_both_compilers_give_the_same_result(dtype, tmp_path):
    gemm = Gemm(256, 384, 576, dtype)
    defines = {**dict(zip("MNK", gemm.sizes, strict=True)), "dtype": dtype}
    launch = compile_in_python("tvm_tirx", SAMPLE, defines)
    ptx = compile_cuda(launch.pop("cuda"), "--use_fast_math")
    kernel = Kernel(ptx, arch="sm_100a", parameters=gemm.parameters, **launch)

    theirs = kernel.run(tmp_path, gemm.inputs, "D")
    ours = support.run(SAMPLE, gemm.inputs, ["D"], defines=defines)["D"]
    support.assert_right(theirs, gemm.expected, support.GEMM_TOLERANCE[dtype])
    np.testing.assert_array_equal(ours, theirs)

"""The Blackwell GEMM samples as apache-tvm compiles and launches them."""

from functools import partial

from launching import Kernel
from peers import compile_cuda, compile_in_python
from program import Gemm
from support import SAMPLES

#: The first steps take only whole tiles. The later ones get more tiles than CTAs, and ragged edges.
_SIZES = {"01": (128, 128, 64), "02": (128, 128, 192), "03": (256, 256, 128)}
_RAGGED = (600, 520, 328)
_SMS = 2


def _program(source):
    step = source.name[:2]
    m, n, k = _SIZES.get(step, _RAGGED)
    dtype = "bfloat16" if int(step) % 2 == 0 else "float16"
    request = {"parameters": {"M": m, "N": n, "K": k, "dtype": dtype}, "sms": _SMS}
    launch = compile_in_python("tvm", source, request)
    ptx = compile_cuda(launch.pop("cuda"), "--use_fast_math")
    gemm = Gemm(m, n, k, dtype)
    return gemm.computed_by(Kernel(ptx, arch="sm_100a", parameters=gemm.parameters, **launch))


_STEPS = sorted(SAMPLES.glob("gemm/blackwell/0*.tirx"))
BLACKWELL = {source.stem: partial(_program, source) for source in _STEPS}

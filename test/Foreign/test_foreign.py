"""Runs and checks PTX from compilers that are proven on hardware and share no code with ours."""

import pytest

import cute_programs
import cutlass_programs
import peers
import triton_programs
import tvm_programs
from known_findings import KNOWN_FINDINGS
from support import assert_right


def _parameters(prefix, builders, *marks):
    return [
        pytest.param(build, id=f"{prefix}-{name}", marks=marks) for name, build in builders.items()
    ]


HOPPER = _parameters("triton90", triton_programs.HOPPER)
ESTIMATED = [
    *HOPPER,
    *_parameters("triton100", triton_programs.BLACKWELL),
    *_parameters("cute", cute_programs.BLACKWELL, pytest.mark.slow),
    *_parameters("cutlass", cutlass_programs.BLACKWELL, pytest.mark.slow),
    *_parameters("tvm", tvm_programs.BLACKWELL, pytest.mark.slow),
]
ALL = [*ESTIMATED, *_parameters("triton", triton_programs.BY_WARPS, pytest.mark.slow)]


def right_result(program, directory, device):
    result = program.kernel.run(directory, program.inputs, program.output, device)
    assert_right(result, program.expected, program.tolerance, program.by_row)
    return result


@pytest.mark.parametrize("build", ALL)
def test_simulator_gives_the_right_numbers(build, tmp_path):
    right_result(build(), tmp_path, "sim")


@pytest.mark.parametrize(
    "build", [case for case in ESTIMATED if "gemm" in case.id or "matmul" in case.id]
)
def test_the_estimate_sees_the_products(build, tmp_path):
    (phase,) = build().kernel.estimate(tmp_path)["phases"]
    assert 0 < phase["busy"]["tensor cores"] < 1


@pytest.mark.gpu("sm_90a")
@pytest.mark.parametrize("build", HOPPER)
def test_gpu_agrees(build, tmp_path):
    try:
        program = build()
    except peers.InstallError:
        pytest.skip(f"needs {peers.PACKAGES['triton'][0]}, which pip cannot install here")
    hardware, simulated = (right_result(program, tmp_path, device) for device in ("gpu", "sim"))
    assert_right(simulated, hardware, program.tolerance, program.by_row)


@pytest.mark.parametrize("build", ALL)
def test_check_finds_only_what_is_explained(build, tmp_path, request):
    program = build()
    findings = program.kernel.check(tmp_path, program.inputs)
    name = request.node.callspec.id
    unexplained = [
        finding["message"]
        for finding in findings
        if not any(known.explains(name, finding) for known in KNOWN_FINDINGS)
    ]
    assert unexplained == []

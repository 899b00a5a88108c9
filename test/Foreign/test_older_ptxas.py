"""The ptxas of CUDA 12 makes cubins, for drivers before 580."""

import os

import pytest

import peers
import support


@pytest.mark.slow
@pytest.mark.parametrize("release", ["12.8", "12.9"])
@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_100a", "sm_120a"])
def test_an_old_driver_takes_its_cubin(release, arch, tmp_path):
    ptxas = peers.install(f"ptxas-{release}") / "nvidia/cuda_nvcc/bin/ptxas"
    options = support.flags({"M": 512, "N": 512, "K": 512}, arch=arch)
    environment = os.environ | {
        "TIRX_PTXAS": str(ptxas),
        "LD_LIBRARY_PATH": str(support.FAKE_DRIVER),
        "FAKE_DRIVER_VERSION": "12080",
        "FAKE_DRIVER_ARCH": arch[3:].removesuffix("a"),
    }
    cubin = tmp_path / "gemm.cubin"
    made = support.tirxc(support.SAMPLES / "gemm/auto.tirx", *options, "-o", cubin, env=environment)
    assert made.stderr == ""
    assert "running on GPU 0" in support.tirxc("run", cubin, env=environment).stderr

"""The wheel, `pip install git+...` and the .deb each work outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

import support

pytestmark = pytest.mark.slow
SIZES = ["-DM=128", "-DN=128", "-DK=64"]
USE_FROM_PYTHON = """
import numpy as np, tirxc
import jitted, tirx.T
from tirxc import _installation
assert "site-packages" in _installation.TOOL_FOLDERS[0] and "site-packages" in tirx.T.__file__
gemm = tirxc.compile("04_tma.tirx", M=128, N=128, K=64)
a, b = np.random.default_rng(0).integers(-2, 3, (2, 128, 64)).astype(np.float16)
d = np.full((128, 128), np.nan, np.float16)
gemm(a, b, d)
assert (d == a @ b.T).all() and gemm.image.startswith(b"\\x7fELF")
assert (tirxc.jit(jitted.linear)(a, b) == d).all()
"""


def run(*command, **keywords):
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT, **keywords)


def assert_works(program, folder, environment):
    shutil.copytree(support.SAMPLES / "gemm/blackwell", folder)
    run(program, "04_tma.tirx", *SIZES, cwd=folder, env=environment)
    assert (folder / "04_tma.cubin").read_bytes().startswith(b"\x7fELF")
    ones = ["--device=sim", "--in=A=1", "--in=B=1"]
    report = run(program, "run", "04_tma.tirx", *SIZES, *ones, cwd=folder, env=environment)
    assert "`D` is float16[128, 128], from 64 to 64" in report


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_install(source, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    requirement = f"git+file://{support.ROOT}"
    if source == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "-w", tmp_path, support.ROOT)
        (requirement,) = tmp_path.glob("tirxc-*.whl")
    run(programs / "pip", "install", requirement)
    bare = {"PATH": str(programs), "HOME": str(tmp_path)}
    assert_works(programs / "tirxc", tmp_path / "work", bare)
    shutil.copy(support.ROOT / "test/Python/jitted.py", tmp_path / "work")
    run(programs / "python", "-c", USE_FROM_PYTHON, cwd=tmp_path / "work", env=bare)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_deb(tmp_path):
    run("cpack", "--config", support.BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("tirxc_*.deb")
    needs = run("dpkg-deb", "--field", package, "Depends").split(",")
    # The sanitizers' runtime is shared, and brings the shared C++ libraries.
    of_sanitizers = ["libgcc-s1", "libstdc++6"] if support.is_sanitized() else []
    assert [need.split()[0] for need in needs] == ["libc6", *of_sanitizers]
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert (tmp_path / "root/usr/lib/cmake/tirx/tirxConfig.cmake").exists()
    ptxas = {"TIRX_PTXAS": support.cuda_tool("ptxas")}
    options = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    assert_works(tmp_path / "root/usr/bin/tirxc", tmp_path / "work", ptxas | options)

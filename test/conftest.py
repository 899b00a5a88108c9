"""Skips the tests that need a GPU where there is none, and runs others on both devices."""

import os

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402

#: $TIRX_TEST_ARCHS lists other targets to simulate, separated by commas.
_TARGETS = os.environ.get("TIRX_TEST_ARCHS", ",".join(support.ARCHS)).split(",")
#: An older target, which the GPU runs from its PTX.
_GPU_TARGET = os.environ.get("TIRX_TEST_GPU_ARCH")
#: The samples' tests also run for these, as slow ones.
_FOR_SAMPLES = [arch for arch in ("sm_80", "sm_120a") if arch not in _TARGETS]


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail at once without a GPU")


def pytest_sessionstart(session):
    if session.config.getoption("--require-gpu") and support.gpu_arch() is None:
        pytest.exit("found no NVIDIA GPU with a working driver", returncode=3)


@pytest.fixture(scope="session", autouse=True)
def _spare_other_programs():
    """What `support.python_environment` has set for this Python is not for its children."""
    if "libclang_rt.asan" in os.environ.get("LD_PRELOAD", ""):
        del os.environ["LD_PRELOAD"]
        os.environ["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"].removesuffix(":detect_leaks=0")


def _require_gpu(arch=None):
    if support.gpu_arch() is None:
        pytest.skip("needs a GPU")
    if arch not in (None, support.gpu_arch()):
        pytest.skip(f"needs an {arch} GPU")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("gpu"):
        _require_gpu(*marker.args)


@pytest.fixture(params=["sim", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """The value for `support.run(device=...)`: the test runs once on each."""
    if request.param == "gpu" and (marker := request.node.get_closest_marker("arch")):
        _require_gpu(*marker.args)
    return request.param


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        is_sample = metafunc.definition.path.parent.name == "Samples"
        others = [pytest.param(arch, marks=pytest.mark.slow) for arch in _FOR_SAMPLES * is_sample]
        gpu = pytest.param("gpu", marks=pytest.mark.gpu)
        metafunc.parametrize("target", [*_TARGETS, *others, gpu], indirect=True)


@pytest.fixture
def target(request):
    """Options of `support.run`: each architecture on two simulated SMs, then the GPU."""
    if request.param == "gpu":
        return {"device": "gpu", "arch": _GPU_TARGET or support.gpu_arch()}
    return {"device": "sim", "arch": request.param, "sms": 2}

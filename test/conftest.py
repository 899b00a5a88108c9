"""Skips the tests that need a GPU where there is none, and runs others on both devices."""

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail at once without a GPU")


def pytest_sessionstart(session):
    if session.config.getoption("--require-gpu") and support.gpu_arch() is None:
        pytest.exit("found no NVIDIA GPU with a working driver", returncode=3)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("gpu"):
        if support.gpu_arch() is None:
            pytest.skip("needs a GPU")
        if marker.args and marker.args[0] != support.gpu_arch():
            pytest.skip(f"needs an {marker.args[0]} GPU")


@pytest.fixture(params=["sim", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """The value for `support.run(device=...)`: the test runs once on each."""
    return request.param

import pytest

from small_kernels import Kernels


@pytest.fixture(params=["sm_90a", "sm_100a"])
def kernels(request, tmp_path):
    return Kernels(request.param, tmp_path)


@pytest.fixture
def plain(tmp_path):
    """For kernels without products, which both targets compile alike."""
    return Kernels("sm_100a", tmp_path)

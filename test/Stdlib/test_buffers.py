"""Views of buffers against NumPy's."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import support

KERNELS = Path(__file__).parent / "kernels" / "buffers.tirx"

VIEWS = {
    "view": lambda x: x.reshape(6, 8),
    "permute": lambda x: x.reshape(2, 4, 6).transpose(2, 0, 1).reshape(6, 8),
    "rearrange": lambda x: x.reshape(4, 2, 6).transpose(2, 1, 0).reshape(6, 8),
    "layout": lambda x: x.reshape(8, 6).T,
    "retype": lambda x: x.reshape(6, 8),
    "declare": lambda x: as_strided(x[2:], (6, 8), (8, 20)),
    "pointer": lambda x: as_strided(x[3:], (6, 8), (4, 16)),
    "region": lambda x: as_strided(x, (2, 7, 9), (20, 12, 8))[1, 1:, 1:],
}


def integers(*shape):
    return np.random.default_rng(1).integers(-(2**24), 2**24, shape, np.int32)


@pytest.mark.parametrize("scope", ["global", "shared", "local"])
@pytest.mark.parametrize("name", VIEWS)
def test_view(device, name, scope):
    x = integers(48)
    defines = {"name": name, "scope": scope}
    y = support.run(KERNELS, {"X": x}, ["Y"], device, entry="view", defines=defines)["Y"]
    assert (y == VIEWS[name](x)).all()


def test_a_parameter_with_gaps_takes_all_that_it_reaches(device):
    x = integers(3 + 3 * 16 + 8)
    y = support.run(KERNELS, {"X": x}, ["Y"], device, entry="padded_parameter")["Y"]
    assert (y == as_strided(x[3:], (4, 8), (64, 4))).all()


def test_scalars_and_registers(device):
    x = integers(32, 8)
    y = support.run(KERNELS, {"X": x, "bias": 9}, ["Y"], device, entry="scalars")["Y"]
    assert (y == x[5, 6] + 9 + x[:, 1::3].sum(1)).all()

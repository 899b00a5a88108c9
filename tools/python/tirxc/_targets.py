"""What a call is compiled for."""

import functools
from typing import NamedTuple

from . import _driver, _native


class Target(NamedTuple):
    arch: str
    sm_count: int
    description: str


@functools.cache
def gpu(device: int) -> Target:
    return Target(*_native.describe_gpu(device))


def choose(device: int | None, arch: str | None) -> Target:
    """A `device` of None is the simulator, which by default stands for this machine's GPU."""
    if device is not None:
        return gpu(device)._replace(arch=arch) if arch else gpu(device)
    arch = arch or _driver.gpu_arch() or _native.DEFAULT_ARCH
    return Target(arch, _native.default_sm_count(arch), "the simulator")

"""Says where NumPy arrays would lie on a GPU, so that the simulator refuses what a GPU would."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._runtime import Parameter

#: The distance between the addresses that allocations get.
_SPACING = 1 << 48


def _allocation(array: NDArray[Any]) -> NDArray[Any]:
    """The array of which this one is a view."""
    owner = array
    base: object = array
    while (base := getattr(base, "base", None)) is not None:
        if isinstance(base, np.ndarray):
            owner = base
    return owner


def offset_of(array: NDArray[Any]) -> int:
    """Its bytes from the start of its allocation."""
    return array.ctypes.data - _allocation(array).ctypes.data


def _element_bits(parameter: Parameter, array: NDArray[Any]) -> int:
    """On a GPU, where the array's own type may only stand in for the parameter's."""
    narrow = {"bfloat16": 16, "float8": 8, "float4": 4}
    return narrow.get(parameter.dtype.partition("_")[0], 8 * array.itemsize)


def spell_places(arrays: Mapping[Parameter, NDArray[Any]]) -> dict[str, str]:
    """As `--place` takes them. An allocation starts well aligned, as it does on a GPU."""
    owners = [_allocation(array) for array in arrays.values()]
    # A stand-in shrinks, and so shares an allocation only with others that shrink alike.
    allocations: dict[tuple[int, float], int] = {}
    places = {}
    for (parameter, array), owner in zip(arrays.items(), owners, strict=True):
        start = owner.ctypes.data
        # Arrays that wrap foreign memory can overlap without having one owner.
        if not owner.flags.owndata:
            sharers = (other for other in owners if np.may_share_memory(other, owner))
            start = min((other.ctypes.data for other in sharers), default=start)
        bits, size = _element_bits(parameter, array), array.itemsize
        number = allocations.setdefault((start, bits / size), len(allocations) + 1)
        offset, excess = divmod((array.ctypes.data - start) * bits, 8 * size)
        steps = zip(array.strides, array.shape, strict=True)
        if array.size and (excess or any(step % size for step, extent in steps if extent > 1)):
            raise ArgumentError(f"the elements of `{parameter.name}` are not aligned")
        strides = ",".join(str(step // size) for step in array.strides)
        places[parameter.name] = f"{number * _SPACING + offset}:{strides}"
    return places

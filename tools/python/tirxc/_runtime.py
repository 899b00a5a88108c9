"""Images that the runtime has loaded, and their parameters."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._native import Image


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: str
    #: None for a scalar. Within a buffer's shape, None is a dynamic extent.
    shape: tuple[int | None, ...] | None
    written: bool


def read_parameter(entry: Mapping[str, Any]) -> Parameter:
    """From its entry in a manifest."""
    shape = tuple(extent if isinstance(extent, int) else None for extent in entry.get("shape", ()))
    is_buffer = entry["kind"] == "buffer"
    written = entry.get("written", False)
    return Parameter(entry["name"], entry["dtype"], shape if is_buffer else None, written)


@functools.cache
def resident_image(image: bytes, manifest: bytes | None) -> Image:
    """An image that is never unloaded, since a stream or a CUDA graph may still hold a launch."""
    return Image(image, manifest)

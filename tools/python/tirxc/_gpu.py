"""Launches on tensors that speak DLPack. Every microsecond here is paid on each launch."""

import ctypes
import functools
import numbers
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _runtime
from ._errors import ArgumentError
from ._runtime import ARG_FLOAT, ARG_INT, ARG_TENSOR, Image, Parameter

#: DLPack's name for the stream that CUDA calls 0.
_LEGACY_STREAM = 1
_CUDA_DEVICE_TYPES = (2, 13)

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_pack_unsigned = struct.Struct("qQ").pack
_pack_signed = struct.Struct("qq").pack
_pack_float = struct.Struct("qd").pack


@dataclass(frozen=True, slots=True)
class _Framework:
    #: Makes a DLPack capsule of a tensor, for use on the framework's current stream.
    export: Callable[[Any, int], object]
    #: The current stream on a tensor's GPU. None if the framework has no such notion.
    current_stream: Callable[[Any], int] | None = None


#: By the protocol, a producer makes the stream wait until the tensor is ready.
_GENERIC = _Framework(lambda tensor, stream: tensor.__dlpack__(stream=stream or _LEGACY_STREAM))


@functools.cache
def _torch() -> _Framework:
    torch = sys.modules["torch"]
    # Tensor.__dlpack__ and torch.cuda.current_stream each take longer than a launch.
    to_dlpack = torch.utils.dlpack.to_dlpack
    stream_on = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
        lambda device: torch.cuda.current_stream(device).cuda_stream
    )

    def current_stream(tensor: Any) -> int:
        device = tensor.get_device()
        if device < 0:
            raise _not_on_gpu()
        stream: int = stream_on(device)
        return stream

    return _Framework(lambda tensor, _: to_dlpack(tensor), current_stream)


@functools.cache
def _cupy() -> _Framework:
    cuda = sys.modules["cupy"].cuda
    return _Framework(_GENERIC.export, lambda tensor: cuda.get_current_stream(tensor.device.id).ptr)


def _find_framework(kind: type) -> _Framework | None:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if not hasattr(kind, "__dlpack__") or "numpy" in packages:
        return None
    if "torch" in packages:
        return _torch()
    return _cupy() if "cupy" in packages else _GENERIC


#: None unless the type is that of a tensor that may be on a GPU.
framework_of: Callable[[type], _Framework | None] = functools.cache(_find_framework)


def _not_on_gpu() -> ArgumentError:
    return ArgumentError("a tensor is not on a CUDA GPU; to simulate, pass NumPy arrays")


def _pack_number(parameter: Parameter, value: object) -> bytes:
    if isinstance(value, numbers.Integral):
        pack = _pack_unsigned if parameter.dtype == "uint64" else _pack_signed
        try:
            return pack(ARG_INT, value)
        except struct.error:
            message = f"`{parameter.name}` is {value}, which does not fit in {parameter.dtype}"
            raise ArgumentError(message) from None
    if isinstance(value, numbers.Real):
        return _pack_float(ARG_FLOAT, value)
    wanted = "a number" if parameter.shape is None else "a GPU tensor, like the other buffers"
    raise ArgumentError(f"`{parameter.name}` must be {wanted}, not {type(value).__name__}")


def launch(
    image: Image,
    arguments: Sequence[object],
    lead: Any,
    stream: int | None,
    extents: Mapping[str, int],
) -> None:
    """`lead` is the tensor whose framework supplies the stream, unless `stream` is given."""
    framework = framework_of(type(lead))
    assert framework
    device_to_wait_for = None
    if stream is None and framework.current_stream:
        stream = framework.current_stream(lead)
    else:
        device_type, device = lead.__dlpack_device__()
        if device_type not in _CUDA_DEVICE_TYPES:
            raise _not_on_gpu()
        framework = _GENERIC
        if stream is None:
            # The framework cannot know of the launch, so it must be over before we return.
            stream, device_to_wait_for = 0, device

    capsules, packed = [], []
    for parameter, value in zip(image.parameters, arguments, strict=True):
        if owner := framework_of(type(value)):
            capsule = (owner if owner is framework else _GENERIC).export(value, stream)
            capsules.append(capsule)
            packed.append(_pack_unsigned(ARG_TENSOR, capsule_pointer(capsule, b"dltensor")))
        else:
            packed.append(_pack_number(parameter, value))
    image.launch(b"".join(packed), stream, extents)
    if device_to_wait_for is not None:
        _runtime.wait_for_default_stream(device_to_wait_for)

"""Launches on tensors that speak DLPack. The native module has a shorter way for PyTorch's."""

import functools
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _driver, _native
from ._errors import ArgumentError, Error
from ._runtime import Parameter

#: DLPack's name for the stream that CUDA calls 0.
_LEGACY_STREAM = 1
_CUDA, _CUDA_MANAGED = GPU_MEMORIES = 2, 13


def _export_to(tensor: Any, stream: int) -> object:
    """By the protocol, a producer makes the stream wait until the tensor is ready."""
    return tensor.__dlpack__(stream=stream or _LEGACY_STREAM)


@dataclass(frozen=True, slots=True)
class _Framework:
    #: Makes a DLPack capsule of a tensor, for use on the framework's current stream.
    export: Callable[[Any, int], object] = _export_to
    #: The same for use on any stream.
    export_to: Callable[[Any, int], object] = _export_to
    #: The current stream for a launch on a tensor. None if the framework has no such notion.
    current_stream: Callable[[Any], int] | None = None
    #: Tells the framework that a tensor has been changed.
    mark_written: Callable[[Any], object] | None = None
    may_be_managed: bool = True


_GENERIC = _Framework()


def torch_observers() -> tuple[Callable[[], object], ...]:
    """Each tells whether something of its kind is recording PyTorch's operations."""
    internals = sys.modules["torch"]._C
    return internals._len_torch_dispatch_stack, internals._is_tracing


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

    def export(tensor: Any, _: int) -> object:
        # DLPack would pass the memory, which holds the values with the other sign.
        if tensor.is_neg():
            raise ArgumentError("a tensor has its negative bit set; pass its `resolve_neg()`")
        return to_dlpack(tensor)

    def export_to(tensor: Any, stream: int) -> object:
        if current_stream(tensor) != stream:
            with torch.cuda.device(tensor.device):
                _export_to(tensor.detach(), stream)
        return export(tensor, stream)

    # PyTorch has had this table since version 2.10.
    if table := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):
        plain = (torch.Tensor, torch.nn.Parameter)
        _native.use_torch(
            plain, table, torch.is_grad_enabled, torch._C._increment_version, torch_observers()
        )
    mark_written = torch.autograd.graph.increment_version
    return _Framework(export, export_to, current_stream, mark_written, may_be_managed=False)


@functools.cache
def _cupy() -> _Framework:
    cuda = sys.modules["cupy"].cuda

    def current_stream(tensor: Any) -> int:
        device = _device_of(tensor)
        stream: int = cuda.get_current_stream(-1 if device is None else device).ptr
        return stream

    return _Framework(current_stream=current_stream)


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


def _device_of(tensor: Any) -> int | None:
    """None for managed memory, which belongs to no GPU."""
    device_type, device = tensor.__dlpack_device__()
    if device_type not in GPU_MEMORIES:
        raise _not_on_gpu()
    return device if device_type == _CUDA else None


def _to_number(parameter: Parameter, value: object) -> int | float:
    if isinstance(value, numbers.Integral | np.bool_):
        if "float" in parameter.dtype:
            return float(value)
        least = 0 if parameter.dtype == "uint64" else -(2**63)
        if not least <= int(value) < least + 2**64:
            message = f"`{parameter.name}` is {value}, which does not fit in {parameter.dtype}"
            raise ArgumentError(message)
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    wanted = "a number" if parameter.shape is None else "a GPU tensor, like the other buffers"
    raise ArgumentError(f"`{parameter.name}` must be {wanted}, not {type(value).__name__}")


def launch(
    image: _native.Image,
    parameters: Sequence[Parameter],
    arguments: Sequence[object],
    lead: Any,
    stream: int | None,
    extents: Mapping[str, int],
) -> None:
    """The first tensor that is not managed, or else `lead`, supplies the GPU and the stream."""
    framework = framework_of(type(lead))
    assert framework
    if framework.may_be_managed and _device_of(lead) is None:
        tensors = (value for value in arguments if framework_of(type(value)))
        lead = next((tensor for tensor in tensors if _device_of(tensor) is not None), lead)
        framework = framework_of(type(lead)) or framework
    # Only the framework whose current stream takes the launch can know of it.
    informed, is_ours_to_order = None, stream is None
    if stream is None and framework.current_stream:
        informed, stream = framework, framework.current_stream(lead)
    stream = stream or 0

    values: list[object] = []
    written = []
    must_wait = False
    for parameter, value in zip(parameters, arguments, strict=True):
        owner = framework_of(type(value))
        if owner is None:
            values.append(None if value is None else _to_number(parameter, value))
            continue
        if owner is informed:
            values.append(owner.export(value, stream))
        else:
            values.append(owner.export_to(value, stream))
            must_wait = is_ours_to_order
        if parameter.written and owner.mark_written:
            written.append((owner.mark_written, value))
    image.launch(values, stream, extents)
    for mark_written, tensor in written:
        mark_written(tensor)
    if must_wait and (status := _driver.synchronize(stream, _device_of(lead))):
        raise Error(f"the kernel failed with CUDA error {status}")

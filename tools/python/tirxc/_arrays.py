"""Describes, allocates and reads the tensors of each framework."""

import functools
import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _gpu, _places
from ._errors import ArgumentError
from ._kernel import Kernel

DTYPES = frozenset(
    [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    + ["bool", "float16", "float32", "float64", "bfloat16"]
    + ["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"]
)
#: More than this gains a kernel nothing.
ALIGNMENT = 16


def bits_of(dtype: str) -> int:
    width = re.search(r"\d+", dtype)
    return int(width[0]) if width else 8


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if hasattr(np, name) or name == "bool":
        return np.dtype(name)
    # It takes long to import.
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


class Tensor(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    #: In elements; None if it is dense and row-major.
    strides: tuple[int, ...] | None
    #: Of its address, in bytes.
    alignment: int


def make_tensor(
    name: str, dtype: str, shape: Sequence[int], strides: Sequence[int], address: int
) -> Tensor:
    if dtype not in DTYPES:
        raise ArgumentError(f"`{name}` has dtype {dtype}, which a kernel cannot take")
    if 0 in shape:
        return Tensor(dtype, tuple(shape), None, ALIGNMENT)
    steps = {axis: stride for axis, stride in enumerate(strides) if shape[axis] > 1}
    if any(stride < 0 for stride in steps.values()):
        raise ArgumentError(f"`{name}` has a negative stride; pass a copy")
    alignment = math.gcd(address, ALIGNMENT)
    if all(stride == math.prod(shape[axis + 1 :]) for axis, stride in steps.items()):
        return Tensor(dtype, tuple(shape), None, alignment)
    # The stride of an extent of 1 means nothing; this one leaves the others' pattern alone.
    span = max(max(shape[axis] * stride for axis, stride in steps.items()), 2)
    idle = -(-span // ALIGNMENT) * ALIGNMENT
    strides = [steps.get(axis, idle) for axis in range(len(shape))]
    return Tensor(dtype, tuple(shape), tuple(strides), alignment)


class Framework:
    """Any that follows the array API standard, as JAX does. Its tensors are taken to be dense."""

    #: Whether a kernel may write to an argument.
    is_mutable = True

    def describe(self, name: str, tensor: Any) -> Tensor:
        return make_tensor(name, str(tensor.dtype).rpartition(".")[2], tensor.shape, (), 0)

    def device(self, name: str, tensor: Any) -> int | None:
        """The number of its GPU; None if it is in the host's memory."""
        kind, device = tensor.__dlpack_device__()
        return int(device) if kind in _gpu.GPU_MEMORIES else None

    def allocator(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        space = like.__array_namespace__()
        return functools.partial(
            space.empty, shape, dtype=getattr(space, dtype), device=like.device
        )

    def on_host(self, tensor: Any) -> NDArray[Any]:
        """The very memory of a tensor of the host, and otherwise a copy."""
        return np.asarray(tensor)


class _Jax(Framework):
    is_mutable = False

    def describe(self, name: str, tensor: Any) -> Tensor:
        if isinstance(tensor, sys.modules["jax"].core.Tracer):
            raise ArgumentError(f"`{name}` is being traced by JAX; call outside `jax.jit`")
        return super().describe(name, tensor)


class _NumPy(Framework):
    def _address(self, tensor: Any) -> int:
        return _places.offset_of(tensor)

    def describe(self, name: str, tensor: Any) -> Tensor:
        strides = [stride // (tensor.itemsize or 1) for stride in tensor.strides]
        return make_tensor(name, str(tensor.dtype), tensor.shape, strides, self._address(tensor))

    def device(self, name: str, tensor: Any) -> int | None:
        return None

    def allocator(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        # An element that the kernel leaves unwritten then stands out.
        poison = 0 if dtype == "bool" else np.nan if "float" in dtype else np.iinfo(dtype).max
        return functools.partial(np.full, shape, poison, _numpy_dtype(dtype))


class _CuPy(_NumPy):
    def _address(self, tensor: Any) -> int:
        return int(tensor.data.ptr)

    def device(self, name: str, tensor: Any) -> int | None:
        return int(tensor.device.id)

    def allocator(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        def allocate() -> Any:
            with like.device:
                return sys.modules["cupy"].empty(shape, _numpy_dtype(dtype))

        return allocate

    def on_host(self, tensor: Any) -> NDArray[Any]:
        return np.asarray(tensor.get())


class _Torch(Framework):
    def describe(self, name: str, tensor: Any) -> Tensor:
        if tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
            raise ArgumentError(f"`{name}` is sparse or nested; pass a plain tensor")
        if tensor.is_neg():
            raise ArgumentError(f"`{name}` has its negative bit set; pass its `resolve_neg()`")
        dtype = str(tensor.dtype).removeprefix("torch.")
        return make_tensor(name, dtype, tensor.shape, tensor.stride(), tensor.data_ptr())

    def device(self, name: str, tensor: Any) -> int | None:
        if tensor.is_cuda:
            return int(tensor.get_device())
        if not tensor.is_cpu and not tensor.is_meta:
            raise ArgumentError(f"`{name}` is on {tensor.device}, which is no CUDA GPU")
        return None

    def allocator(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        torch = sys.modules["torch"]
        return functools.partial(
            torch.empty, shape, dtype=getattr(torch, dtype), device=like.device
        )

    def warm_allocator(self, like: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        """A microsecond faster. It may allocate on the GPU that is current, and not on `like`'s."""
        torch = sys.modules["torch"]
        if like.get_device() != torch.cuda.current_device():
            return self.allocator(like, shape, dtype)
        sizes = [max(extent, 1) for extent in shape]
        strides = tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(shape)))
        allocate = torch._C._dynamo.guards._empty_strided_cuda
        return functools.partial(allocate, shape, strides, getattr(torch, dtype))

    def on_host(self, tensor: Any) -> NDArray[Any]:
        # PyTorch hands NumPy no narrow float, but it does hand over their bits.
        bits = getattr(sys.modules["torch"], f"int{8 * tensor.element_size()}")
        array: NDArray[Any] = tensor.detach().cpu().view(bits).numpy()
        return array.view(_numpy_dtype(str(tensor.dtype).removeprefix("torch.")))


NUMPY, TORCH, _CUPY, _JAX, _OTHER = _NumPy(), _Torch(), _CuPy(), _Jax(), Framework()


def _find_framework(kind: type) -> Framework | None:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if packages & {"jax", "jaxlib"} and hasattr(kind, "shape"):
        return _JAX
    if issubclass(kind, np.ndarray):
        return NUMPY
    if not _gpu.framework_of(kind):
        return None
    return TORCH if "torch" in packages else _CUPY if "cupy" in packages else _OTHER


#: None unless the type is that of a tensor.
framework_of: Callable[[type], Framework | None] = functools.cache(_find_framework)


def to_host(value: Any) -> Any:
    """A NumPy array for a tensor; any other value stays as it is."""
    framework = framework_of(type(value))
    return framework.on_host(value) if framework else value


def simulate(kernel: Kernel, operands: Sequence[Any], sources: Sequence[int]) -> None:
    """Runs it on the `sources` among the `operands`, whose tensors are in the host's memory."""
    kernel(*(to_host(operands[index]) for index in sources))
    for parameter, index in zip(kernel.parameters, sources, strict=True):
        owner = _gpu.framework_of(type(operands[index]))
        if parameter.written and owner and owner.mark_written:
            owner.mark_written(operands[index])

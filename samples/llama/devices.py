"""Where tensors live and kernels run: on a GPU with PyTorch, or in the simulator with NumPy."""

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Tensor: TypeAlias = Any


class Simulator:
    def __init__(self, arch: str = "sm_100a") -> None:
        importlib.import_module("ml_dtypes")  # gives NumPy its bfloat16
        self.arch = arch
        self.library: Any = np

    def tensor(self, values: Tensor, dtype: str) -> Tensor:
        return np.ascontiguousarray(values, dtype)

    def empty(self, shape: Sequence[int], dtype: str) -> Tensor:
        """Poisoned, so that the use of an unwritten value shows."""
        return np.full(shape, -1 if dtype == "int32" else np.nan, dtype)

    def write(self, tensor: Tensor, integers: ArrayLike) -> None:
        tensor[...] = integers

    def read(self, tensor: Tensor) -> NDArray[np.float64]:
        return np.array(tensor, np.float64)

    def replayable(self, launch: Callable[[], None]) -> Callable[[], None]:
        return launch


class Gpu:
    def __init__(self) -> None:
        self.library: Any = importlib.import_module("torch")
        if not self.library.cuda.is_available():
            raise ValueError("PyTorch finds no GPU")
        self.arch = "sm_{}{}a".format(*self.library.cuda.get_device_capability())

    def tensor(self, values: Tensor, dtype: str) -> Tensor:
        torch = self.library
        if isinstance(values, np.ndarray) and values.dtype.name == "bfloat16":
            values = torch.as_tensor(values.view(np.int16)).view(torch.bfloat16)
        return torch.as_tensor(values).cuda().to(getattr(torch, dtype)).contiguous()

    def empty(self, shape: Sequence[int], dtype: str) -> Tensor:
        return self.library.empty(shape, dtype=getattr(self.library, dtype), device="cuda")

    def write(self, tensor: Tensor, integers: ArrayLike) -> None:
        tensor.copy_(self.library.from_numpy(np.array(integers, np.int32)), non_blocking=True)

    def read(self, tensor: Tensor) -> NDArray[np.float64]:
        return np.array(tensor.cpu().double().numpy(), np.float64)

    def replayable(self, launch: Callable[[], None]) -> Callable[[], None]:
        """The first call runs `launch` and records it, and later ones replay that CUDA graph."""
        graph = None

        def run() -> None:
            nonlocal graph
            if graph:
                graph.replay()
                return
            launch()
            graph = self.library.cuda.CUDAGraph()
            with self.library.cuda.graph(graph):
                launch()

        return run


Device: TypeAlias = Simulator | Gpu


def has_gpu() -> bool:
    found = importlib.util.find_spec("torch")
    return bool(found and importlib.import_module("torch").cuda.is_available())

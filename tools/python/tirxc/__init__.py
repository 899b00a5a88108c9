"""Compiles TIRx kernels and calls them: GPU tensors on the GPU, NumPy arrays in the simulator."""

from ._errors import ArgumentError, CompileError, Error, KernelError, MissingError
from ._kernel import Kernel, check, compile, load
from ._runtime import Parameter
from ._simulator import Finding

__all__ = [
    "ArgumentError",
    "CompileError",
    "Error",
    "Finding",
    "Kernel",
    "KernelError",
    "MissingError",
    "Parameter",
    "check",
    "compile",
    "load",
]

"""Compiles TIRx kernels and calls them: GPU tensors on the GPU, NumPy arrays in the simulator."""

# ruff: noqa: E402

import importlib.util

from . import _installation

__path__.insert(0, _installation.built_package("tirxc"))
if not importlib.util.find_spec("tirxc._native"):
    raise ImportError(
        f"{__path__[0]} has no native module for this version of Python; "
        "in a checkout, `tools/dev build` puts it there"
    )

from ._errors import ArgumentError, CompileError, Error, KernelError, MissingError
from ._example import Example
from ._jit import Function, jit
from ._kernel import Kernel, check, compile, load
from ._reports import Estimate, Picture, Tuning
from ._runtime import Parameter
from ._simulator import Finding

__all__ = [
    "ArgumentError",
    "CompileError",
    "Error",
    "Estimate",
    "Example",
    "Finding",
    "Function",
    "Kernel",
    "KernelError",
    "MissingError",
    "Parameter",
    "Picture",
    "Tuning",
    "check",
    "compile",
    "jit",
    "load",
]

"""The names of the TIRx language, for functions of `tirxc.jit`: `from tirx import T, Tx`.

The modules are generated from the compiler's standard library. They carry its signatures and
documentation; their functions run only inside the compiler.
"""

# ruff: noqa: E402

from tirxc import _installation

__path__.insert(0, _installation.built_package("tirx"))

import tirx.T as T
import tirx.Tx as Tx

__all__ = ["T", "Tx"]

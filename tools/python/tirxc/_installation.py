"""Finds the built parts: the native module, the tirxc program and ptxas."""

import os
import shutil
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def _find_program() -> Path:
    """$TIRXC, or else the wheel's own program, or else the one built in this checkout."""
    if named := os.environ.get("TIRXC"):
        return Path(shutil.which(named) or named).resolve()
    own = _PACKAGE / "bin/tirxc"
    return own if own.exists() else (_PACKAGE / "../../../build/bin/tirxc").resolve()


PROGRAM = _find_program()


def built_package(name: str) -> str:
    """The folder with the built modules of a package. A wheel has them in the package itself."""
    return str(PROGRAM.parent.parent / "lib/python" / name)


def packaged_ptxas() -> Path | None:
    """That of NVIDIA's Python package."""
    candidates = (Path(folder, "nvidia/cu13/bin/ptxas") for folder in sys.path)
    return next((path.absolute() for path in candidates if path.is_file()), None)


#: Where the compiler looks for its tools, before the PATH.
TOOL_FOLDERS = [str(path.parent) for path in (packaged_ptxas(), PROGRAM) if path]

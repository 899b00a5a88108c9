"""Finds and runs the native parts: the tirxc program, libtirxrt and ptxas."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from ._errors import ArgumentError, Error, MissingError

_PACKAGE = Path(__file__).resolve().parent
_LIBRARY = "libtirxrt.so.1"
ERROR_PREFIX = "tirxc: error: "


def _first_file(candidates: Iterable[Path]) -> Path | None:
    return next((path for path in candidates if path.is_file()), None)


@functools.cache
def program() -> Path:
    """$TIRXC, or else the wheel's own program, or else the one built in this checkout."""
    if named := os.environ.get("TIRXC"):
        candidates = [Path(shutil.which(named) or named)]
    else:
        candidates = [_PACKAGE / "bin/tirxc", _PACKAGE / "../../../build/bin/tirxc"]
    if found := _first_file(candidates):
        return found.resolve()
    raise MissingError(f"found no tirxc program at {candidates[0]}; set $TIRXC to its path")


def library() -> str:
    """The runtime library that goes with the program, or its name for the loader to find."""
    folder = program().parent
    return str(_first_file([folder / _LIBRARY, folder.parent / "lib" / _LIBRARY]) or _LIBRARY)


def environment() -> dict[str, str]:
    """That of this process, with the ptxas of NVIDIA's Python package unless one is named."""
    packaged = _first_file(Path(folder, "nvidia/cu13/bin/ptxas") for folder in sys.path)
    return ({"TIRX_PTXAS": str(packaged.absolute())} if packaged else {}) | dict(os.environ)


def run(
    arguments: Iterable[str | Path], folder: Path | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program(), *arguments],
        cwd=folder,
        env=environment(),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def failure(result: subprocess.CompletedProcess[str], fault: type[Error]) -> Error:
    """The exception for a failed command; `fault` is for a fault in the program or its data."""
    kinds: dict[int, type[Error]] = {1: fault, 2: ArgumentError, 3: MissingError}
    kind = kinds.get(result.returncode, Error)
    message = result.stderr.removeprefix(ERROR_PREFIX).rstrip()
    return kind(message or f"tirxc ended with status {result.returncode}")

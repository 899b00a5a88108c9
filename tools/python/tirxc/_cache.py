"""Compiles through a cache that processes share.

An entry is one file that appears by renaming, so a reader never sees part of one. Processes that
miss at the same time both compile, and write the same bytes.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

from . import _tool
from ._errors import CompileError

_FORMAT_VERSION = 1


def _folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tirx")
    return Path(os.environ.get("TIRX_CACHE") or default, f"kernels-{_FORMAT_VERSION}")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _identity(program: str | Path | None) -> list[object]:
    """Changes when a program is replaced, without reading all of it."""
    if not program or not os.path.exists(program):
        return []
    status = os.stat(program)
    return [os.path.realpath(program), status.st_size, status.st_mtime_ns]


def _entry_for(*facts: object) -> Path:
    return _folder() / _digest(json.dumps([_identity(_tool.program()), *facts]).encode())


def _read(entry: Path) -> tuple[bytes, str] | None:
    """An entry's output and warnings, if it is whole and its sources have not changed."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        line, _, output = entry.read_bytes().partition(b"\n")
        header = json.loads(line)
        sources = header["sources"]
        if header["output"] == _digest(output) and all(
            _digest(Path(path).read_bytes()) == sources[path] for path in sources
        ):
            return output, header["warnings"]
    return None


def _write(entry: Path, output: bytes, diagnostics: str, sources: dict[str, str]) -> None:
    header = {"output": _digest(output), "warnings": diagnostics, "sources": sources}
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
            partial = Path(folder, entry.name)
            partial.write_bytes(json.dumps(header).encode() + b"\n" + output)
            partial.replace(entry)
    except OSError as error:
        warnings.warn(f"cannot cache the compiled kernel: {error}", stacklevel=1)


def _unescape(match: re.Match[str]) -> str:
    backslashes, character = match.groups()
    if not character:
        return "$" if match[0] == "$$" else "="
    return backslashes[: len(backslashes) // (4 if character == ";" else 2)] + character


def _prerequisites(rule: str) -> list[Path]:
    """The files of a Make rule as tirxc writes it, one to a line."""
    lines = rule.removesuffix("\n").split(" \\\n  ")[1:]
    escape = re.compile(r"(\\+)([ #:|;])|\$\$|\$\(strip =\)")
    return [Path(escape.sub(_unescape, line)).absolute() for line in lines]


def _build(arguments: Sequence[str | Path], extension: str) -> tuple[bytes, str, list[Path]]:
    """Returns the output, the warnings and the files that were read."""
    with tempfile.TemporaryDirectory() as folder:
        output, rule = Path(folder, "kernel" + extension), Path(folder, "kernel.d")
        result = _tool.run([*arguments, "-o", output, "--depfile", rule])
        if result.returncode:
            raise _tool.failure(result, CompileError)
        return output.read_bytes(), result.stderr, _prerequisites(os.fsdecode(rule.read_bytes()))


def compile_to_ptx(source: Path, options: Sequence[str], include: Sequence[Path]) -> bytes:
    """`source` and `include` are absolute."""
    arguments = [str(source), *options, *(f"-I{folder}" for folder in include)]
    # A new module can hide one that an earlier compile found further along the path.
    modules = [sorted(map(str, folder.glob("*.tirx"))) for folder in (source.parent, *include)]
    # Options may name files, relative to the working directory.
    entry = _entry_for(arguments, modules, os.getcwd())
    if cached := _read(entry):
        ptx, diagnostics = cached
    else:
        start = time.time_ns()
        ptx, diagnostics, sources = _build(arguments, ".ptx")
        digests = {str(path): _digest(path.read_bytes()) for path in sources}
        # A file edited meanwhile may not be what the compiler read.
        if all(path.stat().st_ctime_ns < start for path in sources):
            _write(entry, ptx, diagnostics, digests)
    if diagnostics:
        warnings.warn(diagnostics.rstrip(), stacklevel=3)
    return ptx


def assemble(ptx: bytes) -> bytes:
    """Makes a cubin of PTX that holds its manifest."""
    environment = _tool.environment()
    toolkits = (environment.get("CUDA_HOME", ""), "/usr/local/cuda")
    places = [environment.get("TIRX_PTXAS"), _tool.program().with_name("ptxas")]
    places += [shutil.which("ptxas"), *(Path(toolkit, "bin/ptxas") for toolkit in toolkits)]
    entry = _entry_for(_digest(ptx), [_identity(place) for place in places])
    if cached := _read(entry):
        cubin, diagnostics = cached
    else:
        with tempfile.NamedTemporaryFile(suffix=".ptx") as file:
            Path(file.name).write_bytes(ptx)
            cubin, diagnostics, _ = _build([file.name], ".cubin")
        _write(entry, cubin, diagnostics, {})
    if diagnostics:
        warnings.warn(diagnostics.rstrip(), stacklevel=1)
    return cubin

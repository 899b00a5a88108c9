"""Compiles through a cache that processes share.

An entry is one file that appears by renaming, so a reader never sees part of one. Processes that
miss at the same time both compile, and write the same bytes.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import _installation, _native
from ._errors import warn

_native.set_own_directories(_installation.TOOL_FOLDERS)

_FORMAT_VERSION = 3

#: For each kind of input, a summary of each one by its name.
_State = dict[str, dict[str, str]]


class Entry(NamedTuple):
    output: bytes
    warnings: str = ""
    #: What a jitted function returns, and the combinations of its choices.
    results: str = ""
    picks: Sequence[Sequence[int]] = ()


def _folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tirx")
    return Path(os.environ.get("TIRX_CACHE") or default, f"kernels-{_FORMAT_VERSION}")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _identity(path: str | None) -> list[object]:
    """Changes when a file is replaced, without reading all of it."""
    if not path:
        return []
    status = os.stat(path)
    return [os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


#: Of the compiler that is loaded, whatever becomes of its file.
_COMPILER = _identity(_native.__file__)


def _tools(variable: str, *names: str) -> list[object]:
    """Every program that the compiler might take for a tool."""
    own = [os.path.join(folder, name) for folder in _installation.TOOL_FOLDERS for name in names]
    return [_identity(shutil.which(each)) for each in (os.getenv(variable, ""), *names, *own)]


def _stdlib() -> dict[str, str] | None:
    """The files that stand in for the built-in library, if any do."""
    if (folder := os.environ.get("TIRX_STDLIB")) is None:
        return None
    walk = os.walk(folder, followlinks=True)
    paths = (os.path.join(root, name) for root, _, names in walk for name in names)
    return {path: _contents(path) for path in sorted(paths) if path.endswith(".tirx")}


def _entry_for(*facts: object) -> Path:
    return _folder() / digest(json.dumps([_COMPILER, *facts]).encode())


def _contents(path: str) -> str:
    return digest(Path(path).read_bytes())


def _kind(path: str) -> str:
    return "file" if os.path.isfile(path) else "folder" if os.path.isdir(path) else "absent"


def _setting(variable: str) -> str:
    """A digest, as the value may be a secret."""
    return digest(json.dumps(os.getenv(variable)).encode())


def _observe(inputs: Mapping[str, Iterable[str]]) -> _State:
    """The present state of what a compile has read."""
    observers = {"files": _contents, "probed_paths": _kind, "variables": _setting}
    return {
        group: {name: observe(name) for name in inputs.get(group, ())}
        for group, observe in observers.items()
    }


def _read(entry: Path) -> Entry | None:
    """None unless it is whole, and its inputs have not changed."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        line, _, output = entry.read_bytes().partition(b"\n")
        header = json.loads(line)
        if header["output"] == digest(output) and _observe(header["inputs"]) == header["inputs"]:
            return Entry(output, *header["fields"])
    return None


def _write(entry: Path, contents: Entry, inputs: _State) -> None:
    output, *_ = contents
    header = {"output": digest(output), "fields": contents[1:], "inputs": inputs}
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
            partial = Path(folder, entry.name)
            partial.write_bytes(json.dumps(header).encode() + b"\n" + output)
            partial.replace(entry)
    except OSError as error:
        warn(f"cannot cache the compiled kernel: {error}")


def _state_since(start: int, inputs: Mapping[str, Any]) -> _State | None:
    """None unless it is surely what a compile that began at `start` has seen."""
    with contextlib.suppress(OSError):
        state = _observe(inputs)
        present = filter(os.path.exists, inputs["probed_paths"])
        if all(os.stat(path).st_ctime_ns < start for path in (*inputs["files"], *present)):
            return state
    return None


def compile(arguments: Sequence[str], files: dict[str, str], to_ptx: bool = True) -> Entry:
    """Gives PTX, or else only the manifest. `files` are texts that stand in for those paths."""
    clang = _tools("TIRX_CLANG", "clang-22", "clang")
    # Options may name files, relative to the working directory.
    entry = _entry_for(arguments, files, to_ptx, os.getcwd(), _stdlib(), clang)
    if not (contents := _read(entry)):
        start = time.time_ns()
        result = _native.compile(arguments, files, to_ptx)
        contents = Entry(result["output"], result["warnings"], result["results"], result["picks"])
        if state := _state_since(start, result):
            _write(entry, contents, state)
    warn(contents.warnings)
    return contents


def assemble(ptx: bytes) -> bytes:
    """Makes a cubin of PTX that holds its manifest."""
    toolkits = (os.environ.get("CUDA_HOME", ""), "/usr/local/cuda")
    assemblers = _tools("TIRX_PTXAS", "ptxas", *(f"{toolkit}/bin/ptxas" for toolkit in toolkits))
    entry = _entry_for(digest(ptx), assemblers)
    if not (contents := _read(entry)):
        contents = Entry(*_native.assemble(ptx))
        _write(entry, contents, _observe({}))
    warn(contents.warnings)
    return contents.output

"""Kernels, and the two ways to get one."""

import functools
import json
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _cache, _driver, _gpu, _literals, _native, _runtime, _simulator
from ._errors import ArgumentError, translated, translating
from ._simulator import Finding

StrPath = str | os.PathLike[str]


def _integer(name: str, value: object) -> int:
    if not isinstance(value, numbers.Integral):
        raise ArgumentError(f"`{name}` must be an integer, not {type(value).__name__}")
    if not -(2**63) <= int(value) < 2**64:
        raise ArgumentError(f"`{name}` is {value}, which does not fit in 64 bits")
    return int(value)


def _integers(values: Mapping[str, object]) -> dict[str, int]:
    return {name: _integer(name, value) for name, value in values.items()}


class Kernel:
    """A compiled kernel. Get one from `compile` or `load`."""

    def __init__(self, image: bytes, manifest: bytes | None, home: Path, assemble: bool) -> None:
        text = _native.Image(image, manifest).manifest
        self.manifest: dict[str, Any] = json.loads(text)
        self.parameters = tuple(map(_runtime.read_parameter, self.manifest.get("parameters", ())))
        self._program = _simulator.Program(image, text, self.parameters, home)
        self._given_manifest = manifest
        self._needs_assembly = assemble
        self._has_run_on_gpu = False
        self.arch: str = self.manifest["arch"]
        buffers = (index for index, key in enumerate(self.parameters) if key.shape is not None)
        self._buffers = list(buffers)

    def __repr__(self) -> str:
        names = ", ".join(parameter.name for parameter in self.parameters)
        return f"<tirxc.Kernel {self.manifest.get('name', '')}({names}) for {self.arch}>"

    @functools.cached_property
    def image(self) -> bytes:
        """What runs on a GPU: the cubin of a compiled source, or the file that was loaded."""
        image = self._program.image
        with translating():
            return _cache.assemble(image) if self._needs_assembly else image

    @functools.cached_property
    def _resident(self) -> _native.Image:
        return _runtime.resident_image(self.image, self._given_manifest)

    def _wrong_count(self, count: int) -> ArgumentError:
        names = ", ".join(parameter.name for parameter in self.parameters)
        return ArgumentError(
            f"the kernel takes {len(self.parameters)} arguments ({names}), but {count} were passed"
        )

    def _check_unused(self, index: int) -> None:
        if not self.manifest["parameters"][index].get("unused"):
            name = self.parameters[index].name
            raise ArgumentError(f"`{name}` is None, but the kernel uses that tensor")

    def __call__(self, *arguments: object, stream: int | None = None, **extents: int) -> None:
        """Runs the kernel on one argument for each parameter, writing results in place.

        GPU tensors are used without a copy, on their framework's current stream or on the handle
        given as `stream`. NumPy arrays run in the simulator. `extents` gives the dynamic extents
        that are not those of any tensor. A tensor that the kernel never touches may be None.
        """
        is_plain = self._has_run_on_gpu and stream is None and not extents
        if is_plain and _native.launch_warm(self._resident, arguments):
            return
        if len(arguments) != len(self.parameters):
            raise self._wrong_count(len(arguments))
        lead = None
        for index in reversed(self._buffers):
            if arguments[index] is None:
                self._check_unused(index)
            else:
                lead = arguments[index]
        if extents:
            extents = _integers(extents)
        # Entering `translating` would cost each launch a microsecond.
        try:
            if _gpu.framework_of(type(lead)):
                handle = None if stream is None else _integer("stream", stream)
                _gpu.launch(self._resident, self.parameters, arguments, lead, handle, extents)
                self._has_run_on_gpu = True
            elif stream is not None:
                raise ArgumentError("`stream` goes with GPU tensors, not with the simulator")
            else:
                _simulator.run(self._program, arguments, extents)
        except Exception as error:
            raise translated(error)  # noqa: B904


def listed(items: Iterable[StrPath]) -> Iterable[StrPath]:
    """One name stands for itself, not for its letters."""
    return [items] if isinstance(items, str | os.PathLike) else items


def spell_options(include: Iterable[StrPath], options: Sequence[str]) -> list[str]:
    flags = [f"-I{Path(folder).absolute()}" for folder in listed(include)]
    return flags + [os.fspath(option) for option in listed(options)]


def compile(
    path: StrPath,
    entry: str | None = None,
    arch: str | None = None,
    dynamic: Iterable[str] = (),
    *,
    include: Iterable[StrPath] = (),
    options: Sequence[str] = (),
    **params: object,
) -> Kernel:
    """Compiles a .tirx file, or takes the result from the cache.

    `params` binds the entry's parameters, and `dynamic` names those left open until launch, as
    "M" or "K%8". Without `arch` it compiles for this machine's GPU, or for sm_100a if there is
    none. `options` are further options of tirxc, such as "--stages=3".
    """
    with translating():
        flags = [f"-D{name}={_literals.spell(name, params[name])}" for name in sorted(params)]
        flags += [f"--dynamic={name}" for name in listed(dynamic)]
        if entry is not None:
            flags.append(f"--entry={entry}")
        if arch := arch or _driver.gpu_arch():
            flags.append(f"--arch={arch}")
        flags += spell_options(include, options)
        source = Path(path).absolute()
        ptx = _cache.compile([str(source), *flags], {}).output
        return Kernel(ptx, None, source.parent, assemble=True)


def load(path: StrPath, manifest: StrPath | None = None) -> Kernel:
    """Loads a cubin or PTX. One from another compiler needs a `manifest` file."""
    with translating():
        text = None if manifest is None else Path(manifest).read_bytes()
        return Kernel(Path(path).read_bytes(), text, Path(path).absolute().parent, assemble=False)


def check(
    kernel: Kernel,
    *arguments: object,
    schedules: int | None = None,
    seed: int | None = None,
    sms: int | None = None,
    **extents: int,
) -> list[Finding]:
    """Looks for races, deadlocks and other faults; `assert not check(...)` makes it a test.

    The arguments are NumPy arrays and numbers, and are not changed. A buffer that is None or left
    off the end gets random values.
    """
    if not isinstance(kernel, Kernel):
        raise ArgumentError(
            "`tirxc.check` takes a kernel; for a jitted function, write `f.bind(...).check()`"
        )
    with translating():
        if len(arguments) > len(kernel.parameters):
            raise kernel._wrong_count(len(arguments))
        return _simulator.check(kernel._program, arguments, extents, schedules, seed, sms)

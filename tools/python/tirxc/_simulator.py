"""Runs and checks kernels on NumPy arrays."""

import json
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _places
from ._errors import ArgumentError, warn
from ._runtime import Parameter


@dataclass(frozen=True)
class Finding:
    severity: str
    kind: str
    message: str
    file: str
    line: int
    notes: Sequence[Any]

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.severity}: {self.message} [{self.kind}]"


@dataclass(frozen=True)
class Program:
    image: bytes
    manifest: str
    parameters: Sequence[Parameter]
    #: The folder to which the names of its source files are relative.
    home: Path


def _is_foreign_to_numpy(dtype: str) -> bool:
    return dtype.startswith(("bfloat", "float8", "float4"))


def _held_as(array: NDArray[Any]) -> np.dtype[Any]:
    """The dtype in which it crosses over. NumPy gives a 4-bit element a byte of its own."""
    return np.dtype(np.float32) if array.dtype.name.startswith("float4") else array.dtype


def _checked_array(parameter: Parameter, value: object) -> NDArray[Any]:
    if not isinstance(value, np.ndarray):
        raise ArgumentError(f"`{parameter.name}` must be a NumPy array, not {type(value).__name__}")
    foreign = _is_foreign_to_numpy(parameter.dtype)
    suits = value.dtype.name == parameter.dtype or (foreign and value.dtype.name == "float32")
    if not suits or not value.dtype.isnative:
        raise ArgumentError(
            f"`{parameter.name}` has dtype {value.dtype}, but the kernel takes {parameter.dtype}"
        )
    shape = parameter.shape or ()
    pairs = zip(shape, value.shape, strict=False)
    if value.ndim != len(shape) or any(wanted not in (None, extent) for wanted, extent in pairs):
        taken = ", ".join("any" if extent is None else str(extent) for extent in shape)
        raise ArgumentError(
            f"`{parameter.name}` has shape {list(value.shape)}, but the kernel takes [{taken}]"
        )
    return np.asarray(value, _held_as(value), order="C")


def _spell_number(parameter: Parameter, value: object) -> str:
    if isinstance(value, numbers.Integral | np.bool_):
        return str(int(value))
    if isinstance(value, numbers.Real) and "float" in parameter.dtype:
        return repr(float(value))
    raise ArgumentError(
        f"`{parameter.name}` is a scalar of type {parameter.dtype}, not {type(value).__name__}"
    )


def prepare(
    program: Program,
    inputs: Mapping[Parameter, object],
    extents: Mapping[str, int],
    seed: int | None = None,
    sms: int | None = None,
) -> _native.HostLaunch:
    """Copies the inputs. A buffer that is not among them gets random values."""
    check_count("seed", seed, 0, 2**64 - 1)
    check_count("sms", sms, 1, 4096)
    launch = _native.HostLaunch(program.image, program.manifest, str(program.home), seed or 0, sms)
    for parameter, value in inputs.items():
        if parameter.shape is None:
            launch.add_number(parameter.name, _spell_number(parameter, value))
        else:
            array = _checked_array(parameter, value)
            data = array.reshape(-1).view(np.uint8)
            launch.add_array(parameter.name, array.dtype.name, array.shape, data)
    for name, extent in extents.items():
        if any(parameter.name == name for parameter in program.parameters):
            raise ArgumentError(f"`{name}` is a parameter, and goes by its position")
        launch.add_number(name, str(extent))
    return launch


def check_count(name: str, value: object, least: int, most: int) -> None:
    """None passes."""
    if value is not None and not (
        isinstance(value, numbers.Integral) and least <= int(value) <= most
    ):
        raise ArgumentError(f"`{name}` must be an integer from {least} to {most}, not {value!r}")


def _keep_places(launch: _native.HostLaunch, inputs: Mapping[Parameter, object]) -> None:
    """The arrays keep their strides, alignments and overlaps."""
    arrays = {key: value for key, value in inputs.items() if isinstance(value, np.ndarray)}
    for name, place in _places.spell_places(arrays).items():
        launch.add_place(name, place)


def _require_ptx(program: Program) -> None:
    if program.image.startswith(b"\x7fELF"):
        raise ArgumentError("a cubin cannot be simulated; load PTX, or pass GPU tensors")


def run(program: Program, arguments: Sequence[Any], extents: Mapping[str, int]) -> None:
    pairs = zip(program.parameters, arguments, strict=True)
    inputs = {key: value for key, value in pairs if value is not None or key.shape is None}
    _require_ptx(program)
    launch = prepare(program, inputs, extents)
    _keep_places(launch, inputs)
    written = {key.name: value for key, value in inputs.items() if key.written}
    for name, array in written.items():
        if not array.flags.writeable:
            raise ArgumentError(f"`{name}` is written, but the array is read-only")
    results, findings = launch.run()
    warn(findings)
    for name, array in written.items():
        array[...] = np.frombuffer(results[name], _held_as(array)).reshape(array.shape)


def check(
    program: Program,
    arguments: Sequence[object],
    extents: Mapping[str, int],
    schedules: int | None,
    seed: int | None,
    sms: int | None,
    blanks: Iterable[Parameter] = (),
) -> list[Finding]:
    """The kernel must write the `blanks` before it reads them."""
    check_count("schedules", schedules, 1, 2**31 - 1)
    pairs = zip(program.parameters, arguments, strict=False)
    inputs = {parameter: value for parameter, value in pairs if value is not None}
    _require_ptx(program)
    launch = prepare(program, inputs, extents, seed, sms)
    _keep_places(launch, inputs)
    for parameter in blanks:
        launch.add_blank(parameter.name)
    findings = json.loads(launch.check(schedules))["findings"]
    fields = Finding.__dataclass_fields__
    return [Finding(**{field: finding[field] for field in fields}) for finding in findings]

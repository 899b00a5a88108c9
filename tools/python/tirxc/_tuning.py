"""Times the variations of a kernel on a GPU."""

import itertools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import _simulator, _targets
from ._errors import ArgumentError, CompileError, KernelError
from ._reports import Tuning
from ._variant import Variant

Options = tuple[str, ...]


def list_candidates(
    picks: Sequence[Sequence[int]], stages: Iterable[int], clusters: Iterable[int]
) -> list[Options]:
    """The first is the kernel as it is."""
    axes = [
        [f"--pick={','.join(map(str, each))}" for each in picks] if len(picks) > 1 else [],
        [f"--stages={count}" for count in stages],
        [f"--cluster={count}" for count in clusters],
    ]
    if not any(axes):
        raise ArgumentError(
            "there is nothing to try; pass `stages` or `cluster`, or use `T.choice`"
        )
    return [(), *itertools.product(*filter(None, axes))]


def _gist(error: Exception) -> str:
    lines = str(error).splitlines()
    return next((line for line in lines if "error: " in line), lines[0])


def _spell(options: Options) -> str:
    return " ".join(options) or "the defaults"


def find_fastest(
    candidates: Sequence[Options],
    build: Callable[[Options], Variant],
    inputs: Sequence[Any],
    device: int,
    tolerance: float | None,
    repeat: int,
) -> Tuning:
    """Reports each on stderr. The results must agree with those of the first candidate."""
    reference = build(candidates[0]).kernel.image

    def measure(options: Options) -> float:
        kernel = build(options).kernel
        cubin = _simulator.Program(
            kernel.image, kernel._program.manifest, kernel.parameters, kernel._program.home
        )
        launch = _simulator.prepare(cubin, dict(zip(kernel.parameters, inputs, strict=False)), {})
        judge = reference if options else None
        return launch.time_on_gpu(device, _spell(candidates[0]), judge, tolerance, repeat)

    print(f"tirxc: tuning on {_targets.gpu(device).description}", file=sys.stderr, flush=True)
    timed = []
    for number, options in enumerate(candidates, 1):
        try:
            timed.append(Tuning(options, measure(options)))
            verdict = f"{timed[-1].microseconds:.2f} us"
        except (CompileError, KernelError) as error:
            if not options:
                raise
            verdict = f"rejected: {_gist(error)}"
        progress = f"[{number}/{len(candidates)}] {_spell(options)}: {verdict}"
        print(progress, file=sys.stderr, flush=True)
    return min(timed, key=lambda each: each.microseconds)

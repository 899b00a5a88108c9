"""Checks and times the contestants on one problem after another."""

import argparse
import math
import shlex
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
import triton

import tirxc
from problem import Launch, Problem, Sizes, Tolerance, Workload, as_sequence
from report import Measurement

_HERE = Path(__file__).resolve().parent
#: Where a candidate's file is looked for.
_FOLDERS = (Path(), _HERE.parents[1] / "samples", _HERE)
_TRITON = "Triton"
_FLUSH_BYTES = 256 << 20
#: A GPU slows down as it heats up, so each contestant runs only this long before the next.
_TURN_MILLISECONDS = 5.0
_MOST_LAUNCHES_IN_A_TURN = 20


def describe_machine() -> str:
    versions = (
        f"CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}, "
        f"PyTorch {torch.__version__}, Triton {triton.__version__}"
    )
    return f"{torch.cuda.get_device_name()}, {versions}"


def build(candidate: str, params: Sizes) -> tirxc.Kernel:
    """`candidate` is a file and options of tirxc, which take precedence over `params`."""
    file, *options = shlex.split(candidate)
    path = next((folder / file for folder in _FOLDERS if (folder / file).exists()), Path(file))
    if path.suffix in (".ptx", ".cubin") and not options:
        return tirxc.load(path)
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-D", dest="defines", action="append", default=[])
    parser.add_argument("--dynamic", action="append", default=[])
    given, _ = parser.parse_known_args(options)
    taken = {name.partition("=")[0].partition("%")[0] for name in given.defines + given.dynamic}
    options += [f"-D{name}={value}" for name, value in params.items() if name not in taken]
    kernel = tirxc.compile(path, options=options)
    # Assembling happens on first use; here it runs in parallel.
    assert kernel.image
    return kernel


def _compare(
    result: torch.Tensor, reference: torch.Tensor, tolerance: Tolerance
) -> tuple[float, str]:
    """The relative error, and a complaint unless the result is right."""
    limit = tolerance.relative[result.dtype] if result.is_floating_point() else 0
    error = (result.float() - reference).abs()
    squares = reference.square()
    rms = (squares.mean(-1, keepdim=True) if tolerance.by_row else squares.mean()).sqrt()
    rms = rms.maximum(tolerance.floor * squares.mean().sqrt())
    wrong = ~(error <= 4 * limit * (reference.abs() + rms))
    relative = float(error.norm() / reference.norm())
    complaint = f"WRONG: the relative error is {relative:.2e}"
    if count := int(wrong.sum()):
        first = [int(i) for i in torch.unravel_index(wrong.byte().argmax(), wrong.shape)]
        return relative, f"{complaint}; {count} elements are off, the first at {first}"
    return relative, "" if relative <= limit else complaint


@dataclass
class Contest:
    workload: Workload
    dtype: str
    #: Empty for the workload's samples.
    candidates: Sequence[str]
    with_triton: bool
    turns: int

    @property
    def yardsticks(self) -> list[str]:
        """The peers to whose best time the ratios refer."""
        both = self.workload.against_faster_peer and self.with_triton
        return [self.workload.library, _TRITON] if both else [self.workload.library]

    def precompile_peers(self, shape: str) -> None:
        """Runs each peer once, which leaves its code in the caches of PyTorch and Triton."""
        make = self.workload.make_miniature or self.workload.make_problem
        problem = make(shape, getattr(torch, self.dtype))
        for launch in [problem.run_library, *self.triton_launches(problem)]:
            launch()

    def _make_problem(self, shape: str) -> Problem:
        return self.workload.make_problem(shape, getattr(torch, self.dtype))

    def triton_launches(self, problem: Problem) -> list[Launch]:
        return problem.triton_launches() if self.with_triton else []

    def run(
        self, shapes: Sequence[str], barred: Mapping[str, str], announce: Callable[[str], None]
    ) -> Iterator[list[Measurement]]:
        """Gives the measurements of each shape.

        `barred` holds the reasons for not running some candidates. `announce` is told the name of
        each candidate before it runs, and an empty name afterwards. In both, a name has `{shape}`
        filled in.
        """
        names = self.candidates or self.workload.list_samples(torch.cuda.get_device_capability()[0])
        with ThreadPoolExecutor() as pool:
            builds = []
            for shape in shapes:
                params = self.workload.parse_shape(shape) | {"dtype": self.dtype}
                builds.append(
                    {
                        n: pool.submit(build, self.workload.for_shape(n, shape), params)
                        for n in names
                    }
                )
        torch.manual_seed(0)
        for shape, kernels in zip(shapes, builds, strict=True):
            heat = _Heat(self, shape, self._make_problem(shape), announce)
            heat.enter_peers()
            heat.enter_programs()
            for name, kernel in kernels.items():
                if reason := barred.get(self.workload.for_shape(name, shape)):
                    heat.failures[name] = reason
                else:
                    heat.enter_candidate(name, kernel)
            yield heat.measure()
            del heat  # frees its tensors before the next are made


class _Heat:
    """The contestants on one problem. Only those whose results are right are timed."""

    def __init__(
        self, contest: Contest, shape: str, problem: Problem, announce: Callable[[str], None]
    ) -> None:
        self.contest = contest
        self.shape = shape
        self.problem = problem
        self.announce: Callable[[str], None] = lambda name: announce(
            contest.workload.for_shape(name, shape)
        )
        self.flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device="cuda")
        self.launches: dict[str, Launch] = {}
        self.errors: dict[str, float] = {}
        self.failures: dict[str, str] = {}

    def enter_peers(self) -> None:
        # The library is the yardstick whatever its error, so that is only reported.
        library = self.contest.workload.library
        self.launches[library] = self.problem.run_library
        self.errors[library], _ = self._judge(self.problem.run_library)
        if choices := self.contest.triton_launches(self.problem):
            self._enter(_TRITON, min(choices, key=lambda launch: min(self._time(launch, 5))))

    def enter_programs(self) -> None:
        for name, launch in self.problem.programs.items():
            self._enter(name, launch)
        self.launches |= self.problem.bounds
        self.errors |= dict.fromkeys(self.problem.bounds, 0)

    def enter_candidate(self, name: str, kernel: Future[tirxc.Kernel]) -> None:
        def launch() -> Sequence[torch.Tensor]:
            kernel.result()(*self.problem.inputs, *self.problem.outputs)
            return self.problem.outputs

        self.announce(name)
        try:
            self._enter(name, launch)
        except (tirxc.CompileError, tirxc.ArgumentError, OSError) as error:
            self.failures[name] = str(error)
        self.announce("")

    def _enter(self, name: str, launch: Launch) -> None:
        self.errors[name], self.failures[name] = self._judge(launch)
        if not self.failures[name]:
            self.launches[name] = launch

    def _judge(self, launch: Launch) -> tuple[float, str]:
        """The largest relative error of a result, and the complaints about them all."""
        for output in self.problem.outputs:
            output.fill_(math.nan if output.is_floating_point() else -1)
        pairs = zip(as_sequence(launch()), self.problem.references, strict=True)
        verdicts = [_compare(*pair, self.problem.tolerance) for pair in pairs]
        complaints = (complaint for _, complaint in verdicts if complaint)
        return max(error for error, _ in verdicts), "; ".join(complaints)

    def _time(self, launch: Launch, count: int) -> list[float]:
        """The milliseconds of each of `count` launches, from a cold L2 cache."""
        spans = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        # These give the host a head start, so that the GPU never waits for it within a span.
        for _ in range(count + 2):
            self.flush.zero_()
        for start, end in spans:
            self.flush.zero_()
            start.record()
            launch()
            end.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) for start, end in spans]

    def _time_in_turns(self) -> dict[str, float]:
        """The median milliseconds of each. They take turns, and a different one starts."""
        names = list(self.launches)
        estimate = min(self._time(self.problem.run_library, 3))
        count = min(math.ceil(_TURN_MILLISECONDS / estimate), _MOST_LAUNCHES_IN_A_TURN)
        times: dict[str, list[float]] = {name: [] for name in names}
        for turn in range(self.contest.turns):
            for place in range(len(names)):
                name = names[(turn + place) % len(names)]
                self.announce(name)
                times[name] += self._time(self.launches[name], count)
        self.announce("")
        return {name: statistics.median(samples) for name, samples in times.items()}

    def measure(self) -> list[Measurement]:
        times = self._time_in_turns()
        best = min(times[name] for name in self.contest.yardsticks if name in times)
        measurements = []
        for name in dict.fromkeys([*self.errors, *self.failures]):
            # A race may show only after many launches, so results are judged again.
            if name in times and name not in (self.contest.workload.library, *self.problem.bounds):
                self.announce(name)
                self._enter(name, self.launches[name])
                self.announce("")
            if failure := self.failures.get(name):
                measurements.append(Measurement(self.shape, name, failure))
                continue
            rate, unit = self.problem.rate(times[name] / 1e3)
            numbers = (times[name] * 1e3, rate, best / times[name], self.errors[name])
            measurements.append(Measurement(self.shape, name, "", *numbers, unit))
        return measurements

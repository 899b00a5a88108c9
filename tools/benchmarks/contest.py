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
from report import Measurement
from workloads import Launch, Problem, Sizes, Workload

_SAMPLES = Path(__file__).resolve().parents[2] / "samples"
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
    path = Path(file) if Path(file).exists() else _SAMPLES / file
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


@dataclass
class Contest:
    workload: Workload
    dtype: str
    #: Empty for the workload's samples.
    candidates: Sequence[str]
    with_triton: bool
    turns: int

    def run(
        self, shapes: Sequence[str], barred: Mapping[str, str], announce: Callable[[str], None]
    ) -> Iterator[list[Measurement]]:
        """Gives the measurements of each shape.

        `barred` holds the reasons for not running some candidates. `announce` is told the name of
        each candidate before it runs, and an empty name afterwards.
        """
        names = self.candidates or self.workload.samples[torch.cuda.get_device_capability()[0]]
        sizes = [self.workload.parse_shape(shape) for shape in shapes]
        with ThreadPoolExecutor() as pool:
            builds = [
                {name: pool.submit(build, name, size | {"dtype": self.dtype}) for name in names}
                for size in sizes
            ]
        torch.manual_seed(0)
        for shape, size, kernels in zip(shapes, sizes, builds, strict=True):
            problem = self.workload.make_problem(size, getattr(torch, self.dtype))
            heat = _Heat(self, problem, announce)
            heat.enter_peers()
            for name, kernel in kernels.items():
                if name in barred:
                    heat.failures[name] = barred[name]
                else:
                    heat.enter_candidate(name, kernel)
            yield heat.measure(shape)


class _Heat:
    """The contestants on one problem. Only those whose results are right are timed."""

    def __init__(self, contest: Contest, problem: Problem, announce: Callable[[str], None]) -> None:
        self.contest = contest
        self.problem = problem
        self.announce = announce
        self.flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device="cuda")
        self.launches: dict[str, Launch] = {}
        self.errors: dict[str, float] = {}
        self.failures: dict[str, str] = {}

    def enter_peers(self) -> None:
        # The library is the yardstick whatever its error, so that is only reported.
        library = self.contest.workload.library
        self.launches[library] = self.problem.run_library
        self.errors[library], _ = self._judge(self.problem.run_library)
        if self.contest.with_triton and (choices := self.problem.triton_launches()):
            self._enter("Triton", min(choices, key=lambda launch: min(self._time(launch, 5))))

    def enter_candidate(self, name: str, kernel: Future[tirxc.Kernel]) -> None:
        def launch() -> torch.Tensor:
            kernel.result()(*self.problem.inputs, self.problem.output)
            return self.problem.output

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
        """The relative error, and a complaint unless the result is right."""
        workload, reference = self.contest.workload, self.problem.reference
        tolerance = workload.tolerance[self.contest.dtype]
        self.problem.output.fill_(math.nan)
        error = (launch().float() - reference).abs()
        squares = reference.square()
        rms = (squares.mean(-1, keepdim=True) if workload.by_row else squares.mean()).sqrt()
        wrong = ~(error <= 4 * tolerance * (reference.abs() + rms))
        relative = float(error.norm() / reference.norm())
        complaint = f"WRONG: the relative error is {relative:.2e}"
        if count := int(wrong.sum()):
            first = [int(i) for i in torch.unravel_index(wrong.byte().argmax(), wrong.shape)]
            return relative, f"{complaint}; {count} elements are off, the first at {first}"
        return relative, "" if relative <= tolerance else complaint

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

    def measure(self, shape: str) -> list[Measurement]:
        times = self._time_in_turns()
        measurements = []
        for name in dict.fromkeys([*self.errors, *self.failures]):
            # A race may show only after many launches, so results are judged again.
            if name in times and name != self.contest.workload.library:
                self.announce(name)
                self._enter(name, self.launches[name])
                self.announce("")
            if failure := self.failures.get(name):
                measurements.append(Measurement(shape, name, failure))
                continue
            workload = self.contest.workload
            rate = self.problem.operations / times[name] * 1e3 / workload.unit_size
            ratio = times[workload.library] / times[name]
            numbers = (times[name] * 1e3, rate, ratio, self.errors[name])
            measurements.append(Measurement(shape, name, "", *numbers, workload.unit))
        return measurements

"""Times kernels against libraries and Triton on this machine's GPU; see docs/benchmarks.md."""

import argparse
import importlib.util
import multiprocessing
import sys
import traceback
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from contest import Contest, describe_machine
from report import Measurement, Report
from workloads import WORKLOADS

#: How long one contestant's turn may take before it counts as hung.
PATIENCE_SECONDS = 8
# This process never starts CUDA, so it can fork, which saves importing PyTorch again.
_FORK = multiprocessing.get_context("fork")


def precompile_peers(contest: Contest, shapes: Sequence[str]) -> None:
    workers = [_FORK.Process(target=contest.precompile_peers, args=(shape,)) for shape in shapes]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def work(
    contest: Contest, shapes: Sequence[str], barred: Mapping[str, str], pipe: Connection
) -> None:
    try:
        pipe.send(("machine", describe_machine()))
        for measurements in contest.run(shapes, barred, lambda name: pipe.send(("running", name))):
            pipe.send(("measured", measurements))
    except Exception:
        traceback.print_exc(limit=-2)


def supervise(contest: Contest, shapes: Sequence[str], report: Report, folder: Path | None) -> None:
    """Runs the contest in another process, since a kernel that faults or hangs takes that down.

    The contest then goes on in a new process, without the culprit, or else without the shape.
    """
    remaining = list(shapes)
    barred: dict[str, str] = {}
    while remaining:
        receiver, sender = _FORK.Pipe(duplex=False)
        worker = _FORK.Process(target=work, args=(contest, remaining, barred, sender))
        worker.start()
        sender.close()
        running, fate = "", "HUNG"
        try:
            while remaining and receiver.poll(PATIENCE_SECONDS if running else None):
                kind, content = receiver.recv()
                if kind == "machine":
                    report.machine = content
                elif kind == "running":
                    running = content
                else:
                    remaining.pop(0)
                    report.measurements += content
                    print(*content, sep="\n", flush=True)
                    if folder:
                        report.write_numbers(folder)
        except EOFError:
            fate = "FAULTED"
        finally:
            worker.kill()
            worker.join()
        if not report.machine:
            sys.exit("the benchmark could not start")
        if remaining and running and running not in barred:
            barred[running] = f"{fate} at {remaining[0]}"
        elif remaining:
            failure = Measurement(remaining.pop(0), contest.workload.library, "THE SHAPE FAILED")
            report.measurements.append(failure)
            print(failure, flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument("workload", nargs="?", choices=WORKLOADS, help="by default, each in turn")
    parser.add_argument(
        "candidates",
        nargs="*",
        metavar="CANDIDATE",
        help="a file, or a path under samples/, with options: 'gemm/auto.tirx --stages 3'",
    )
    parser.add_argument(
        "--shapes", nargs="+", help="as in 4096 128x8192x8192 4x16x16x4096x128c lora"
    )
    dtypes = ["float16", "bfloat16"]
    parser.add_argument("--dtypes", nargs="+", choices=dtypes, default=["bfloat16"])
    parser.add_argument("--turns", type=int, default=20, help="how many each contestant gets")
    parser.add_argument("--no-triton", action="store_true", help="save Triton's compile time")
    parser.add_argument("--out", type=Path, help="a folder for the tables, charts and JSON")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be positive")
    if options.shapes and not options.workload:
        parser.error("--shapes needs a workload")
    for shape in options.shapes or ():
        try:
            WORKLOADS[options.workload].parse_shape(shape)
        except ValueError:
            parser.error(f"{shape} is not a shape of {options.workload}")
    return options


def main() -> int:
    options = parse_arguments()
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    reports = []
    for name in [options.workload] if options.workload else WORKLOADS:
        workload = WORKLOADS[name]
        if workload.needs and not importlib.util.find_spec(workload.needs):
            lack = f"the peer of {name} needs the Python module {workload.needs}"
            if options.workload:
                sys.exit(lack)
            print(f"skipped: {lack}", flush=True)
            continue
        for dtype in options.dtypes:
            contest = Contest(
                workload, dtype, options.candidates, not options.no_triton, options.turns
            )
            yardstick = " and ".join(contest.yardsticks)
            if len(contest.yardsticks) > 1:
                yardstick = f"the faster of {yardstick}"
            reports.append(Report(f"{name}-{dtype}", yardstick))
            shapes = options.shapes or workload.shapes
            if workload.precompile_peers:
                precompile_peers(contest, shapes)
            supervise(contest, shapes, reports[-1], options.out)
    for report in reports:
        print(f"\n{report.table()}", end="", flush=True)
        if options.out:
            report.write_numbers(options.out)
            report.write_chart(options.out)
    return any(item.failure for report in reports for item in report.measurements)


if __name__ == "__main__":
    sys.exit(int(main()))

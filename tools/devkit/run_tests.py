"""Runs the Catch2 programs, lit and pytest, each even if another failed."""

import argparse
import subprocess
import sys
from pathlib import Path

import support
from checkout import BUILD, JOBS, LLVM_BIN, ROOT, report, resolve

TESTS = ROOT / "test"
PYTEST_FOUND_NOTHING = 5


def holding(paths: list[Path], *patterns: str) -> list[Path]:
    """The paths that are, or contain, a file that matches."""
    return [
        path
        for path in paths
        if any(path.match(pattern) or any(path.rglob(pattern)) for pattern in patterns)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev test")
    parser.add_argument("--slow", action="store_true")
    parser.add_argument("paths", nargs="*", default=[TESTS])
    options = parser.parse_args()
    paths = resolve(options.paths)
    passed = {}

    for suite in sorted(TESTS.glob("Unit/*/CMakeLists.txt")):
        if any(suite.is_relative_to(path) or path.parent == suite.parent for path in paths):
            name = suite.parent.name + "Tests"
            passed[name] = subprocess.call([BUILD / "bin" / name], cwd=ROOT) == 0

    if lit_paths := holding(paths, "*.tirx", "*.mlir", "*.test"):
        lit = [sys.executable, str(LLVM_BIN / "lit"), "-sv", "--allow-empty-runs", f"-j{JOBS}"]
        passed["lit"] = subprocess.call([*lit, *map(str, lit_paths)]) == 0

    if pytest_paths := holding(paths, "test_*.py"):
        pytest = [sys.executable, "-m", "pytest", "-q", f"-n{JOBS}"]
        if not options.slow:
            pytest += ["-m", "not slow"]
        environment = support.python_environment() if support.is_sanitized() else None
        status = subprocess.call([*pytest, *pytest_paths], cwd=ROOT, env=environment)
        if status != PYTEST_FOUND_NOTHING:
            passed["pytest"] = status == 0
    return report(passed)


if __name__ == "__main__":
    sys.exit(main())

"""Runs the formatters and linters over the checkout, or over the paths given."""

import subprocess
import sys
from pathlib import Path

import tidy
from checkout import ROOT, report, resolve


def list_files(paths: list[Path]) -> list[Path]:
    """The files under `paths` that git tracks or would track."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = subprocess.check_output([*command, *paths], cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def succeeds(*command: str | Path) -> bool:
    return subprocess.call(command, cwd=ROOT) == 0


def main() -> int:
    files = list_files(resolve(sys.argv[1:]))
    passed = {}
    if python := [file for file in files if file.suffix in (".py", ".pyi")]:
        passed["ruff format"] = succeeds("ruff", "format", "-q", "--diff", *python)
        passed["ruff"] = succeeds("ruff", "check", "-q", *python)
    if typed := [file for file in python if not file.is_relative_to(ROOT / "test")]:
        passed["mypy"] = succeeds("mypy", "--no-error-summary", *typed)
    if native := [file for file in files if file.suffix in (".c", ".cpp", ".cu", ".h")]:
        passed["clang-format"] = succeeds("clang-format-22", "--dry-run", "--Werror", *native)
        passed["clang-tidy"] = tidy.check(native)
    return report(passed)


if __name__ == "__main__":
    sys.exit(main())

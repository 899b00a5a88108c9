"""The places and settings that tools/dev hands to its Python scripts."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TIRX_BUILD_DIR", ROOT / "build")).resolve()
CACHE = Path(os.environ["TIRX_CACHE"])
JOBS = int(os.environ["TIRX_JOBS"])
#: Holds lit and FileCheck.
LLVM_BIN = Path(shutil.which("clang++-22") or "").resolve().parent


def resolve(arguments: Sequence[str]) -> list[Path]:
    """Makes a command line's paths absolute, and exits if one is not in the checkout."""
    paths = [Path(argument).resolve() for argument in arguments]
    for path in paths:
        if not path.exists() or not path.is_relative_to(ROOT):
            print(f"tools/dev: {path} is not a file or folder of this checkout", file=sys.stderr)
            sys.exit(2)
    return paths


def report(passed: dict[str, bool]) -> int:
    """Prints the verdict on the steps that ran, and returns the exit status."""
    if not passed:
        print("tools/dev: these paths hold nothing to run", file=sys.stderr)
        return 2
    print("; ".join(f"{step}: {'passed' if ok else 'FAILED'}" for step, ok in passed.items()))
    return 0 if all(passed.values()) else 1

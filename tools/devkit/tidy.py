"""clang-tidy, with its results cached by content and shared between checkouts."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from checkout import BUILD, CACHE, JOBS, ROOT

TIDY = "clang-tidy-22"
INCLUDE = re.compile(rb'^\s*#\s*(?:include|embed)\s*["<](.+?)[">]', re.MULTILINE)
#: Stands for the checkout's path in keys and stored results.
ROOT_MARK = "<checkout>"


@functools.cache
def included_names(file: Path) -> list[str]:
    return [name.decode() for name in INCLUDE.findall(file.read_bytes())]


@dataclass
class Unit:
    """A source file and how the build compiles it."""

    source: Path
    command: str

    def inputs(self) -> set[Path]:
        """The source and the headers it reaches, apart from the system's."""
        folders = [Path(flag[2:]) for flag in shlex.split(self.command) if flag.startswith("-I")]
        found = {self.source}
        pending = [self.source]
        while pending:
            file = pending.pop()
            for name in included_names(file):
                candidates = (folder / name for folder in [file.parent, *folders])
                header = next((path.resolve() for path in candidates if path.is_file()), None)
                if header and header not in found:
                    found.add(header)
                    pending.append(header)
        return found

    def key(self, version: str) -> str:
        configs = [folder / ".clang-tidy" for folder in self.source.parents]
        digest = hashlib.sha256((version + self.command).replace(str(ROOT), ROOT_MARK).encode())
        for file in [*sorted(self.inputs()), *filter(Path.is_file, configs)]:
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        return digest.hexdigest()


def findings(unit: Unit, version: str) -> str:
    """What clang-tidy says about a unit; empty if it is clean."""
    entry = CACHE / "clang-tidy" / unit.key(version)
    if entry.exists():
        return entry.read_text().replace(ROOT_MARK, str(ROOT))
    print(f"clang-tidy {unit.source.relative_to(ROOT)}", flush=True)
    run = subprocess.run(
        [TIDY, "--quiet", "-p", BUILD, unit.source], capture_output=True, text=True, check=False
    )
    if run.returncode != 0 and (not run.stdout or "[clang-diagnostic-error]" in run.stdout):
        # A crash or a broken build says nothing about the content.
        return f"{run.stdout}{run.stderr}clang-tidy failed on {unit.source}\n"
    entry.parent.mkdir(exist_ok=True)
    partial = entry.with_suffix(f".{os.getpid()}")
    partial.write_text(run.stdout.replace(str(ROOT), ROOT_MARK))
    partial.replace(entry)
    return run.stdout


def select_units(files: list[Path]) -> list[Unit]:
    """The units among `files`, and one more for each header that those do not reach."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    units = {Path(entry["file"]): Unit(Path(entry["file"]), entry["command"]) for entry in entries}
    selected = [units[file] for file in files if file in units]
    headers = {file for file in files if file.suffix == ".h"}
    for unit in [*selected, *units.values()]:
        if headers and not unit.source.is_relative_to(BUILD) and headers & unit.inputs():
            headers -= unit.inputs()
            if unit not in selected:
                selected.append(unit)
    return selected


def check(files: list[Path]) -> bool:
    ninja = ["ninja", "-C", str(BUILD), f"-j{JOBS}", "--quiet"]
    if subprocess.call([*ninja, "build.ninja"]) != 0:
        return False
    units = select_units(files)
    # Compiling a unit brings its generated and precompiled headers up to date.
    if units and subprocess.call([*ninja, *(f"{unit.source}^" for unit in units)]) != 0:
        return False
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    clean = True
    with ThreadPoolExecutor(JOBS) as pool:
        for text in pool.map(lambda unit: findings(unit, version), units):
            print(text, end="", flush=True)
            clean &= not text
    return clean

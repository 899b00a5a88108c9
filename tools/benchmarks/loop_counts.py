"""Counts the machine instructions in a kernel's main loops; see docs/back-end.md."""

import argparse
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import builds
import support

#: The work that marks a main loop, and the opcodes that do it.
WORK = {
    "MMA": r"UTC\w*MMA|[HQI]GMMA",
    "TMA load": "UTMALDG",
    "exp2": r"MUFU\.EX2",
    "TMEM load": "LDTM",
}

INSTRUCTION = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(@\S+\s+)?([A-Z][\w.]*)([^;]*);")


@dataclass
class Code:
    opcodes: list[str]
    successors: list[list[int]]

    def count(self, pattern: str, places: set[int]) -> int:
        return sum(bool(re.match(pattern, self.opcodes[place])) for place in places)


def disassemble(cubin: Path) -> Code:
    listing = subprocess.check_output([support.cuda_tool("nvdisasm"), "-c", cubin], text=True)
    labels: dict[str, int] = {}
    instructions: list[tuple[str, ...]] = []
    for line in listing.splitlines():
        if line.startswith(".L_"):
            labels[line.rstrip(":")] = len(instructions)
        elif match := INSTRUCTION.search(line):
            instructions.append(match.groups(""))
    successors = []
    for place, (guard, opcode, operands) in enumerate(instructions):
        jumps = opcode.startswith(("BRA", "BRX"))
        targets = [labels[label] for label in re.findall(r"\.L_\w+", operands) if jumps]
        is_conditional = guard or (opcode.startswith("BRA") and re.search(r"P\d|UR\d", operands))
        if is_conditional or not (jumps or opcode.startswith(("EXIT", "RET"))):
            targets.append(place + 1)
        successors.append(targets)
    return Code([opcode for _, opcode, _ in instructions], successors)


def reach(edges: list[list[int]], starts: list[int], within: set[int]) -> set[int]:
    seen: set[int] = set()
    pending = list(starts)
    while pending:
        place = pending.pop()
        if place in within and place not in seen:
            seen.add(place)
            pending += edges[place]
    return seen


def find_loops(code: Code) -> list[set[int]]:
    """The natural loops, each as the places of its instructions, in the order of the code."""
    everything = set(range(len(code.opcodes)))
    predecessors: list[list[int]] = [[] for _ in range(len(everything) + 1)]
    for place in reach(code.successors, [0], everything):
        for target in code.successors[place]:
            predecessors[target].append(place)
    loops = []
    for header in sorted(place for place in everything if len(predecessors[place]) > 1):
        others = everything - {header}
        dominated = others - reach(code.successors, [0], others)
        if body := reach(predecessors, predecessors[header], dominated):
            loops.append(body | {header})
    return loops


def report(compiler: str, code: Code) -> None:
    everything = set(range(len(code.opcodes)))
    print(f"{compiler}: {len(everything)} instructions, {code.count('STL|LDL', everything)} local")
    loops = find_loops(code)
    for name, pattern in WORK.items():
        working = [loop for loop in loops if code.count(pattern, loop)]
        for loop in working:
            if not any(inner < loop for inner in working):
                work = code.count(pattern, loop)
                print(f"  {name:10}{len(loop):6} instructions /{work:4} = {len(loop) / work:6.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    builds.add_kernel_arguments(parser)
    kernel = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        builds.with_tirxc(kernel, cubin)
        report("tirxc", disassemble(cubin))
        if kernel.tvm:
            builds.with_tvm(kernel, cubin)
            report("apache-tvm", disassemble(cubin))


if __name__ == "__main__":
    main()

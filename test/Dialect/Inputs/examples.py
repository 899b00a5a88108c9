"""Prints the example of each op of a dialect as a file for --split-input-file.

Usage: examples.py FOLDER_OF_TD_FILES

The dialect's own description has a kernel, into which each example is put.
"""

import re
import sys
import textwrap
from pathlib import Path

OP = re.compile(r'^def \w+ : \w+Op<"(\w+)"(.*?)^}$', re.M | re.S)
EXAMPLE = re.compile(r"```mlir\n(.*?) *```", re.S)
PLACE = "  // An op's example goes here.\n"


def main(folder):
    (frame,) = EXAMPLE.findall((folder / "Base.td").read_text())
    before, after = textwrap.dedent(frame).split(PLACE)
    ops = [op for path in sorted(folder.glob("*.td")) for op in OP.findall(path.read_text())]
    assert ops
    for name, definition in ops:
        examples = [textwrap.dedent(example) for example in EXAMPLE.findall(definition)]
        assert any(re.search(rf"\.{name}\b", text) for text in examples), f"{name} has no example"
        for text in examples:
            print(f"// {name}\n{text if name == 'kernel' else before + text + after}// -----")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Compiles each case of a test file, and compares the diagnostics with its comments.

Usage: expect_diagnostics.py FILE [TIRXC_OPTION]...

Lines of `# -----` divide the file. The first part is put before each of the others. A line that
should get a diagnostic ends in `# error: TEXT` or `# warning: TEXT`, where TEXT is a part of the
message; the comment may also stand alone on the line before.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

EXPECTATION = re.compile(r"(\S.*)?# (error|warning): (.*)")


def check_case(lines, options):
    expected = [
        (number + (match[1] is None), match[2], match[3])
        for number, line in enumerate(lines, 1)
        if (match := EXPECTATION.search(line))
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.tirx")
        path.write_text("\n".join(lines) + "\n")
        emit = [] if "--emit" in options else ["--emit", "mlir"]
        command = ["tirxc", path, *emit, "-o", "-", *options]
        result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    found = re.findall(r"^\S*case\.tirx:(\d+):\d+: (error|warning): (.*)", result.stderr, re.M)
    matches = len(found) == len(expected) and all(
        (int(line), severity) == want[:2] and want[2] in message
        for (line, severity, message), want in zip(found, expected, strict=True)
    )
    if matches and result.returncode == any(want[1] == "error" for want in expected):
        return True
    print(f"expected {expected}, but the status is {result.returncode}, with:\n{result.stderr}")
    return False


def main(path, *options):
    prelude, *cases = [part.split("\n") for part in Path(path).read_text().split("\n# -----\n")]
    assert cases
    start = len(prelude)
    passed = True
    for case in cases:
        # Blank lines keep the numbers that the lines have in the file.
        passed &= check_case(prelude + [""] * (start + 1 - len(prelude)) + case, options)
        start += 1 + len(case)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Files as people save them compile to the same instructions as a clean one."""

import pytest

import support

CLEAN = '''from tirx import T


def fill(size=32):
    """A text of
    two lines."""

    @T.prim_func
    def kernel(A: T.Buffer((size,), "int32")):
        lane = T.thread_id([size])
        A[lane] = len(fill.__name__ + """
""")

    return kernel
'''

HOST_CODE = """

import argparse
import torch


def main():
    size = argparse.ArgumentParser().parse_args().size
    print(fill(size), torch.zeros(size, device="cuda"))


if __name__ == "__main__":
    main()
"""

VARIANTS = {
    "crlf.tirx": CLEAN.replace("\n", "\r\n"),
    "bom.tirx": "\ufeff" + CLEAN,
    "tabs.tirx": CLEAN.replace("    ", "\t"),
    "unterminated.tirx": CLEAN.rstrip(),
    "noyau é 核.tirx": CLEAN.replace("lane", "线程").replace("import T", "import T  # größe"),
    "host.py": CLEAN + HOST_CODE,
}


def instructions(path, text):
    path.write_bytes(text.encode())
    ptx = support.tirxc(path, "--emit", "ptx", "-o", "-").stdout
    return [line for line in ptx.splitlines() if line.startswith("\t") and line[1].isalpha()]


@pytest.mark.parametrize("name", VARIANTS)
def test_same_instructions(name, tmp_path):
    expected = instructions(tmp_path / "clean.tirx", CLEAN)
    assert any("st.global" in line for line in expected)
    assert instructions(tmp_path / name, VARIANTS[name]) == expected

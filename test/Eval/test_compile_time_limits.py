"""What compile-time code cannot do: run away, or reach the machine."""

import re
import resource
import textwrap

import pytest

import support


def kernel(body, before=""):
    header = '@T.prim_func\ndef kernel(A: T.Buffer((8,), "int32"), n: T.int32):\n'
    return f"from tirx import T, Tx\n{before}\n{header}{textwrap.indent(body, '    ')}"


DESCEND = "@T.inline\ndef descend(n):\n    if n > 0: descend(n)"
LIMITS = {
    "source": ("#" * (16 << 20), "more than the limit of 16777216"),
    "brackets": ("(" * 10**6, "brackets are nested more than 200 deep"),
    "blocks": ("".join(" " * i + "if 1:\n" for i in range(200)), "nested more than 100 deep"),
    "tree": ("1 + " * 10**6 + "1", "nested or chained more than 1000 deep"),
    "digits": ("9" * 10**6, "more than 4300 digits"),
    "steps": ("while True: pass", "more than 30000000 steps"),
    "memory": ("a = 'a' * 10**6\n[a + 'b' for _ in range(10**6)]", "more than 512 MiB"),
    "list": ("[0] * 10**9", "at most 4194304 elements"),
    "string": ("'ab' * 10**9", "at most 4194304 elements"),
    "dict": ("d = {}\nfor i in range(10**9): d[i] = 0", "at most 4194304 elements"),
    "integer": ("2**10**9", "at most 16384 bits"),
    "calls": ("def f(): return f()\nf()", "calls are nested more than 1000 deep"),
    "cycle": ("a = []\na.append(a)\nrepr(a)", "nested too deeply"),
    "classes": ("A = object\nwhile True:\n    class A(A): pass", "at most 100 classes"),
    "branches": (kernel("descend(n)", DESCEND), "nested more than 500 deep"),
    "operations": (
        kernel("x = 0\nfor _ in [0] * 10**6: x = n + 1 + 2 + 3"),
        "at most 1000000 operations",
    ),
    "unrolled": (kernel("for i in T.unroll(10**7): A[n] = i"), "past 1000000 operations"),
    "registers": (kernel("Tx.zero(T.alloc_local((4097,)))"), "the limit is 4096"),
}


def refusal(folder, source, **keywords):
    (folder / "k.tirx").write_text(source + "\n")
    stderr = support.tirxc("k.tirx", "-o", "k.ptx", cwd=folder, status=1, **keywords).stderr
    assert re.match(r"k\.tirx:\d+:\d+: error: ", stderr), stderr
    return stderr


@pytest.mark.parametrize("limit", LIMITS)
def test_refused_within_the_caps(limit, tmp_path):
    source, message = LIMITS[limit]
    assert message in refusal(tmp_path, source, preexec_fn=support.caps()).splitlines()[0]


@pytest.mark.parametrize(
    "source",
    [
        "print(open('notes.txt').read())",
        "open('made.txt', 'w').write('x')",
        "import io; print(io.open('notes.txt').read())",
        "from pathlib import Path; Path('made.txt').write_text('x')",
        "import numpy; print(numpy.loadtxt('notes.txt'))",
        "import os; os.remove('notes.txt')",
        "import os; os.system('touch made.txt')",
        "import subprocess; subprocess.run(['touch', 'made.txt'])",
        "import ctypes; ctypes.CDLL(None)",
        "exec('1')",
        "input()",
    ],
)
def test_no_files_and_no_programs(source, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    stderr = refusal(tmp_path, source)
    assert re.search("is not available|can be imported but not used|has no attribute", stderr)
    assert "private" not in stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["k.tirx", "notes.txt"]


@pytest.mark.skipif(support.is_sanitized(), reason="AddressSanitizer needs terabytes of addresses")
def test_too_little_room_for_the_stack(tmp_path):
    (tmp_path / "k.tirx").write_text(kernel("A[n] = 0"))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    result = support.tirxc("k.tirx", "-o", "k.ptx", cwd=tmp_path, status=3, preexec_fn=cap)
    assert "too little memory" in result.stderr

"""Sources as editors and web pages leave them."""

import subprocess
from pathlib import Path

import pytest

import support

CLEAN = (Path(__file__).parent / "Inputs/scale.tirx").read_text()
HOST_CODE = """
import argparse
import torch

if __name__ == "__main__":
    print(torch.randn(argparse.ArgumentParser().parse_args().size, device="cuda"))
"""


def cubin_of(folder, text, name="scale.tirx"):
    (folder / name).write_bytes(text.encode())
    support.tirxc(name, "--entry=scale", "-o", "k.cubin", cwd=folder)
    return folder / "k.cubin"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("entry()", "entry()  # größe \u201c行\u201d\u00a0"),
        CLEAN + HOST_CODE,
        CLEAN.replace("    ", "\t"),
        CLEAN.replace("step", "步"),
        (CLEAN + 'assert """a\nb""" == "a\\nb"\n').replace("\n", "\r\n"),
    ],
    ids=[
        "crlf",
        "cr",
        "bom",
        "unterminated",
        "comment",
        "host-code",
        "tabs",
        "name",
        "crlf-in-string",
    ],
)
def test_same_cubin(tmp_path, text):
    assert cubin_of(tmp_path, text).read_bytes() == cubin_of(tmp_path, CLEAN).read_bytes()


def machine_code(cubin):
    return subprocess.check_output([support.cuda_tool("nvdisasm"), "-c", "-hex", cubin], text=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("noyau é 核 (1).tirx", CLEAN),
        ("scale.py", CLEAN + HOST_CODE),
        ("scale.py", f"import torch\n\ndef main():\n    torch.zeros(8)\n\n{CLEAN}{HOST_CODE}"),
    ],
    ids=["path", "py", "host-code-around"],
)
def test_same_machine_code(tmp_path, name, text):
    """The cubins differ because they record the source's name and lines."""
    expected = machine_code(cubin_of(tmp_path, CLEAN))
    assert "STG" in expected
    assert machine_code(cubin_of(tmp_path, text, name)) == expected


@pytest.mark.parametrize("name", ['é "x".tirx', 'a\\"\\.tirx', "a\nb %s {c}.tirx"])
def test_names_stay_text(tmp_path, name):
    cubin_of(tmp_path, CLEAN.replace("factor", "größe").replace("column <", "column - 1 <"), name)
    findings = support.check(tmp_path / name, {"größe": 2}, entry="scale", schedules=1)
    assert {Path(finding["file"]).name for finding in findings} == {name}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (CLEAN.encode("utf-16"), "encoded in UTF-16 or UTF-32; save it as UTF-8"),
        ("größe = 1".encode("latin-1"), "is not valid UTF-8"),
        (b"x = 1\n\0\0\0\0", "contains a zero byte"),
        ("x =\u00a01".encode(), "replace it with an ordinary space"),
        ("x = \u2018a\u2019".encode(), "replace it with a straight `'`"),
        ("x = 2 \u00d7 3".encode(), "replace it with `*`"),
        ("x = \u2026".encode(), "replace it with `...`"),
        (b"x = 1 \\ \n+ 2", "must be its last character"),
        (b"if x:\n\ty\n        z", "mix tabs and spaces"),
        (b"x = " + b"(" * 10**5, "brackets are nested more than"),
        (b"x = " + b"1 + " * 10**5 + b"1", "nested or chained more than"),
        (b"x = " + b"9" * 10**6, "this number has more than"),
    ],
    ids=range(12),
)
def test_the_cause_is_named(tmp_path, contents, message):
    (tmp_path / "k.tirx").write_bytes(contents)
    result = support.tirxc("k.tirx", cwd=tmp_path, status=1, errors="replace")
    assert message in result.stderr.splitlines()[0]
    assert len(result.stderr) < 2000

"""The manual's examples do what it says, and its links lead somewhere.

A `python` block whose first line is `# NAME` is the file NAME. A later `console` block of that page
holds commands and all that they print, where `...` stands for any text. A `diff` block edits the
last file, for the next `console` block only.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys

import pytest

import support

PAGES = sorted([*support.ROOT.glob("*.md"), *support.ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
PROGRAMS = {"tirxc": support.TIRXC, "python": sys.executable}


def blocks(page):
    text = page.read_text()
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        yield f"{page.name}:{line}", *block.groups()


def patched(text, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert text.count(old) == 1, diff
    return text.replace(old, new)


def transcripts(page):
    files, edited = {}, {}
    for place, language, body in blocks(page):
        if language == "python" and (header := re.match(r"# (\S+)\n", body)):
            name = header[1]
            files[name] = body
        elif language == "diff" and files:
            edited = {name: patched(files[name], body)}
        elif language == "console" and files:
            yield pytest.param(files | edited, body, id=place)
            edited = {}


def whole_kernels(page):
    for place, language, body in blocks(page):
        if language == "python" and re.match(r"(import .*\n+)*from tirx ", body):
            yield pytest.param(body, id=place)


def in_all_pages(find):
    return [case for page in PAGES for case in find(page)]


@pytest.mark.parametrize(("files", "transcript"), in_all_pages(transcripts))
def test_transcript(files, transcript, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    environment = os.environ | {
        "CUDA_VISIBLE_DEVICES": "",
        "PYTHONPATH": str(support.ROOT / "tools/python"),
        "TIRXC": str(support.TIRXC),
        "TIRX_CACHE": str(tmp_path / "cache"),
    }
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M)
    assert steps
    for command, expected in steps:
        program, *arguments = shlex.split(command)
        result = subprocess.run(
            [PROGRAMS[program], *arguments],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        matches = doctest.OutputChecker().check_output(expected, result.stdout, doctest.ELLIPSIS)
        assert matches, f"$ {command}\n{result.stdout}"
        assert result.returncode == ("error: " in expected)


@pytest.mark.parametrize("source", in_all_pages(whole_kernels))
def test_listing_compiles(source, tmp_path):
    """Listings without a transcript, with 256 for each size that has no default."""
    (tmp_path / "k.tirx").write_text(source)
    factory = re.search(r"(?<!prim_func\n)^def \w+\((.*)\):", source, re.M)
    sizes = re.findall(r"(?:^|, )(\w+)(?=,|$)", factory[1]) if factory else []
    support.tirxc("k.tirx", *support.flags(dict.fromkeys(sizes, 256)), cwd=tmp_path)


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []

"""The manual's examples do what it says, and its links lead somewhere.

A `python` block whose first line is `# NAME` is the file NAME. A later `console` block of that page
holds commands and all that they print, where `...` stands for any text. A `diff` block edits the
last file, for the next `console` block only. A block that follows "From `NAME.tirx`:" quotes a
sample. Any other `python` block is a whole source, or else a part of a kernel.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import support

PAGES = sorted([*support.ROOT.glob("*.md"), *support.ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
QUOTE = re.compile(r"From\s`([\w/]+\.tirx)`:\n\n```python\n(.*?)^```$", re.M | re.S)
PROGRAMS = {"tirxc": support.TIRXC, "python": sys.executable}


def blocks(page):
    text = QUOTE.sub(lambda quote: "\n" * quote[0].count("\n"), page.read_text())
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
        elif language == "console" and (files or re.match(r"\$ tirxc (layout|explain)", body)):
            yield pytest.param(files | edited, body, id=place)
            edited = {}


def listings(kind):
    def find(page):
        for place, language, body in blocks(page):
            if language == "python" and kind_of(body) == kind:
                yield pytest.param(body, id=place)

    return find


def kind_of(listing):
    if re.match(r"# \S+\n", listing):
        return "file"
    if listing.startswith("import tirxc"):
        return "host"
    return "source" if re.match(r"(import .*\n+)*from tirx ", listing) else "fragment"


def in_all_pages(find):
    return [case for page in PAGES for case in find(page)]


def environment(folder, program="python"):
    return (support.python_environment() if program == "python" else os.environ) | {
        "CUDA_VISIBLE_DEVICES": "",
        "TIRX_CACHE": str(folder / "cache"),
    }


@pytest.mark.parametrize(("files", "transcript"), in_all_pages(transcripts))
def test_transcript(files, transcript, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "samples").symlink_to(support.SAMPLES)
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M)
    assert steps
    for command, expected in steps:
        program, *arguments = shlex.split(command)
        result = subprocess.run(
            [PROGRAMS[program], *arguments],
            cwd=tmp_path,
            env=environment(tmp_path, program),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        matches = doctest.OutputChecker().check_output(expected, result.stdout, doctest.ELLIPSIS)
        assert matches, f"$ {command}\n{result.stdout}"
        assert result.returncode == ("error: " in expected)


@pytest.mark.parametrize("source", in_all_pages(listings("source")))
def test_listing_compiles(source, tmp_path):
    """Listings without a transcript, with 256 for each size that has no default."""
    (tmp_path / "k.tirx").write_text(source)
    factory = re.search(r"(?<!prim_func\n)^def \w+\((.*)\):", source, re.M)
    sizes = re.findall(r"(?:^|, )(\w+)(?=,|$)", factory[1]) if factory else []
    support.tirxc("k.tirx", *support.flags(dict.fromkeys(sizes, 256)), cwd=tmp_path)


AROUND_FRAGMENTS = """
from tirx import T, Tx
@T.prim_func
def kernel(X: T.Buffer((8,), "float32"), pair: T.uint64, step: T.int32, i: T.int32):
    T.thread_id([128])
    lane = T.lane_id([32])
    stages = T.meta_var(2)
    a_tile = T.alloc_shared((64, 64), "float16", layout=T.shared_layout((64, 64), "float16"))
    b_tile = T.alloc_shared((128, 64), "float16", layout=T.shared_layout((128, 64), "float16"))
    pointer = a_tile.ptr_to([0, 0])
    a, b, c, d, value = X[0], X[1], X[2], X[3], T.uint32(1)
"""


@pytest.mark.parametrize("fragment", in_all_pages(listings("fragment")))
def test_fragment_compiles(fragment, tmp_path):
    x = "x: T.float32[2]" if "x[" in fragment else "x = X[4]"
    source = AROUND_FRAGMENTS + textwrap.indent(f"{x}\n{fragment}", "    ")
    (tmp_path / "k.tirx").write_text(source)
    support.tirxc("k.tirx", "--arch", "sm_90a", cwd=tmp_path)


@pytest.mark.parametrize("script", in_all_pages(listings("host")))
def test_host_listing_runs(script, tmp_path):
    """It multiplies `a` by `b` into `d`."""
    shapes = [(8, 128), (256, 128), (8, 256)]
    before = f"import numpy\na, b, d = (numpy.ones(shape, 'float16') for shape in {shapes})\n"
    command = [sys.executable, "-c", before + script + "assert (d == 128).all()"]
    subprocess.run(command, cwd=support.ROOT, env=environment(tmp_path), check=True, timeout=600)


def quotes(page):
    return [pytest.param(*quote, id=quote[0]) for quote in QUOTE.findall(page.read_text())]


@pytest.mark.parametrize(("name", "quote"), in_all_pages(quotes))
def test_quote_is_in_its_sample(name, quote):
    sources = [path.read_text() for path in support.SAMPLES.rglob(name)]
    indented = [textwrap.indent(quote, "    " * depth) for depth in range(5)]
    assert any(lines in source for lines in indented for source in sources)


def test_the_readme_leads_to_every_page():
    readme = (support.ROOT / "README.md").read_text()
    linked = set(re.findall(r"\]\(docs/([\w-]+)\.md", readme))
    assert linked == {page.stem for page in support.ROOT.glob("docs/*.md")}


@pytest.mark.parametrize(("dialect", "library"), [("tirx", "Dialect"), ("tile", "Automatic")])
def test_the_reference_has_every_op(dialect, library):
    definitions = (support.ROOT / "include/tirx" / library).glob("*.td")
    ops = re.findall(r'^def \w+ : \w+Op<"(\w+)"', "".join(map(Path.read_text, definitions)), re.M)
    page = (support.BUILD / "reference" / f"{dialect}-dialect.md").read_text()
    assert ops
    assert sorted(re.findall(rf"^### `{dialect}\.(\w+)`", page, re.M)) == sorted(ops)


def spans(pattern):
    """The matches of `pattern` in the code spans of the manual's prose."""
    pages = [page for page in PAGES if page.name not in ("CHANGELOG.md", "editions.md")]
    code = re.findall(r"`([^`\n]+)`", "".join(map(prose, pages)))
    return sorted({found for span in code for found in re.findall(pattern, span)})


def test_the_library_has_the_names(tmp_path):
    names = spans(r"(?<![\w.])Tx?(?:\.\w+)+")
    assert len(names) > 50
    (tmp_path / "k.tirx").write_text("\n".join([AROUND_FRAGMENTS, *names]))
    support.tirxc("k.tirx", "--emit", "mlir", cwd=tmp_path)


def test_the_tree_has_the_paths():
    paths = spans(r"^(?:lib|include|stdlib|test|tools|samples|grammar)/[\w./-]*$")
    assert len(paths) > 20
    missing = [path for path in paths if not (support.ROOT / path).exists()]
    assert missing == ["stdlib/a/b.tirx", "stdlib/a/b/__init__.tirx", "test/Unit/X/"]  # patterns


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

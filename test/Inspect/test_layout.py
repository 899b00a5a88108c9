"""`tirxc layout` shows the places that the PTX ISA gives."""

from xml.etree import ElementTree

import pytest

from support import SAMPLES, flags, tirxc

HOPPER = [
    SAMPLES / "gemm" / "hopper.tirx",
    *flags({"M": 64, "N": 64, "K": 64, "tiling": (64, 64)}, arch="sm_90a"),
]


def cells(*arguments):
    """The table's cells, by the labels of their rows and columns."""
    columns, *rows = tirxc("layout", *arguments).stdout.split("\n\n")[1].splitlines()
    return {
        (row.split()[0], int(column)): cell
        for row in rows
        for column, cell in zip(columns.split(), row.split()[1:], strict=True)
    }


@pytest.mark.parametrize(
    "subject",
    [["wgmma_layout(64, 64)", "--shape=64,64", "--dtype=float32"], [*HOPPER, "--buffer=sums"]],
    ids=["expression", "buffer"],
)
def test_registers(subject):
    expected = {}
    for thread in range(128):
        for register in range(32):
            row = thread // 32 * 16 + thread % 32 // 4 + register // 2 % 2 * 8
            column = register // 4 * 8 + thread % 4 * 2 + register % 2
            expected[str(row), column] = f"t{thread}:r{register}"
    assert cells(*subject, "--rows=:", "--columns=:") == expected


def test_banks():
    expected = {}
    for row in range(8):
        for chunk in range(8):
            byte = row * 128 + (chunk ^ row) * 16
            expected[f"1,{row}", chunk * 8] = f"b{byte // 4 % 32}:+{64 * 128 + byte}"
    assert cells(*HOPPER, "-Dstages=2", "--buffer=a_tiles", "--rows=64:72") == expected


def test_tmem_cells():
    table = cells("TileLayout(S[(128, 8) : (1@TLane, 1@TCol)])", "--rows=100:101", "--columns=::3")
    assert table == {("100", 0): "l100:c0", ("100", 3): "l100:c1", ("100", 6): "l100:c3"}


def test_tile_program_lists_the_buffers_it_was_given():
    options = flags({"M": 256, "N": 256, "K": 256})
    listing = tirxc("layout", SAMPLES / "gemm" / "auto.tirx", *options).stdout
    (number,) = [row.split()[0] for row in listing.splitlines() if " tmem " in row]
    table = cells(SAMPLES / "gemm" / "auto.tirx", *options, "--buffer", number)
    assert table["0,3", 5] == "l3:c5"


def test_svg_has_the_cells_as_text(tmp_path):
    tirxc("layout", "TileLayout(S[(2, 2) : (1@laneid, 1)])", "--svg", tmp_path / "a.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "a.svg").iterfind("{*}text")]
    assert texts[-5:] == ["1", "t1", "r0", "t1", "r0"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["wgmma_layout(64, 16)"], 1, "give the shape of the 1024 elements with `--shape`"),
        (["wgmma_layout(64, 16)"], 1, "draw(wgmma_layout(64, 16))"),
        (["TileLayout(S[8, 8])", "--shape=3,3"], 1, "`--shape` has 9 elements"),
        (["TileLayout(S[8, 8])", "--dtype=flot"], 1, "flot"),
        (["3"], 1, "expected a layout"),
        (["TileLayout(S[8, 8])", "--rows=8:"], 2, "no element is selected"),
        (["TileLayout(S[8, 8])", "--rows=::0"], 2, "takes START:STOP"),
        (["TileLayout(S[8, 8])", "--rows=-1:"], 2, "takes START:STOP"),
        (["TileLayout(S[512, 512])", "--rows=:", "--columns=::1"], 2, "at most 65536"),
        (["TileLayout(S[8, 8])", "-DM=1"], 2, "goes with a .tirx file"),
        ([*HOPPER, "--buffer=nothing"], 2, "a_tiles"),
        ([*HOPPER, "--rows=:"], 2, "choose a buffer"),
    ],
)
def test_errors(arguments, status, message):
    assert message in tirxc("layout", *arguments, status=status).stderr

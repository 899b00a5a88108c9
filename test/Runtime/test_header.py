"""`--emit header`: its launches equal the library's, and its arithmetic equals Python's."""

import copy
import json
import operator
import os
import random
import struct
import subprocess
from pathlib import Path

import pytest

import support

INPUTS = Path(__file__).parent / "Inputs"
SCALE = json.loads((INPUTS / "scale.json").read_text())
COMPILERS = {"c99": ["cc", "-std=c99"], "c++": ["c++", "-x", "c++", "-std=c++11"]}
INT64 = range(-(2**63), 2**63)


def build(folder, ptx, manifest, header, library, language="c99"):
    """Returns a function that gives the lines printed for pairs of numbers."""
    (folder / "kernel.ptx").write_text(ptx)
    (folder / "kernel.json").write_text(json.dumps(manifest))
    options = ["--manifest", "kernel.json", "--prefix", "k", "-o", "kernel.h"]
    support.tirxc("kernel.ptx", *options, cwd=folder)
    libraries = [support.FAKE_DRIVER, support.BUILD / "lib"]
    command = [
        *COMPILERS[language],
        *("-Wall", "-Wextra", "-Werror", "-pedantic", "-I.", f"-I{support.ROOT}/include"),
        *("-isystem", support.cuda_include(), f"-DHEADER={header}", f"-DLIBRARY={library}"),
        f"-DEXTENT_COUNT={len(manifest.get('symbols', ()))}",
        INPUTS / "launch_both_ways.c",
        *(f"-L{path}" for path in libraries),
        *("-lcuda", "-ltirxrt", "-o", "launch"),
    ]
    subprocess.run(command, cwd=folder, check=True)

    def launch(pairs, **environment):
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, libraries))
        lines = subprocess.check_output(
            [folder / "launch", json.dumps(manifest)],
            input="".join(f"{a} {b}\n" for a, b in pairs),
            env={**os.environ, "FAKE_DRIVER_PRINTS": "1", **environment},
            text=True,
        ).splitlines()
        assert lines.pop() == "0 leaked"
        return lines

    return launch


@pytest.fixture(scope="module", params=COMPILERS)
def scale(request, tmp_path_factory):
    return build(
        tmp_path_factory.mktemp("header"),
        (INPUTS / "scale.ptx").read_text(),
        SCALE,
        "(const float *)0x10000000, (float *)0x2000000000, 1.5f, a, b",
        "tirx_pointer(0x10000000), tirx_pointer(0x2000000000), tirx_float(1.5)",
        request.param,
    )


def test_launches_as_the_library_does(scale):
    lines = scale([(8, 32), (0, 32), (65536, 4000)])
    assert len(lines) == 4
    assert lines[0].startswith("gpu 0 stream 7 grid 8,1,1 block 32,1,1 shared 65536")
    assert lines[::2] == lines[1::2]


@pytest.mark.parametrize(
    ("rows", "pitch", "is_set"), [(2, 32, 0), (2, 32732, 0), (2, 32736, 1), (1024, 32, 1)]
)
def test_bit_85_is_cleared_for_a_tensor_under_128_kib(scale, rows, pitch, is_set):
    header, library = scale([(rows, pitch)])
    assert header == library
    tensor_map = bytes.fromhex(header.partition("arguments")[2].split()[0])
    assert int.from_bytes(tensor_map, "little") >> 85 & 1 == is_set


@pytest.mark.parametrize("in_place", [False, True])
def test_overlap(tmp_path, in_place):
    manifest = copy.deepcopy(SCALE) | {"version": 2}
    manifest["parameters"][1]["strides"] = ["pitch", 1]
    manifest["variants"][0]["in_place"] = [["X", "Y"]] if in_place else []
    y = '0x10000000 + 4 * (uint64_t)atoi(getenv("OFFSET"))'
    launch = build(
        tmp_path,
        (INPUTS / "scale.ptx").read_text(),
        manifest,
        f"(const float *)0x10000000, (float *)({y}), 1, a, b",
        f"tirx_pointer(0x10000000), tirx_pointer({y}), tirx_float(1)",
    )
    for offset, pitch, is_accepted in [
        (0, 32, in_place),
        (255, 32, False),
        (256, 32, True),
        (-255, 32, False),
        (-256, 32, True),
        (32, 64, True),
        (33, 64, False),
        (4096, 28, False),
        (4096, 0, False),
    ]:
        for line in launch([(8, pitch)], OFFSET=str(offset)):
            assert line.startswith("gpu") if is_accepted else "overlap" in line, (offset, pitch)


def test_an_empty_tensor_gets_a_stand_in(tmp_path):
    manifest = copy.deepcopy(SCALE)
    manifest["variants"][0]["grid"] = [2]
    ptx = (INPUTS / "scale.ptx").read_text()
    arguments = "tirx_pointer(0), tirx_pointer(0), tirx_float(1)"
    header, library = build(tmp_path, ptx, manifest, "NULL, NULL, 1, a, b", arguments)([(0, 0)])
    assert header.startswith("gpu")
    assert header == library


def test_both_pick_the_same_variant_by_its_estimate(tmp_path):
    (tmp_path / "any.tirx").write_text(
        "from auto import gemm\ndef product(rows, pitch): return gemm(rows, pitch, 4096)\n"
    )
    source = [tmp_path / "any.tirx", "-I", support.SAMPLES / "gemm", "--arch=sm_90a", "-o-"]
    source += ["--dynamic=rows", "--dynamic=pitch%8"]
    ptx, manifest = (
        support.tirxc(*source, f"--emit={kind}").stdout for kind in ("ptx", "manifest")
    )
    manifest = json.loads(manifest)
    assert len(manifest["definitions"]) == len(manifest["variants"])
    addresses = [1 << 32, 2 << 32, 3 << 32]
    launch = build(
        tmp_path,
        ptx,
        manifest,
        "".join(f"(void *){address}, " for address in addresses) + "a, b",
        ", ".join(f"tirx_pointer({address})" for address in addresses),
    )
    lines = launch([(m, n) for m in (1, 100, 500, 5000) for n in (64, 904, 8192)])
    assert lines[::2] == lines[1::2]
    assert len({line.partition("shared")[2].split()[0] for line in lines}) > 2


def test_phases_share_their_scratch(tmp_path):
    source = [INPUTS / "phases.tirx", "--arch=sm_90a", "--dynamic=rows", "--dynamic=pitch", "-o-"]
    ptx, manifest = (
        support.tirxc(*source, f"--emit={kind}").stdout for kind in ("ptx", "manifest")
    )
    launch = build(
        tmp_path,
        ptx,
        json.loads(manifest),
        "NULL, (const float *)0x10000000, (float *)0x20000000, a, b",
        "tirx_pointer(0), tirx_pointer(0x10000000), tirx_pointer(0x20000000)",
    )
    for sizes in [(8, 32), (3, 257)]:
        lines = launch([sizes])
        assert sum(line.startswith("gpu") for line in lines) == 4
        assert lines[: len(lines) // 2] == lines[len(lines) // 2 :]


def test_an_old_driver_is_named_as_the_cause(scale):
    failed, _, library = scale([(8, 32)], FAKE_DRIVER_VERSION="11080")
    assert "the CUDA driver is too old for this PTX; update it to one for CUDA 12" in failed
    assert library.startswith(failed.replace("failed", "refused"))


@pytest.mark.parametrize(
    ("rows", "pitch", "message"),
    [
        (7, 32, "`rows` must be a multiple of 2"),
        (-2, 32, "`rows` cannot be negative"),
        (65538, 32, "too many rows"),
        (8, 2**62, "the sizes overflow, or are beyond what a launch allows"),
    ],
)
def test_refuses_what_the_library_does(scale, rows, pitch, message):
    header, library = scale([(rows, pitch)])
    assert header == f"refused: {message}"
    assert library.startswith("refused: ")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("cuModuleLoadData", "failed: cannot load the kernel, which was compiled for sm_90a"),
        ("cuModuleGetFunction", "failed: cannot prepare the entry scale"),
        ("cuTensorMapEncodeTiled", "refused: cannot make a tensor map of `X`"),
        ("cuMemAllocAsync", "refused: cannot allocate `marks`"),
        ("cuMemsetD8Async", "refused: cannot clear `marks`"),
        ("cuLaunchKernelEx", "refused: the driver refused the launch"),
    ],
)
def test_reports_the_driver_and_leaks_nothing(scale, function, message):
    assert scale([(8, 32)], FAKE_DRIVER_FAILS=function)[0] == message


def shift(function):
    def apply(a, b):
        if not 0 <= b <= 63:
            raise ArithmeticError
        return function(a, b)

    return apply


OPERATORS = {
    name: getattr(operator, name)
    for name in ["add", "sub", "mul", "floordiv", "eq", "ne", "lt", "le", "gt", "ge"]
} | {
    "floormod": operator.mod,
    "ceildiv": lambda a, b: -(-a // b),
    "min": min,
    "max": max,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "shl": shift(operator.lshift),
    "shr": shift(operator.rshift),
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
}


def test_arithmetic(tmp_path):
    # `which` is a scalar too, so one kernel holds every operator.
    value = ["not", "a"]
    for index, name in enumerate(OPERATORS):
        value = ["select", ["eq", "which", index], [name, "a", "b"], value]
    manifest = {
        "version": 1,
        "arch": "sm_90a",
        "parameters": [
            {"name": n, "kind": "scalar", "dtype": "int64"} for n in ("a", "b", "which")
        ],
        "variants": [
            {
                "entry": "f",
                "grid": [1],
                "block": [1],
                "arguments": [{"kind": "integer", "dtype": "int64", "value": value}],
            }
        ],
    }
    launch = build(
        tmp_path,
        ".version 8.0\n.entry f(.param .u64 value) {}",
        manifest,
        'a, b, atoi(getenv("WHICH"))',
        'tirx_int(a), tirx_int(b), tirx_int(atoi(getenv("WHICH")))',
    )
    numbers = [0, 1, -1, 2, 7, -7, 63, 64, 2**31, 2**32, INT64[0], INT64[-1]]
    numbers += [random.Random(seed).getrandbits(40) - 2**39 for seed in range(3)]
    pairs = [(a, b) for a in numbers for b in numbers]
    for index, function in enumerate([*OPERATORS.values(), lambda a, _: not a]):
        lines = launch(pairs, WHICH=str(index))
        for (a, b), *both in zip(pairs, lines[::2], lines[1::2], strict=True):
            try:
                expected = struct.pack("<q", function(a, b)).hex()
            except (ArithmeticError, struct.error):
                expected = None
            results = [None if line.startswith("refused") else line.split()[-1] for line in both]
            assert results == [expected] * 2, (index, a, b)


def test_names_and_messages_stay_text(tmp_path):
    message = 'a "quote", \\, */, ??/, @, %s and é'
    text = json.dumps(SCALE).replace('"X"', '"*/ größe"').replace('"Y"', '"int"')
    manifest = json.loads(text.replace('"factor"', '"stream"'))
    manifest["constraints"][0]["message"] = message
    launch = build(
        tmp_path,
        (INPUTS / "scale.ptx").read_text(),
        manifest,
        "(const float *)0x10000000, (float *)0x20000000, 1, a, b",
        "tirx_pointer(0x10000000), tirx_pointer(0x20000000), tirx_float(1)",
    )
    header, library, refusal, _ = launch([(8, 32), (65538, 32)])
    assert header == library
    assert refusal == f"refused: {message}"


@pytest.mark.parametrize("order", ["MNK", "KMN"])
def test_extents_follow_the_options(order):
    sample = support.SAMPLES / "gemm/blackwell/09_two_consumers.tirx"
    options = support.flags(dynamic=[f"{name}%8" for name in order], emit="header")
    extents = "".join(f"int64_t {name}_, " for name in order)
    assert f"void *D_, {extents}CUstream stream)" in support.tirxc(sample, *options).stdout


def test_prefix_must_be_an_identifier():
    options = ["--manifest", INPUTS / "scale.json", "--emit", "header", "--prefix", "a b"]
    result = support.tirxc(INPUTS / "scale.ptx", *options, status=2)
    assert "names in C cannot start with `a b`" in result.stderr

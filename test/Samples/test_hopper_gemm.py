"""The explicit Hopper GEMM: its machine code, its results and its refusals."""

import json

import pytest

import support

SAMPLE = support.SAMPLES / "gemm" / "hopper.tirx"
ARCH = "sm_90a"
DTYPES = ["float16", "bfloat16"]
DYNAMIC = ["M", "N%8", "K%8"]
# No size fits a tile. On four SMs each CTA takes several tiles and laps its ring, and the last
# cluster of a row or column has a CTA that lies wholly outside D.
RAGGED = (600, 520, 296)
TILINGS = [
    (128, 256, 2, 1),
    (256, 128, 1, 2),
    (128, 208, 2, 1),
    (128, 224, 1, 1),
    (128, 128, 1, 2),
    (128, 64, 2, 1),
    (64, 64, 1, 1),
]

pytestmark = pytest.mark.arch(ARCH)


@pytest.fixture
def placement(device):
    return {"arch": ARCH, "device": device, "sms": 4 if device == "sim" else None}


def defines(sizes, **more):
    return dict(zip("MNK", sizes, strict=True), **more)


def test_machine_code():
    opcodes = set(support.sass_opcodes(SAMPLE, arch=ARCH, dynamic=DYNAMIC))
    assert {"HGMMA.64x256x16.F32", "UTMALDG.2D.MULTICAST", "UTMASTG.2D", "STSM.16.M88.4"} <= opcodes
    assert not {opcode.split(".")[0] for opcode in opcodes} & {"LDG", "STG", "LDL", "STL"}
    assert "MEMBAR.ALL.GPU" not in opcodes


@pytest.mark.parametrize("tiling", TILINGS, ids=str)
@pytest.mark.slow
def test_neither_spills_nor_serializes(tiling, tmp_path):
    flags = support.flags({"tiling": tiling}, arch=ARCH, dynamic=DYNAMIC)
    assert support.tirxc(SAMPLE, *flags, "-o", tmp_path / "kernel.cubin").stderr == ""


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("tiling", TILINGS, ids=str)
def test_right(tiling, dtype, placement):
    support.assert_gemm_right(SAMPLE, *RAGGED, dtype, defines={"tiling": tiling}, **placement)


@pytest.mark.parametrize("dynamic", [[], DYNAMIC], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    "sizes",
    [RAGGED, (3, 8, 8), (4500, 264, 72)],
    ids=["ragged", "smaller than a tile", "several bands, and fewer steps than panels"],
)
def test_sizes(sizes, dynamic, placement):
    support.assert_gemm_right(SAMPLE, *sizes, dynamic=dynamic, **placement)


@pytest.mark.gpu(ARCH)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("k", [72, 1000])
def test_more_tiles_than_a_gpu_has_sms(k, dtype):
    support.assert_gemm_right(SAMPLE, 4000, 4104, k, dtype, arch=ARCH, device="gpu")


@pytest.mark.parametrize("tiling", TILINGS, ids=str)
def test_clean(tiling):
    assert support.check(SAMPLE, defines=defines(RAGGED, tiling=tiling), arch=ARCH, sms=4) == []


@pytest.mark.parametrize(
    ("m", "n", "box"), [(8192, 8192, [64, 128]), (256, 256, [64, 64]), (40, 8192, [64, 64])]
)
def test_small_problems_get_small_tiles(m, n, box):
    flags = support.flags(defines((m, n, 512)), arch=ARCH, emit="manifest")
    (variant,) = json.loads(support.tirxc(SAMPLE, *flags, "-o", "-").stdout)["variants"]
    boxes = {each["base"]: each["box"] for each in variant["tensor_maps"]}
    assert max(boxes["A"], boxes["B"]) == box


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"N": 250}, "N must be a multiple of 8"),
        ({"K": 511}, "K must be a multiple of 8"),
        ({"K": 0}, "must be"),
        ({"dtype": "float32"}, "must be float16 or bfloat16"),
        ({"tiling": (96, 128)}, "64, 128 or 256 rows"),
        ({"tiling": (256, 256)}, "does not fit in registers"),
        ({"tiling": (128, 128, 2, 2)}, "one or two CTAs"),
        ({"stages": 1}, "two stages or more"),
    ],
)
def test_refuses(wrong, message):
    flags = support.flags(defines((128, 128, 64), **wrong), arch=ARCH, emit="ptx")
    assert message in support.tirxc(SAMPLE, *flags, "-o", "-", status=1).stderr.splitlines()[0]


def test_refuses_blackwell():
    flags = support.flags(defines((128, 128, 64)), arch="sm_100a", emit="ptx")
    assert "--arch sm_90a" in support.tirxc(SAMPLE, *flags, "-o", "-", status=1).stderr

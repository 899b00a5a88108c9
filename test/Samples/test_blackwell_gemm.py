"""The nine steps of the Blackwell GEMM: their machine code, their results and their refusals."""

import pytest

import support

FOLDER = support.SAMPLES / "gemm" / "blackwell"
STEPS = range(1, 10)
DTYPES = ["float16", "bfloat16"]
# From step 4 on no size fits the tiles. On four SMs, the persistent steps take several tiles per
# CTA, an odd number of K steps per tile, and several laps of their rings.
SMS = 4
SIZES = {1: (128, 128, 64), 2: (128, 128, 320), 3: (384, 256, 192)}
RAGGED = (1100, 520, 296)


def sample(step):
    (path,) = FOLDER.glob(f"{step:02}_*.tirx")
    return path


def defines(sizes, **more):
    return dict(zip("MNK", sizes, strict=True), **more)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.slow
def test_machine_code(step):
    sizes = SIZES.get(step, (4096, 4096, 4096))
    opcodes = set(support.sass_opcodes(sample(step), defines=defines(sizes)))
    names = {opcode.split(".")[0] for opcode in opcodes}
    assert not names & {"LDL", "STL"}, "spills"
    assert "LDTM" in names
    assert ("UTCHMMA.2CTA" if step >= 8 else "UTCHMMA") in opcodes
    if step >= 4:
        assert {"UTMALDG", "UTMASTG"} <= names
        assert not names & {"LDG", "STG"}
    assert ("USETMAXREG" in names) == (step == 9)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("step", STEPS)
def test_right_in_the_simulator(step, dtype):
    support.assert_gemm_right(sample(step), *SIZES.get(step, RAGGED), dtype, sms=SMS)


@pytest.mark.gpu("sm_100a")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("step", STEPS)
def test_right_on_a_gpu(step, dtype):
    sizes = SIZES.get(step, (4000, 4104, 1000))
    support.assert_gemm_right(sample(step), *sizes, dtype, device="gpu")


@pytest.mark.parametrize("step", range(4, 10))
def test_smaller_than_a_tile_and_the_ring(step):
    support.assert_gemm_right(sample(step), 3, 8, 8)


@pytest.mark.parametrize("step", range(6, 10))
def test_several_bands_of_tiles(step):
    support.assert_gemm_right(sample(step), 4500, 264, 8, sms=6)


@pytest.mark.parametrize("step", STEPS)
def test_clean(step):
    assert support.check(sample(step), defines=defines(SIZES.get(step, RAGGED)), sms=SMS) == []


@pytest.mark.parametrize("sizes", [RAGGED, (3, 8, 8)])
def test_dynamic_sizes(sizes):
    support.assert_gemm_right(sample(9), *sizes, dynamic=["M", "N%8", "K%8"], sms=SMS)


@pytest.mark.parametrize(
    ("step", "wrong", "message"),
    [
        (1, {"K": 128}, "needs M = 128, N = 128 and K = 64"),
        (2, {"M": 256}, "needs M = 128 and N = 128"),
        (2, {"K": 96}, "K must be a multiple of 64"),
        (3, {"N": 192}, "M and N must be multiples of 128"),
        (3, {"K": 96}, "K must be a multiple of 64"),
        *[(step, {"N": 250}, "N must be a multiple of 8") for step in range(4, 10)],
        *[(step, {"K": 511}, "K must be a multiple of 8") for step in range(4, 10)],
        *[(step, {"dtype": "float32"}, "must be float16 or bfloat16") for step in STEPS],
        (9, {"K": 0}, "must be at least 1"),
    ],
)
def test_refuses(step, wrong, message):
    flags = support.flags(defines((128, 128, 64), **wrong), emit="ptx")
    result = support.tirxc(sample(step), *flags, "-o", "-", status=1)
    assert message in result.stderr.splitlines()[0]

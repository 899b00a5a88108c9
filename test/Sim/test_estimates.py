"""`tirxc estimate`, against bounds that follow from the rates in the manual."""

import json
import textwrap
from xml.etree import ElementTree

import pytest

import support

GEMM = support.SAMPLES / "gemm/auto.tirx"
PROBES = support.SAMPLES.parent / "tools/benchmarks/probes.tirx"
LAUNCH = 4.3


def estimate(path, *options):
    return json.loads(support.tirxc("estimate", path, *options, "--json").stdout)


def cycles(path, *options):
    return estimate(path, *options)["phases"][0]["cycles"]


def one_tile(k, stages):
    return [
        "-DM=128",
        "-DN=256",
        f"-DK={k}",
        "-Dtile=(128, 256)",
        "-Dcluster=1",
        "-Dsplit=1",
        "--stages",
        stages,
    ]


def write(folder, text):
    path = folder / "kernel.tirx"
    path.write_text("from tirx import T, Tx\n@T.prim_func\n" + textwrap.dedent(text).lstrip())
    return path


def test_products_take_their_time_at_the_tensor_cores():
    shape = ["-DM=2048", "-DN=2048", "-DK=4096", "-Dtile=(128, 256)", "-Dcluster=2"]
    for gpu, rate in (("h100", 2048), ("b200", 4096)):
        result = estimate(GEMM, *shape, "--gpu", gpu)
        (phase,) = result["phases"]
        least = 128 * 256 * 4096 / rate
        assert (result["gpu"], result["limit"]) == (gpu, "tensor cores")
        assert phase["busy"]["tensor cores"] * phase["cycles"] == pytest.approx(least)
        assert least < phase["cycles"] < 1.3 * least


@pytest.mark.parametrize("gpu", ["h100", "b200"])
def test_a_deeper_ring_hides_more_latency(gpu):
    results = [estimate(GEMM, *one_tile(4096, stages), "--gpu", gpu) for stages in (1, 2, 4)]
    times = [result["microseconds"] for result in results]
    assert times[0] > times[1] > times[2]
    assert times[0] > 2 * times[2]
    assert results[0]["limit"] == "latency"


def test_a_copy_runs_at_the_rate_of_memory():
    result = estimate(PROBES, "--entry", "stream", "-Dmegabytes=32", "--gpu", "h100")
    least = 2 * 32 * 2**20 / 3.05e6
    assert result["limit"] == "HBM"
    assert 0.9 * least < result["microseconds"] - LAUNCH < 1.3 * least


def test_loads_that_share_their_sectors_still_move_every_byte():
    path = PROBES.parent / "drafts/quantize.tirx"
    result = estimate(path, "-Drows=2048", "-Dhidden=8192", "--gpu", "h100")
    assert result["microseconds"] - LAUNCH > 3 * 2048 * 8192 / 3.05e6


@pytest.mark.parametrize(("gpu", "rate"), [("b200", 16), ("b300", 32)])
def test_exponentials(gpu, rate):
    options = ["--entry", "arithmetic", "-Dstep=exp2", "-Dctas=296", "-Dcount=100", "--gpu", gpu]
    result = estimate(PROBES, *options)
    assert result["limit"] == "exponential unit"
    assert result["phases"][0]["cycles"] == pytest.approx(2 * 4096 * 100 / rate, rel=0.15)


def test_dependent_loads_add_their_latencies():
    chase = ["--entry", "chase", "-Dlines=4096", "--gpu", "h100"]
    short, long = (cycles(PROBES, *chase, f"-Dcount={count}") for count in (20, 120))
    assert 690 < (long - short) / 100 < 800


def test_a_last_wave_takes_a_whole_round():
    def rounds(tiles):
        shape = [
            f"-DM={128 * tiles}",
            "-DN=256",
            "-DK=2048",
            "-Dtile=(128, 256)",
            "-Dcluster=1",
            "-Dsplit=1",
        ]
        return cycles(GEMM, *shape, "--gpu", "h100", "--sms", "4") / (2048 * 16)

    assert [round(rounds(tiles)) for tiles in (4, 5, 8, 9)] == [1, 2, 2, 3]


def test_stolen_tiles_are_shared_out():
    shape = ["-DM=1024", "-DN=1024", "-DK=1024", "-Dtile=(128, 128)", "-Dcluster=1", "--sms", "8"]
    assert cycles(GEMM, *shape, "-Dsteal=True") == pytest.approx(cycles(GEMM, *shape), rel=0.15)


def test_the_clock():
    slow, fast = (estimate(GEMM, *one_tile(1024, 4), "--clock", clock) for clock in (1, 2))
    assert slow["microseconds"] - LAUNCH == pytest.approx(2 * (fast["microseconds"] - LAUNCH), 0.02)


def test_waits_have_their_roles_and_lines():
    roles = estimate(GEMM, *one_tile(2048, 1), "--gpu", "h100")["phases"][0]["roles"]
    lines = GEMM.read_text().splitlines()
    longest = {(r["first_warp"], r["last_warp"]): r["waits"][0] for r in roles if r["waits"]}
    assert "Tx.matmul" in lines[longest[0, 7]["line"] - 1]
    assert "Tx.load" in lines[longest[8, 8]["line"] - 1]
    assert longest[8, 8]["instruction"] == "mbarrier.try_wait"
    assert 0.8 < longest[8, 8]["part"] <= 1


def test_the_report_and_the_timelines(tmp_path):
    options = [GEMM, *one_tile(512, 2), "--trace"]
    text = support.tirxc("estimate", *options, tmp_path / "t.json").stdout
    assert text.startswith("estimate for the B200: ")
    assert text == support.tirxc("estimate", *options, tmp_path / "t.svg").stdout
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    tracks = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {"warp 0", "tensor cores", "TMA"} <= tracks
    products = [event["dur"] for event in events if event["name"].startswith("tcgen05.mma")]
    assert sum(products) * 1000 == pytest.approx(128 * 256 * 512 / 4096, abs=32)
    assert "tensor cores" in "".join(ElementTree.parse(tmp_path / "t.svg").getroot().itertext())


def test_a_phase_steers_the_next(tmp_path):
    path = write(
        tmp_path,
        """
        def kernel(X: T.Buffer((300,), "int32"), Y: T.Buffer((1, 128), "float32")):
            Count = T.scratch((1,), "int32", fill=0)
            for t in T.tiles(300):
                Tx.atomic_add(Count, Tx.load(X, (t,), (1,)))
            for _ in T.tiles(1):
                y = Tx.load(Y)
                for _ in range(Count[0]):
                    y = T.exp2(-y)
                Tx.store(Y, y)
        """,
    )
    assert estimate(path, "--in", "X=2")["phases"][1]["cycles"] > 600 * 16


@pytest.mark.parametrize(
    ("loop", "message"),
    [
        ("while T.cuda.atomic_add(X.ptr_to([0]), 1) < 1000:", r"kernel.tirx:8:"),
        ("T.cuda.atomic_add(X.ptr_to([0]), 1)\n{}while T.cuda.atomic_add(X.ptr_to([0]), 0) < 8:",
         "CTAs that wait for others"),
    ],
)  # fmt: skip
def test_what_it_cannot_model(loop, message, tmp_path):
    path = write(
        tmp_path,
        f"""
        def kernel(X: T.Buffer((8,), "int32")):
            T.device_entry()
            T.cta_id([8])
            thread = T.thread_id([32])
            if thread == 0:
                {loop.format(" " * 16)}
                    pass
        """,
    )
    stderr = support.tirxc("estimate", path, "--in", "X=0", status=1).stderr
    assert message in stderr
    assert "[unmodelled]" in stderr


def test_wrong_usage(tmp_path):
    ptx, cubin = tmp_path / "k.ptx", tmp_path / "k.cubin"
    support.tirxc(GEMM, *one_tile(64, 2), "--arch", "sm_90a", "-o", ptx)
    support.tirxc(ptx, "-o", cubin)
    assert estimate(ptx)["gpu"] == "h100"
    for arguments, message in [
        ([ptx, "--gpu", "b200"], "the b200 runs code for sm_100a, but this is for sm_90a"),
        ([ptx, "--gpu", "a100"], "a100"),
        ([ptx, "--trace", ptx], "needs a file of its own"),
        ([cubin], "is a cubin"),
    ]:
        assert message in support.tirxc("estimate", *arguments, status=2).stderr

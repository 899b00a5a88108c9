"""Options, their mistakes, and what `run`, `bench` and `batch` report."""

import json
import os
from pathlib import Path

import pytest

import support

INPUTS = Path(__file__).parent / "Inputs"
RUN = "run scale.tirx --entry=scale --device=sim"


def tirxc(command, status=0, **keywords):
    return support.tirxc(*command.split(), cwd=INPUTS, status=status, **keywords)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "FILE is required"),
        ("rn scale.tirx", "there is no command `rn`; the commands are run, check"),
        ("compile scale.tirx", "plain `tirxc FILE` compiles"),
        ("scale.tirx rows=8", "to bind a parameter, write `-D rows=8`\n"),
        ("run scale.tirx rows=8", "write `-D rows=8`, or `--in rows=8` for an input"),
        ("scale.tirx --fast", "--fast"),
        ("scale.tirx --arch sm_75", "sm_75 not in {sm_100a,sm_103a,sm_90a,sm_89,"),
        ("scale.tirx --emit sass", "`--emit` takes one of cubin, fatbin, ptx"),
        ("scale.tirx -o k.bin", "the extension `.bin` does not say what to write"),
        ("scale.tirx -D rows", "`-D` takes NAME=VALUE, not `rows`"),
        ("scale.tirx -D rows=1 -D rows=2", "`-D` names `rows` twice"),
        ("scale.tirx --dynamic rows%0", "with a positive multiple"),
        ("scale.tirx --stages 0", "--stages"),
        ("scale.tirx --emit ptx --depfile k.d", "`--depfile` needs `-o`"),
        ("scale.tirx --prefix k", "`--prefix` goes with `--emit header`"),
        ("scale.tirx --manifest k.json", "`--manifest` goes with a .ptx or .cubin file"),
        ("run k.ptx -D rows=1", "`-D` needs a source file"),
        (RUN, "`factor` needs a value: pass `--in factor=NUMBER`"),
        (f"{RUN} --in factor=two", "`factor` takes a number, not `two`"),
        (f"{RUN} --in Z=1", "the kernel has no parameter `Z`; it has X, Y, factor"),
        (f"{RUN} --out factor=-", "`--out` takes a buffer, but `factor` is a scalar"),
        (f"{RUN} --out X=a.npy --out Y=a.npy", "`X` and `Y` would both be saved to `a.npy`"),
        (f"{RUN} --in factor=1 --dynamic rows", "`rows` needs a value"),
        (f"{RUN} --tolerance 0.1", "--tolerance requires --against"),
    ],
)
def test_wrong_usage(command, message):
    assert message in tirxc(command, status=2).stderr


@pytest.mark.parametrize(
    "command", ["", "run", "check", "explain", "layout", "bench", "tune", "batch"]
)
def test_the_manual_names_every_option(command):
    manual = "".join(page.read_text() for page in (support.ROOT / "docs").glob("*.md"))
    words = tirxc(f"{command} --help").stdout.splitlines()
    options = [line.split()[0] for line in words if line.startswith("  -") and "help" not in line]
    assert [option for option in options if f"`{option}" not in manual] == []


def test_run_summarizes_what_was_written():
    result = tirxc(f"{RUN} --in factor=3 --in X=2 --dynamic rows -D rows=7")
    assert result.stderr == "tirxc: `Y` is float32[7, 5], from 6 to 6\n"


def test_run_says_that_nothing_was_written(tmp_path):
    source = tmp_path / "idle.tirx"
    source.write_text("from tirx import T\n@T.prim_func\ndef idle():\n    T.thread_id([32])\n")
    result = support.tirxc("run", source, "--device=sim")
    assert result.stderr == "tirxc: the kernel has finished; it writes no buffer\n"


def test_endless_and_huge_inputs():
    assert "it is a device" in tirxc(f"{RUN} --in X=/dev/zero", status=1).stderr
    result = tirxc(f"{RUN} --in factor=1 -D rows={2**27} -D columns={2**20}", status=3)
    assert f"the buffers take {2**30} MiB" in result.stderr


def test_auto_says_where_it_runs():
    result = tirxc("run scale.tirx --entry=scale --in factor=1")
    place = "on GPU 0" if support.gpu_arch() else "in the simulator (sm_100a, 148 SMs)"
    assert f"tirxc: running {place}" in result.stderr


def test_against(device):
    command = f"run scale.tirx --entry=scale --device={device} --in factor=3 --against"
    assert "`Y` agrees with `narrow`" in tirxc(f"{command} narrow").stderr
    complaint = tirxc(f"{command} wrong", status=1).stderr
    assert "`Y` differs from `wrong`" in complaint
    assert "1 of 15 elements are off, the first at [1, 2]" in complaint


def test_bench_leaks_nothing():
    fake = os.environ | {"LD_LIBRARY_PATH": str(support.FAKE_DRIVER), "FAKE_DRIVER_PRINTS": "1"}
    output = tirxc("bench scale.tirx --entry=scale --in factor=1 --repeat 4", env=fake).stdout
    assert "median 128000 us" in output
    assert "over 4 launches on GPU 0 (Fake, sm_90)" in output
    assert output.endswith("\n0 leaked\n")


def test_batch():
    commands = [["--version"], ["absent.ptx", "--emit=manifest"], ["--version"]]
    output = tirxc("batch", input="\n".join(map(json.dumps, commands))).stdout
    replies = [json.loads(line) for line in output.splitlines()]
    assert [reply["status"] for reply in replies] == [0, 1, 0]
    assert replies[2]["stdout"].startswith("tirxc ")
    assert "cannot read `absent.ptx`" in replies[1]["stderr"]

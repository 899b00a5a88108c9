"""`tirxc tune`. Under the fake driver, the smaller a block, the faster its kernel."""

import json
import os
from pathlib import Path

import pytest

import support

SCALE = [Path(__file__).parent / "Inputs/scale.tirx", "--entry=scale"]


def tune(*options, status=0, **misdeeds):
    environment = os.environ | {"LD_LIBRARY_PATH": str(support.FAKE_DRIVER)}
    environment |= {f"FAKE_DRIVER_{name.upper()}": str(size) for name, size in misdeeds.items()}
    return support.tirxc("tune", *SCALE, "--in=factor=2", *options, status=status, env=environment)


def compile_tuned(file, *options, status=0):
    options = ["--arch=sm_90a", "--emit=manifest", "--tuning", file, *options]
    return support.tirxc(*SCALE, *options, status=status)


def block_size(result):
    return json.loads(result.stdout)["variants"][0]["block"][0]


@pytest.mark.slow
def test_survives_every_kind_of_failure():
    result = tune("--try=threads=7,32,64,96,160,192", "--timeout=5", hangs=32, faults=64, spoils=96)
    lines = result.stderr.splitlines()
    assert lines[0] == "tirxc: compiling 7 candidates for GPU 0 (Fake, sm_90)"
    assert lines[1] == "[1/7] the defaults: 128000 us; the others must match its result"
    assert lines[2].startswith("[2/7] -D threads=7: rejected: ")
    assert lines[2].endswith("threads must be whole warps")
    assert lines[3] == "[3/7] -D threads=32: rejected: it did not end within 5 s"
    assert lines[4].startswith("[4/7] -D threads=64: rejected: the kernel failed")
    assert lines[5].startswith("[5/7] -D threads=96: rejected: `Y` differs from `the defaults`")
    assert lines[6] == "[6/7] -D threads=160: 160000 us"
    assert result.stdout == "fastest, at 128000 us: the defaults\n"


def test_a_later_compile_follows_the_choice(tmp_path):
    file = tmp_path / "tuning.json"
    assert tune("--try=threads=256,64", "--tuning", file).stdout.endswith(": -D threads=64\n")
    tune("--try=threads=96", "--tuning", file, "-Ddtype=float16", "--dynamic=rows", "-Drows=9")
    assert block_size(compile_tuned(file)) == 64
    assert block_size(compile_tuned(file, "-Ddtype='float16'", "--dynamic=rows")) == 96

    other = compile_tuned(file, "-Dcolumns=6")
    assert block_size(other) == 128
    assert "has no choice for this kernel" in other.stderr

    tune("--try=threads=32", "--tuning", file)
    assert block_size(compile_tuned(file)) == 32
    assert len(json.loads(file.read_text())["records"]) == 2


def test_saves_nothing_if_all_are_wrong(tmp_path):
    options = ["--try=threads=64", "--against=narrow", "--tuning", tmp_path / "tuning.json"]
    assert "every candidate was rejected" in tune(*options, status=1, spoils=32).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notes", "is not a tuning file: parse error"),
        ("[" * 10**6, "it is nested too deeply"),
        ('{"version": 2}', "has format version 2, but this tirxc reads version 1"),
        ('{"version": 1}', "key 'records' not found"),
        ('{"version": 1, "records": [{"compile": 0, "choice": {"stages": 0}}]}', "cannot be 0"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_and_kept(tmp_path, text, message):
    (file := tmp_path / "tuning.json").write_text(text)
    assert message in compile_tuned(file, status=1).stderr
    assert message in tune("--try=threads=64", "--tuning", file, status=1).stderr
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "there is nothing to try"),
        (["--try=threads=32,"], "`--try threads` has an empty value"),
        (["--try=threads=32", "-Dthreads=64"], "`--try` cannot vary `threads`"),
        (["--try=thread=32"], "thread"),
        (["--try-stages=2,3", "--stages=2"], "excludes"),
        ([f"--try={name}={'1,' * 99}1" for name in "ab"], "more than 4096 combinations"),
    ],
)
def test_wrong_usage(options, message):
    assert message in tune(*options, status=2).stderr


@pytest.mark.gpu
def test_on_a_gpu():
    options = ["--in=factor=2", "-Drows=8", "-Dcolumns=100000", "--try=threads=32,1024"]
    result = support.tirxc("tune", *SCALE, *options, "--against=narrow")
    assert result.stderr.count(" us\n") == 3
    assert result.stdout.startswith("fastest")


def test_a_stored_file_of_version_1():
    assert block_size(compile_tuned(SCALE[0].with_name("tuning_version_1.json"))) == 64


def test_a_value_that_is_not_meant_as_a_string_stops_it():
    assert "write `-D threads=False`" in tune("--try=threads=64,off", status=2).stderr


def test_an_old_driver_is_missing_and_no_fault():
    assert "driver 580 or later" in tune("--try=threads=64", status=3, version=12080).stderr

"""Findings about a .tirx file speak of its own lines and names."""

import json
from pathlib import Path

import numpy as np
import pytest

import support

FAULTS = Path(__file__).parent / "Inputs" / "faults.tirx"
PRODUCT = {"entry": "product", "arch": "sm_90a"}


def line_of(comment):
    lines = FAULTS.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


def test_a_race_gives_both_lines_and_the_buffer():
    assert support.check(FAULTS, entry="transpose") == []
    findings = support.check(FAULTS, entry="transpose", defines={"synchronized": False})
    (race,) = (finding for finding in findings if finding["kind"] == "race")
    assert race["file"] == str(FAULTS)
    assert {race["line"], race["notes"][0]["line"]} == {line_of("the write"), line_of("the read")}
    assert "`tile`" in race["message"]


def test_a_deadlock_quotes_the_wait():
    text = support.tirxc("run", FAULTS, "--entry", "starved", "--device", "sim", status=1).stderr
    assert f"{FAULTS}:{line_of('the wait')}:5: error: warps 0-1 of CTA 0" in text
    assert "`full[1]` for phase 0 (parity 0): it lacks 1 of 65 arrivals" in text
    assert text.count("deadlock") == 1
    assert "# the wait\n    ^" in text


def test_an_unwritten_accumulator_spoils_the_result_and_is_named():
    def run(**defines):
        inputs = {"A": np.ones((64, 192), np.float16)}
        return support.run(FAULTS, inputs, ["D"], defines=defines, device="sim", **PRODUCT)["D"]

    assert (run() == 192).all()
    assert support.check(FAULTS, **PRODUCT) == []
    assert np.isnan(run(first_accumulates=True)).all()
    (finding,) = support.check(FAULTS, defines={"first_accumulates": True}, **PRODUCT)
    assert (finding["kind"], finding["line"]) == ("uninitialized", line_of("the product"))


@pytest.mark.parametrize(
    ("defines", "reason"),
    [
        ({"period": 1}, "`full` for parity 0 when it has already seen phase 0 end"),
        ({"first_parity": 1}, "`full` for parity 1 before any phase has ended"),
    ],
)
def test_a_wait_that_passes_too_early_comes_before_its_races(defines, reason):
    findings = support.check(FAULTS, defines=defines, **PRODUCT)
    first_race = [finding["kind"] for finding in findings].index("race")
    lines = [finding["line"] for finding in findings[:first_race] if reason in finding["message"]]
    assert lines == [line_of("the parity")]


def test_an_endless_loop_ends_at_the_step_limit():
    inputs = {"A": np.zeros(32, np.int32)}
    (finding,) = support.check(FAULTS, inputs, entry="endless", max_steps=1 << 20)
    assert finding["kind"] == "livelock"
    assert f"{1 << 20} steps" in finding["message"]


def test_padding_removes_bank_conflicts():
    def conflicts(padding):
        flags = support.flags({"padding": padding}, entry="transpose", stats=True, json=True)
        lines = json.loads(support.tirxc("check", FAULTS, *flags).stdout)["bank_use"]
        return {use["line"]: use["conflicts"] for use in lines}

    write, read = line_of("the write"), line_of("the read")
    assert conflicts(0) == {write: 0, read: 32 * 31}
    assert conflicts(1) == {write: 0, read: 0}
    table = support.tirxc("check", FAULTS, "--entry", "transpose", "--stats").stdout
    assert ["32", "1024", "992", f"{FAULTS}:{read}"] in map(str.split, table.splitlines())

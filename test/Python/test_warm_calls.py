"""The native module repeats a call exactly when it may, against the fake driver."""

import struct
import subprocess
import sys

import support

INPUTS = support.ROOT / "test/Python/Inputs"


def test_warm_calls():
    environment = support.python_environment()
    environment["PYTHONPATH"] += f":{INPUTS / 'stand_in'}"
    environment |= {"LD_LIBRARY_PATH": str(support.FAKE_DRIVER), "FAKE_DRIVER_PRINTS": "1"}
    command = [sys.executable, INPUTS / "warm_calls.py"]
    output = subprocess.check_output(command, env=environment, text=True)
    calls = {label: lines for label, *lines in map(str.splitlines, output.split("# ")[1:])}

    warm = [label for label, lines in calls.items() if lines[0] != "cold"]
    assert warm == ["again", "threads again", "global again"]
    for label in ("too large", "keyword", "positional"):
        assert calls[label] == ["cold"]
    assert calls["count"][2].startswith("(40,) ")
    assert "block 64,1,1" in calls["threads again"][0]

    launch, result = calls["again"]
    *facts, address = result.split()
    assert facts == ["(32,)", "1", "True", "0"]
    assert launch.startswith("gpu 0 stream 112 grid 1,1,1 block 32,1,1")
    assert struct.pack("f", 3).hex() in launch.split()
    assert struct.pack("Q", int(address, 16)).hex() in launch.split()

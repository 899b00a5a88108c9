"""A jitted function in a real Jupyter kernel."""

import inspect

import pytest

import jitted
import support

manager = pytest.importorskip("jupyter_client.manager")

FIRST_CELL = """
import numpy as np
import tirxc
from tirx import T, Tx
BK = 64
random = np.random.default_rng(0)
x, w = (random.integers(-3, 4, (rows, 72)).astype("float16") for rows in (20, 40))
"""


@pytest.fixture
def client(tmp_path):
    environment = support.python_environment() | {"IPYTHONDIR": str(tmp_path)}
    kernel, client = manager.start_new_kernel(cwd=tmp_path, env=environment)
    yield client
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_notebook(client):
    def run(cell):
        """What the cell shows, by its media type."""
        shown = {}

        def collect(message):
            shown.update(message["content"].get("data", {}))
            if message["msg_type"] == "error":
                shown["error"] = message["content"]["evalue"]

        client.execute_interactive(cell, output_hook=collect, timeout=120)
        return shown

    assert run(FIRST_CELL) == {}
    assert run("@tirxc.jit\n" + inspect.getsource(jitted.linear)) == {}
    assert run("bool((linear(x, w) == x @ w.T).all())") == {"text/plain": "True"}
    assert "<svg" in run("linear.bind(x, w).layout('X_tiles')")["image/svg+xml"]
    assert "<svg" in run("linear.bind(x, w).estimate()")["text/html"]

    run("def value(): return 1")
    run("@tirxc.jit\ndef fill(Y):\n    Y[T.thread_id([32])] = value()\n    return Y")
    use = "int(fill(np.zeros(32, 'int32')).sum())"
    assert run(use) == {"text/plain": "32"}
    run("def value(): return 2")
    assert run(use) == {"text/plain": "64"}
    run("\n\ndef value():\n    return 2 + missing")
    error = run(use)["error"]
    assert error.startswith("Cell In[11]:2:16: error: `missing` is not defined")
    assert "    return 2 + missing\n" in error and "Cell In[7]:3:28: note" in error

    matches = client.complete("T.til", reply=True)["content"]["matches"]
    assert any(match.endswith("tiles") for match in matches)
    help_text = client.inspect("Tx.load", reply=True)["content"]["data"]["text/plain"]
    assert "mask" in help_text

"""Past a limit of the simulator, the refusal comes in seconds and within 2 GB."""

import errno
import json
import os
import subprocess

import pytest

import support

MEBIBYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") >> 20


def launch(folder, status, body="", declarations="", command="check", **manifest):
    """Launches 1024 threads, and returns what went to stderr."""
    scratch = [{"kind": "pointer", "name": item["name"]} for item in manifest.get("scratch", ())]
    (folder / "k.ptx").write_text(
        f".version 8.8 .target sm_90a .address_size 64 {declarations}"
        f".entry k({'.param .u64 p' if scratch else ''}) {{ .reg .u64 a; {body} }}"
    )
    variant = {"entry": "k", "grid": [1], "block": [1024], "arguments": scratch}
    manifest = {"version": 1, "arch": "sm_90a", "parameters": [], "variants": [variant]} | manifest
    (folder / "k.json").write_text(json.dumps(manifest))

    arguments = [*command.split(), "k.ptx", "--manifest=k.json"]
    return support.tirxc(*arguments, cwd=folder, status=status, preexec_fn=support.caps()).stderr


def doubling(body, depth=30):
    """Functions up to `top`, which inlines `body` 2**depth times."""
    names = [*(f"f{level}" for level in range(depth)), "top"]
    callers = (f".func {names[i + 1]} {{ {f'call {names[i]};' * 2} }}" for i in range(depth))
    return f".func f0 {{ {body} }}" + "".join(callers)


USE = "mov.u64 a, x;"
LIMITS = {
    "local": (f".local .b8 x[524289]; {USE}", "", "`x` does not fit in local memory"),
    "constant": (USE, ".const .b8 x[524289];", "`x` does not fit in const memory"),
    "global": (USE, ".global .b128 x[1073741824];", "`x` does not fit in global memory"),
    "globals together": (
        f"mov.u64 a, y; {USE}",
        ".global .b8 y[1]; .global .b8 x[536870912];",
        "`x` does not fit in global memory",
    ),
    "alignment": (USE, ".extern .shared .align 1073741824 .b8 x[];", "not fit in shared memory"),
    "cluster": (f".local .b8 x[524288]; {USE}", "", "cluster take more than the 512 MB"),
    "registers": ("call top;", doubling(".reg .b128 x, y; mov.b128 x, y;"), "more than the 512 MB"),
    "instructions": ("call top;", doubling("exit;" * 64), "limit of 4194304 instructions"),
    "empty calls": ("call top;", doubling(""), "limit of 4194304 instructions"),
}


@pytest.mark.parametrize(("body", "declarations", "message"), LIMITS.values(), ids=LIMITS)
def test_what_the_ptx_asks_for(tmp_path, body, declarations, message):
    assert message in launch(tmp_path, 1, body, declarations)


@pytest.mark.parametrize(
    ("command", "size", "message"),
    [
        ("run --device=sim", MEBIBYTES + 1, f"the buffers take {MEBIBYTES + 1} MiB, but"),
        ("check", MEBIBYTES // 2 + 1, "MiB and are kept 2 times, but this machine has"),
    ],
    ids=["run", "check"],
)
def test_buffers_must_fit_the_machine(tmp_path, command, size, message):
    buffer = {"name": "X", "kind": "buffer", "dtype": "uint8", "shape": [size << 20]}
    assert message in launch(tmp_path, 3, command=command, parameters=[buffer])
    scratch = {"name": "X", "bytes": size << 20}
    assert message in launch(tmp_path, 3, command=command, scratch=[scratch])


def test_a_host_that_grants_no_thread(tmp_path, monkeypatch):
    refusal = f"int pthread_create(void) {{ return {errno.EAGAIN}; }}"
    library = tmp_path / "no_threads.so"
    command = ["cc", "-shared", "-w", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=refusal, text=True, check=True)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    assert "`trap` in warp 0" in launch(tmp_path, 1, "trap;")

"""Runs kernels that depend on the rules of script mode."""

import random
import textwrap
from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "staging.tirx"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("when_values_are_read", [3, 3, 5, 50]),
        ("scopes", [2, 1, 7, 33]),
        ("arguments_by_name", [40, 500, 5, 2]),
        ("results_of_inline_calls", [210, 6, 1, 15]),
        ("only_the_chosen_side_runs", [2, 0, 1, 1]),
        ("loops_over_constants", [5, 6, 7, 333]),
        ("bounds_are_read_once", [3, 100704, 3, 4]),
        ("swaps_and_single_elements", [2, 1, 7, 3]),
        ("objects", [3, 4, 8, 11]),
        ("return_ends_the_thread", [1, 1, 0, 0]),
        ("containers_that_ask_for_old_or_new_values", [3, 40, 400, 4]),
        ("containers_that_are_used_before_a_store", [6, 14, 7, 15]),
        ("a_named_pointer_keeps_its_dtype", [0, 1, 2, 7]),
    ],
)
def test_rule(entry, expected, device):
    out = support.run(KERNELS, {"n": 3}, ["Out"], device, entry=entry)["Out"]
    assert out.tolist() == expected


def run_per_thread(tmp_path, device, definitions, body, inputs, dtypes, rows):
    """Runs `body` in a thread for each input; it writes `rows` results to `Out[:, t]`."""
    threads = len(inputs["X"])
    parameters = [f'{name}: T.Buffer(({threads},), "{dtypes[name]}")' for name in inputs]
    parameters.append(f'Out: T.Buffer(({rows}, {threads}), "{dtypes["Out"]}")')
    path = tmp_path / "kernel.tirx"
    path.write_text(
        f"from tirx import T\n{definitions}\n@T.prim_func\ndef kernel({', '.join(parameters)}):\n"
        + textwrap.indent("\n".join([f"t = T.thread_id([{threads}])", *body]), "    ")
    )
    return support.run(path, inputs, ["Out"], device)["Out"]


class ProgramWriter:
    """Writes functions that mean the same as Python and as inline functions."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"i{number}" for number in range(1000))

    def condition(self, names):
        pick = self.random.choice
        tests = [f"({pick(names)} + x) % {pick([2, 3, 5])} == {pick([0, 1])}" for _ in range(2)]
        return pick([tests[0], " and ".join(tests), " or not ".join(tests), "True", "False"])

    def loop(self, names, depth):
        name = next(self.names)
        body = self.block([*names, name], depth, in_loop=True)
        lines = self.random.choice(
            [
                [f"for {name} in range(x % 4):"],
                [f"for {name} in range(3, x % 5 - 2, -2):"],
                [f"for {name} in T.unroll(2):"],
                [f"for {name} in (4, 1, 2):"],
                [f"{name} = 0", f"while {name} < 3:", f"    {name} += 1"],
            ]
        )
        return lines + body

    def statement(self, names, depth, in_loop):
        kinds = ["update"] * 2 + ["if", "if", "loop"] * (depth < 4) + ["return"] * (depth > 1)
        kind = self.random.choice(kinds + ["break", "continue"] * in_loop)
        if kind == "update":
            return [f"s = (s * 7 + {self.random.choice(names)}) % 1009"]
        if kind == "return":
            return [f"return s + {self.random.randrange(9)}"]
        if kind == "loop":
            lines = self.loop(names, depth + 1)
        elif kind == "if":
            lines = [f"if {self.condition(names)}:", *self.block(names, depth + 1, in_loop)]
        else:
            return [kind]
        if self.random.random() < 0.4:
            lines += ["else:", *self.block(names, depth + 1, in_loop)]
        return lines

    def block(self, names, depth, in_loop):
        count = self.random.randint(1, 3) if depth else 4
        return [
            "    " + line for _ in range(count) for line in self.statement(names, depth, in_loop)
        ]

    def function(self, name):
        body = self.block(["s", "x"], 0, in_loop=False)
        return "\n".join(["@T.inline", f"def {name}(x):", "    s = x", *body, "    return s", ""])


class PythonT:
    inline = staticmethod(lambda function: function)
    unroll = range


@pytest.mark.parametrize("seed", range(4))
def test_random_control_flow_agrees_with_python(seed, device, tmp_path):
    writer = ProgramWriter(seed)
    names = [f"f{row}" for row in range(10)]
    source = "\n".join(map(writer.function, names))
    functions = {"T": PythonT}
    exec(source, functions)
    x = np.arange(-16, 16, dtype=np.int32)

    body = [f"Out[{row}, t] = {name}(X[t])" for row, name in enumerate(names)]
    dtypes = {"X": "int32", "Out": "int32"}
    out = run_per_thread(tmp_path, device, source, body, {"X": x}, dtypes, len(names))
    assert out.tolist() == [[functions[name](value) for value in x.tolist()] for name in names]


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
def test_integer_operators_agree_with_numpy(dtype, device, tmp_path):
    formulas = ["x // y", "x % y", "x // 8", "x % 8", "x % 7", "x >> 3", "x << 1", "~x ^ y | 1"]
    formulas += ["-x * y", "x < y", "x >= 5", "x // (y % 5 + 1)"]
    generator = np.random.default_rng(0)
    x = generator.integers(-1000, 1000, 64).astype(dtype)
    y = (generator.integers(1, 50, 64) * generator.choice([-1, 1], 64)).astype(dtype)

    body = ["x, y = X[t], Y[t]", *(f"Out[{row}, t] = {f}" for row, f in enumerate(formulas))]
    dtypes = {"X": dtype, "Y": dtype, "Out": dtype}
    out = run_per_thread(tmp_path, device, "", body, {"X": x, "Y": y}, dtypes, len(formulas))
    for formula, row in zip(formulas, out, strict=True):
        assert row.tolist() == eval(formula, {"x": x, "y": y}).astype(dtype).tolist(), formula

"""The schedulers against enumerations of the orders that they promise."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import support

KERNELS = Path(__file__).parent / "kernels" / "schedulers.tirx"


def in_bands(rows, columns, band):
    return [
        [row, column]
        for first in range(0, rows, band)
        for column in range(columns)
        for row in range(first, min(first + band, rows))
    ]


@pytest.mark.parametrize("dynamic", [(), ("rows", "columns")])
@pytest.mark.parametrize(
    ("rows", "columns", "band", "ctas"), [(10, 3, 8, 4), (16, 5, 4, 7), (3, 4, 8, 20), (1, 1, 8, 2)]
)
def test_tiles_come_in_bands(device, rows, columns, band, ctas, dynamic):
    defines = {"rows": rows, "columns": columns, "band": band, "ctas": ctas}
    defines = {name: value for name, value in defines.items() if name not in dynamic}
    inputs = {"Grid": np.zeros((rows, columns), np.int32)}
    out = support.run(
        KERNELS, inputs, ["Grid", "Order"], device, entry="tiles", defines=defines, dynamic=dynamic
    )
    assert out["Order"].tolist() == in_bands(rows, columns, band)
    assert (out["Grid"] == 1).all()


def attention_order(device, **defines):
    defines |= {"batches": 2, "heads": 5, "blocks": 3}
    out = support.run(KERNELS, {}, ["Order"], device, entry="attention", defines=defines)
    return list(map(tuple, out["Order"].tolist()))


def test_linear_order_is_row_major(device):
    assert attention_order(device, ctas=7) == list(itertools.product(range(2), range(5), range(3)))


@pytest.mark.parametrize(("group", "ctas"), [(4, None), (5, 7), (64, 3), (1, None)])
def test_longest_tasks_come_first_in_each_group(device, group, ctas):
    pairs = list(itertools.product(range(2), range(5)))
    expected = [
        (*pair, block)
        for first in range(0, len(pairs), group)
        for block in (2, 1, 0)
        for pair in pairs[first : first + group]
    ]
    assert attention_order(device, group=group, ctas=ctas) == expected


@pytest.mark.parametrize("cluster", [1, 2])
def test_launch_control_takes_over_each_tile_once(cluster):
    options = {"entry": "launch_control", "sms": 4}
    options["defines"] = {"rows": 6, "columns": 3, "cluster": cluster}
    inputs = {"Visits": np.zeros((6, 3, 2), np.int32)}
    out = support.run(KERNELS, inputs, ["Visits", "Owners"], **options)
    assert (out["Visits"] == [cluster, 128 * cluster]).all()
    assert len(np.unique(out["Owners"])) <= 4 // cluster
    assert support.check(KERNELS, inputs, **options) == []

"""Holds the simulator to references written from the ISA, and both to a Hopper GPU."""

import functools

import pytest

import async_cases
import comparison_forms
import conversion_forms
import float_forms
import integer_forms
import memory_cases
import mma_cases
import tma_cases
import warp_cases
import wgmma_cases

_MODULES = [
    integer_forms,
    float_forms,
    comparison_forms,
    conversion_forms,
    warp_cases,
    memory_cases,
    async_cases,
    tma_cases,
    mma_cases,
    wgmma_cases,
]
BUILDERS = {build.__name__: build for module in _MODULES for build in module.CASES}


@functools.cache
def case_named(name):
    return BUILDERS[name]()


def final_data(case, directory, device):
    return case.kernel().run(directory, {"data": case.initial_data()}, "data", device)


def assert_agree(case, actual, wanted):
    mismatches = case.mismatches(actual, wanted)
    assert not mismatches, "\n".join(mismatches)


@pytest.mark.parametrize("name", BUILDERS)
def test_simulator_gives_the_reference(name, tmp_path):
    case = case_named(name)
    assert_agree(case, final_data(case, tmp_path, "sim"), case.expected_data())


@pytest.mark.gpu("sm_90a")
@pytest.mark.parametrize("name", BUILDERS)
def test_gpu_agrees(name, tmp_path):
    case = case_named(name)
    hardware = final_data(case, tmp_path, "gpu")
    assert_agree(case, hardware, case.expected_data())
    assert_agree(case, final_data(case, tmp_path, "sim"), hardware)


@pytest.mark.parametrize("name", BUILDERS)
def test_check_finds_nothing(name, tmp_path):
    case = case_named(name)
    assert case.kernel().check(tmp_path, {"data": case.initial_data()}) == []

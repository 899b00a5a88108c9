"""Runs a sample, and in the simulator checks it as well."""

import numpy as np

import support


def run_and_check(sample, defines, inputs, outputs, target, **options):
    """The buffers named in `outputs`, in that order."""
    path = support.SAMPLES / sample
    results = support.run(path, inputs, outputs, defines=defines, **target, **options)
    if target["device"] == "sim":
        machine = {"arch": target["arch"], "sms": target["sms"], "schedules": 2}
        assert support.check(path, inputs, defines=defines, **machine, **options) == []
    return [results[name] for name in outputs]


def assert_within_twice(ours, theirs, references):
    """Compares the errors of arrays of ours with those of PyTorch's tensors."""
    for own, tensor, exact in zip(ours, theirs, references, strict=True):
        errors = [np.linalg.norm(each - exact) for each in (own, tensor.double().cpu().numpy())]
        print(f"the error is {errors[0] / errors[1]:.2f} times PyTorch's")
        assert errors[0] <= 2 * errors[1]

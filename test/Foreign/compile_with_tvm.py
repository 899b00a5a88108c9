"""Lowers a TIRx file with apache-tvm to CUDA C++, and reads the launch off its host function.

See peers.compile_in_python.
"""

import importlib
import json
import sys
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path

import tvm
from tvm import tirx
from tvm.script import tirx as T
from tvm.tirx.build import codegen_build, split_host_device_mods


def plain(expression):
    """A constant's value, a variable itself, or a list of a call's operands."""
    if isinstance(expression, tvm.ir.Call):
        return [plain(operand) for operand in expression.args]
    return getattr(expression, "value", expression)


def packed_calls(function):
    calls = []

    def visit(node):
        if isinstance(node, tvm.ir.Call) and node.op.name == "tirx.tvm_call_packed":
            calls.append(plain(node))

    tirx.stmt_functor.post_order_visit(function.body, visit)
    return calls


def buffer_name(pointer):
    return buffer_name(pointer[0]) if isinstance(pointer, list) else pointer.name


def tensor_map(dtype, rank, address, *numbers):
    """Takes the operands of TVM's wrapper of cuTensorMapEncodeTiled."""
    *extents, interleave, swizzle, _, fill = numbers
    assert not interleave and not fill
    return {
        "base": buffer_name(address[0]),
        "byte_offset": address[1],
        "dtype": dtype,
        "dims": extents[:rank],
        "strides": extents[rank : 2 * rank - 1],
        "box": extents[2 * rank - 1 : 3 * rank - 1],
        "element_strides": extents[3 * rank - 1 :],
        "swizzle": ["none", "32B", "64B", "128B"][swizzle],
    }


def import_tirx(source):
    """Imports a .tirx file, which may import its neighbours."""
    folder = str(source.parent)
    sys.dont_write_bytecode = True
    sys.path_importer_cache[folder] = FileFinder(folder, (SourceFileLoader, [".tirx"]))
    sys.path.insert(0, folder)
    return importlib.import_module(source.stem)


def main(source, request):
    # The samples ask for the SM count if they can. apache-tvm has no such function of its own.
    T.sm_count = lambda: request["sms"]
    function = import_tirx(source).gemm(**request["parameters"])
    target = tvm.target.Target({"kind": "cuda", "arch": "sm_100a"}, host="c")
    with target:
        lower, _, finish_device = tirx.get_tir_pipeline("tirx")
        module = lower(tirx.transform.BindTarget(target)(tvm.IRModule({"main": function})))
        host, devices = split_host_device_mods(module)
        ((device_target, device),) = devices.items()
        cuda = codegen_build(finish_device()(device), device_target).inspect_source()

    (kernel,) = device.functions.values()
    *setup, (entry, *operands) = packed_calls(host["main"])
    encoded = [call[1:] for call in setup if call[0] == "runtime.cuTensorMapEncodeTiled"]

    def argument(variable):
        for index, (handle, *_) in enumerate(encoded):
            if not isinstance(variable, list) and handle.same_as(variable):
                return {"kind": "tensor_map", "index": index}
        return {"kind": "pointer", "name": buffer_name(variable)}

    count = len(kernel.params)
    extents = dict(zip(kernel.attrs["tirx.kernel_launch_params"], operands[count:], strict=True))
    axes = {"grid": "blockIdx", "block": "threadIdx", "cluster": "clusterCtaIdx"}
    return {
        "cuda": cuda,
        "entry": entry,
        "arguments": [argument(operand) for operand in operands[:count]],
        "tensor_maps": [tensor_map(*call[1:]) for call in encoded],
        "shared_bytes": extents.get("tirx.use_dyn_shared_memory", 0),
        **{key: [extents.get(f"{tag}.{x}", 1) for x in "xyz"] for key, tag in axes.items()},
    }


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), json.loads(sys.argv[2]))))

"""Lowers a TIRx file with apache-tvm-tirx to CUDA C++, and reads the launch off its host function.

See peers.compile_in_python.
"""

import json
import runpy
import sys

import tvm_ffi
import tvm_tirx
from tvm_tirx.tirx import _compile


def calls_of(function, name):
    calls = []
    tvm_ffi.structural_walk(function.body, (tvm_tirx.ir.Call, calls.append))
    return [call for call in calls if getattr(call.op, "name", "").endswith(name)]


def buffer_name(address):
    """`address` is a tensor's data, or the address of its first element."""
    (operand,) = address.args
    return getattr(operand, "source", operand).name


def tensor_map(call):
    _, address, *numbers = call.args
    rank, extents = int(call.attrs.rank), [int(number) for number in numbers]
    return {
        "base": buffer_name(address),
        "dtype": str(call.attrs.descriptor_dtype),
        "dims": extents[:rank],
        "strides": extents[rank : 2 * rank - 1],
        "box": extents[2 * rank - 1 : 3 * rank - 1],
        "element_strides": extents[3 * rank - 1 :],
        "swizzle": ["none", "32B", "64B", "128B"][int(call.attrs.swizzle)],
    }


def main(source, parameters):
    module = tvm_tirx.IRModule({"main": runpy.run_path(source)["gemm"](**parameters)})
    target = tvm_tirx.target.Target({"kind": "cuda", "arch": "sm_100a"}, host="c")
    with target:
        lower, _, finish = tvm_tirx.tirx.get_default_tir_pipeline(
            target, module, target_to_bind=target
        )
        host, devices = _compile._split_host_device_modules(lower(module))
        (((device_target, _), device),) = devices.items()
        cuda = _compile._build_for_target(finish()(device), device_target).inspect_source()

    encoded = calls_of(host["main"], "tensormap_encode_tiled")
    (launch,) = calls_of(host["main"], "call_ffi_kernel")
    entry, *operands = launch.args

    def argument(operand):
        for index, call in enumerate(encoded):
            if call.args[0].same_as(operand):
                return {"kind": "tensor_map", "index": index}
        return {"kind": "pointer", "name": buffer_name(operand)}

    count = int(launch.attrs.num_kernel_args)
    fields = dict(zip(launch.attrs.launch_fields, map(int, operands[count:]), strict=True))
    return {
        "cuda": cuda,
        "entry": entry.value,
        "arguments": [argument(operand) for operand in operands[:count]],
        "tensor_maps": [tensor_map(call) for call in encoded],
        "shared_bytes": fields["dynamic_smem_bytes"],
        **{key: [fields[f"{key}.{axis}"] for axis in "xyz"] for key in ("grid", "block")},
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], json.loads(sys.argv[2]))))

"""Compiles a Triton kernel for a GPU that need not be present. See peers.compile_in_python."""

import json
import runpy
import sys

import triton
from triton.backends.compiler import GPUTarget


def main(source, request):
    function = runpy.run_path(source)[request["function"]]
    types = [request["types"].get(name, "constexpr") for name in function.arg_names]
    # Triton's launcher makes this promise for each pointer and size that keeps it.
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, name in enumerate(types)
        if name[0] == "*" or name == "i32"
    }
    signature = dict(zip(function.arg_names, types, strict=True))
    compiled = triton.compile(
        triton.compiler.ASTSource(function, signature, request["constants"], aligned),
        target=GPUTarget("cuda", request["capability"], 32),
        options=request["options"],
    )
    return {"ptx": compiled.asm["ptx"], **compiled.metadata._asdict()}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], json.loads(sys.argv[2])), default=str))

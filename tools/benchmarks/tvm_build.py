"""tvm_build.py SOURCE ENTRY ARCH CUBIN [NAME=VALUE]... builds a kernel as apache-tvm does."""

import ast
import importlib
import sys
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

import tvm
from tvm.script import tirx
from tvm.support import nvcc

BLACKWELL_SMS = 148


class Placeholder(ModuleType):
    """Stands for a package that only a file's host code uses."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return object


def parse(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def main(source: str, entry: str, arch: str, cubin: str, *defines: str) -> None:
    for name in ("torch", "tvm.testing", "tvm.tirx.bench"):
        sys.modules[name] = Placeholder(name)
    tirx.sm_count = lambda: BLACKWELL_SMS
    folder = str(Path(source).absolute().parent)
    sys.dont_write_bytecode = True
    sys.path_importer_cache[folder] = FileFinder(folder, (SourceFileLoader, [".tirx", ".py"]))
    sys.path.insert(0, folder)
    factory = getattr(importlib.import_module(Path(source).stem), entry)
    pairs = (define.partition("=") for define in defines)
    kernel = factory(**{name: parse(value) for name, _, value in pairs})

    target = tvm.target.Target({"kind": "cuda", "arch": arch})
    with target:
        module = tvm.compile(tvm.IRModule({"main": kernel}), target=target, tir_pipeline="tirx")
        cuda = module.mod.imports[0].inspect_source("cuda")
        Path(cubin).write_bytes(nvcc.compile_cuda(cuda, target_format="cubin", compiler="nvcc"))


if __name__ == "__main__":
    main(*sys.argv[1:])

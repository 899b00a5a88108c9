"""lit runs the .tirx, .mlir and .test files under test/, outside the excluded folders."""

import os
import shutil
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]
tests = Path(__file__).resolve().parent
build = Path(os.environ.get("TIRX_BUILD_DIR", tests.parent / "build")).resolve()
llvm_bin = Path(shutil.which("clang++-22")).resolve().parent

config.name = "tirx"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".tirx", ".mlir", ".test"]
config.excludes = ["Inputs", "kernels", "Unit"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test")
config.substitutions.append(("%{samples}", str(tests.parent / "samples")))
config.substitutions.append(("%{python}", sys.executable))
config.substitutions.append(
    ("%{expect-diagnostics}", f"{sys.executable} {tests / 'expect_diagnostics.py'}")
)

config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), str(llvm_bin), os.environ["PATH"]]
)
for name in ("CUDA_HOME", "TIRX_PTXAS", "ASAN_OPTIONS", "UBSAN_OPTIONS"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

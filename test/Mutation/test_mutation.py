"""`tirxc check` must notice each broken barrier, phase, count and fence of three GEMMs."""

import re
import shutil
from dataclasses import dataclass, field

import pytest

from mutants import mutants_of
from support import SAMPLES, assert_gemm_right, check, flags, tirxc
from survivors import SURVIVORS


@dataclass
class Subject:
    #: The kernel's file under samples/gemm, then those that it imports.
    files: list
    arch: str
    sms: int
    #: Each CTA gets at least three tiles, and goes around its ring within each.
    sizes: tuple
    defines: dict = field(default_factory=dict)


_PARTS = "blackwell/gemm_parts.tirx"
SUBJECTS = {
    "step 7": Subject(["blackwell/07_warp_roles.tirx", _PARTS], "sm_100a", 1, (512, 256, 320)),
    "step 9": Subject(["blackwell/09_two_consumers.tirx", _PARTS], "sm_100a", 2, (1536, 256, 320)),
    "Hopper": Subject(["hopper.tirx"], "sm_90a", 1, (384, 256, 320), {"tiling": (128, 256)}),
    "Hopper in clusters": Subject(
        ["hopper.tirx"], "sm_90a", 2, (768, 256, 320), {"tiling": (128, 256, 2, 1)}
    ),
}


def _instructions(path):
    """The kernel's code, without what only says where it came from."""
    ptx = path.read_text()
    code = ptx[ptx.index(".entry") : ptx.index("$L__func_end")]
    return re.sub(r"\.loc\s.*|\$L__tmp\d+:|//.*", "", code).split()


@pytest.mark.slow
@pytest.mark.parametrize("name", SUBJECTS)
def test_only_harmless_mutants_survive(name, tmp_path):
    subject = SUBJECTS[name]
    shutil.copytree(SAMPLES / "gemm", tmp_path, dirs_exist_ok=True)
    files = [tmp_path / file for file in subject.files]
    compiled = tmp_path / "kernel.ptx"
    sizes = dict(zip("MNK", subject.sizes, strict=True))
    compile_command = [files[0], "-o", compiled, *flags(sizes | subject.defines, arch=subject.arch)]

    tirxc(*compile_command)
    original = _instructions(compiled)
    assert check(compiled, sms=subject.sms) == []
    survivors = set()
    for file in files:
        source = file.read_text()
        for mutant in list(mutants_of(file)):
            file.write_text(mutant.text)
            if (result := tirxc(*compile_command, status=None)).returncode:
                assert result.returncode == 1
                print(mutant.name, "is refused:", result.stderr.partition("\n")[0])
            elif _instructions(compiled) == original:
                print(mutant.name, "changes no instruction")
            elif findings := check(compiled, sms=subject.sms):
                print(mutant.name, "is caught:", findings[0]["severity"], findings[0]["kind"])
            else:
                print(mutant.name, "survives")
                survivors.add(mutant.name)
                options = {"arch": subject.arch, "sms": subject.sms, "defines": subject.defines}
                assert_gemm_right(files[0], *subject.sizes, **options)
        file.write_text(source)
    assert survivors == set(SURVIVORS[name])

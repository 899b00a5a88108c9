"""The `tirxc` command of the wheel, which hands over to the native program."""

import os
import sys

from . import _installation


def main() -> None:
    if ptxas := _installation.packaged_ptxas():
        os.environ.setdefault("TIRX_PTXAS", str(ptxas))
    os.execv(_installation.PROGRAM, ["tirxc", *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""The `tirxc` command of the wheel, which hands over to the native program."""

import os
import sys

from . import _tool


def main() -> None:
    os.execve(_tool.program(), ["tirxc", *sys.argv[1:]], _tool.environment())


if __name__ == "__main__":
    main()

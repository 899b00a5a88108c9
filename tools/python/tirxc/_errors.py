"""The exceptions of this package."""


class Error(Exception):
    """The base of the others; itself, a damaged file or a failure in the CUDA driver."""


class CompileError(Error):
    """The source does not compile. The message holds the compiler's diagnostics."""


class ArgumentError(Error, ValueError):
    """The arguments do not suit the kernel, which has not been launched."""


class KernelError(Error):
    """The simulator stopped at a fault in the kernel, or cannot run its PTX."""


class MissingError(Error):
    """This machine lacks something: tirxc, ptxas, the CUDA driver or a suitable GPU."""

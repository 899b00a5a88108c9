"""The CUDA driver, through ctypes. Run as a script, it prints what `gpu_arch` gives."""

import ctypes
import functools
import os
import subprocess
import sys
from ctypes import byref, c_int, c_void_p

_MAJOR, _MINOR = 75, 76
#: By compute capability.
_ARCHS = {80: "sm_80", 86: "sm_86", 87: "sm_86", 89: "sm_89"}
_ARCHS |= {number: f"sm_{number}a" for number in (90, 100, 103, 120, 121)}


def _ask_arch(driver: ctypes.CDLL) -> str | None:
    count, major, minor = c_int(), c_int(), c_int()
    driver.cuDeviceGetCount(byref(count))
    for device in range(count.value):
        driver.cuDeviceGetAttribute(byref(major), _MAJOR, device)
        driver.cuDeviceGetAttribute(byref(minor), _MINOR, device)
        if arch := _ARCHS.get(major.value * 10 + minor.value):
            return arch
    return None


@functools.cache
def _ask_another_process(_visible_devices: str | None, _order: str | None) -> str | None:
    result = subprocess.run(
        [sys.executable, "-I", "-S", __file__], capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise OSError(f"cannot find this machine's GPU, so pass `arch`: {result.stderr}")
    return result.stdout.strip() or None


def gpu_arch() -> str | None:
    """The architecture of the first GPU that tirxc compiles for, if there is one.

    It never starts CUDA in this process, as no forked child could then use it.
    """
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    has_started = driver.cuDeviceGetCount(byref(c_int())) == 0
    if has_started:
        return _ask_arch(driver)
    return _ask_another_process(os.getenv("CUDA_VISIBLE_DEVICES"), os.getenv("CUDA_DEVICE_ORDER"))


def synchronize(stream: int, device: int | None) -> int:
    """Waits in the context that libtirxrt picks for tensors on `device`, and gives a CUresult."""
    driver = ctypes.CDLL("libcuda.so.1")
    current, context = c_int(), c_void_p()
    if driver.cuCtxGetDevice(byref(current)) == 0 and device in (None, current.value):
        return int(driver.cuStreamSynchronize(c_void_p(stream)))
    # libtirxrt keeps that context alive.
    status: int = driver.cuDevicePrimaryCtxRetain(byref(context), device or 0)
    if not status:
        driver.cuCtxPushCurrent_v2(context)
        status = driver.cuStreamSynchronize(c_void_p(stream))
        driver.cuCtxPopCurrent_v2(byref(context))
        driver.cuDevicePrimaryCtxRelease_v2(device or 0)
    return status


def main() -> None:
    driver = ctypes.CDLL("libcuda.so.1")
    if driver.cuInit(0) == 0:
        print(_ask_arch(driver) or "")


if __name__ == "__main__":
    main()

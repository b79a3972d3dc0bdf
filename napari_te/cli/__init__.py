"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import ctypes
import gc
import platform
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def main() -> None:
    """The `napari-te` program."""
    gc.set_threshold(100_000)  # the many objects that imports make are no garbage
    _reuse_freed_memory()
    from napari_te.cli.commands import app

    for stream in (sys.stdout, sys.stderr):  # an arrow must not crash a Windows log file
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="napari-te")
    finally:
        gc.freeze()  # nor need they be searched for it on the way out


def _reuse_freed_memory() -> None:
    """glibc frees each frame-sized array at once; faulting it in again costs a tenth of a run."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((M_MMAP_THRESHOLD, 2**25), (M_TRIM_THRESHOLD, 2**27)):
            ctypes.CDLL(None).mallopt(option, size)

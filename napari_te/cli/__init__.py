"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import gc
import sys


def main() -> None:
    """The `napari-te` program, in a process of its own."""
    gc.set_threshold(1_000_000)  # the many objects that imports make are no garbage
    sys.setswitchinterval(0.001)  # or the thread that writes tables waits for the one that draws
    from napari_te.cli.commands import app

    for stream in (sys.stdout, sys.stderr):  # an arrow must not crash a Windows log file
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="napari-te")
    finally:
        gc.freeze()  # nor need they be searched for it on the way out

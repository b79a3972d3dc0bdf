"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import sys


def main() -> None:
    """The `napari-te` program."""
    from napari_te.cli.commands import app

    for stream in (sys.stdout, sys.stderr):  # an arrow must not crash a Windows log file
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    app(prog_name="napari-te")

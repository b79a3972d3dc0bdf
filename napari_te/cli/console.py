"""Progress, messages and exit statuses in the terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from napari_te.model.errors import InputError
from napari_te.model.progress import Progress

BAD_INPUT, SOME_FIELDS_FAILED, INTERRUPTED = 1, 3, 130
SECONDS_BETWEEN_LOG_LINES = 10


def complain(message: str) -> None:
    """Print a problem, as plain text."""
    print(f"Error: {message}", file=sys.stderr)


@contextmanager
def reporting() -> Iterator[Progress]:
    """Show progress, and turn what a user can fix into one message and an exit status."""
    try:
        with _bar() if sys.stderr.isatty() else _log_lines() as progress:
            yield progress
    except InputError as error:
        complain(str(error))
        raise typer.Exit(BAD_INPUT) from None
    except (OSError, MemoryError) as error:
        cause = "There is not enough memory" if isinstance(error, MemoryError) else str(error)
        complain(
            f"{cause}. Finished fields are kept: put that right and run the same command again."
        )
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        print("Stopped. Finished fields are kept: the same command resumes.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        line = bar.add_task("Starting", total=None)
        yield lambda task, done, total: bar.update(
            line, description=task, completed=done, total=total
        )


@contextmanager
def _log_lines() -> Iterator[Progress]:
    """A line now and then, for a log file."""
    last = time.monotonic()

    def report(task: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > SECONDS_BETWEEN_LOG_LINES:
            last = time.monotonic()
            print(f"{task}: {done} of {total}", file=sys.stderr, flush=True)

    yield report

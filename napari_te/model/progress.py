"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (what is being done, steps done, steps in all). It may raise `Cancelled`."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work."""


def no_progress(task: str, done: int, total: int) -> None:
    """Ignore a progress report."""

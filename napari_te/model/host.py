"""We are a guest in napari or a notebook: what is set for the whole process is given back."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock, get_ident
from typing import Any, TypeVar

Value = TypeVar("Value")
Undo = Callable[[], object]


class Borrowed:
    """A change that holds while any thread is inside `with`; the last to leave undoes it.

    If each task saved and restored the setting, two that overlap would leave the change behind.
    """

    def __init__(self, change: Callable[[], Undo]) -> None:
        self._change, self._lock = change, Lock()
        self._users = 0
        self._undo: Undo = lambda: None

    @classmethod
    def setting(
        cls,
        read: Callable[[], Value],
        write: Callable[[Value], object],
        wanted: Callable[[Value], Value],
    ) -> "Borrowed":
        """For a value that is read and written. One that the host sets meanwhile stays."""

        def change() -> Undo:
            write(wanted(found := read()))
            ours = read()
            return lambda: read() == ours and write(found)

        return cls(change)

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo = self._change()
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


one_blas_thread = Borrowed(
    lambda: _thread_pools().limit(limits=1, user_api="blas").restore_original_limits
)
"""For work that fills the cores by itself, or whose matrices are too small to share out."""


@contextmanager
def muted(library: str) -> Iterator[None]:
    """Drop what a library logs in this thread, for the moment."""
    logger, thread = logging.getLogger(library), get_ident()

    def from_another_thread(record: logging.LogRecord) -> bool:
        return get_ident() != thread

    logger.addFilter(from_another_thread)
    try:
        yield
    finally:
        logger.removeFilter(from_another_thread)

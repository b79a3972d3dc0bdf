"""Spare Python processes for pixel work, which loses time in threads to the interpreter's lock.

`multiprocessing` will not do: it runs the user's script again in each process, and cannot stop
one task. Only this process and its own children speak over these pipes.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from threading import Lock, Timer
from typing import IO, Any

from napari_te.model.errors import InputError
from napari_te.model.parallel import cores

MOST_PROCESSES = 8
"""Each takes about 0.2 GiB. Further cores get threads."""
WORTH_A_PROCESS = 10**8
"""Pixels of all planes, or bytes. They take several times as long as a process needs to start."""
LINGER_SECONDS = 5
"""Idle processes wait this long for the next stage, and then give their memory back."""
PRELOADED = ("napari_te.pipeline.measuring", "scipy.spatial", "scipy.sparse.csgraph", "onnxruntime")
TUNED = {"OPENBLAS_NUM_THREADS": "1", "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""No idle threads; and on Linux large memory pages, in which scattered pixels are read sooner."""


class Process:
    """A child that runs one function at a time."""

    def __init__(self) -> None:
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**TUNED, **os.environ, "PYTHONPATH": paths},
            start_new_session=True,  # Ctrl-C is for the parent, which ends its children
        )

    @cached_property
    def has_started(self) -> bool:
        """Waits until it has loaded its libraries, or has failed to."""
        return self._receive()[0] == "ready"

    def call(self, function: Callable[..., Any], tick: Callable[[int], None]) -> Any:
        """Return `function(tick)`, or raise what it or `tick` raises."""
        assert self._child.stdin
        with suppress(OSError):  # that it has ended shows in the answer
            _send(self._child.stdin, function)
        while (answer := self._receive())[0] == "tick":
            tick(answer[1])
        if answer[0] == "raised":
            raise answer[1]
        return answer[1]

    def _receive(self) -> tuple[str, Any]:
        assert self._child.stdout
        try:
            return pickle.load(self._child.stdout)
        except (EOFError, pickle.UnpicklingError, ValueError):
            return "raised", InputError(
                "A process that worked on the pixels has ended, most likely for lack of memory."
                " Close other programs and run again; finished fields are kept."
            )

    def end(self) -> None:
        """At once. What it was writing has no name in the cache yet."""
        with suppress(OSError), self._child:
            self._child.kill()


class Spares:
    """The children. Where none can be started, the work is done in this process."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._all: set[Process] = set()
        self._idle: list[Process] = []
        self._ending = Timer(0, self.end)

    def start(self, count: int) -> None:
        """Have this many; they need half a second to load their libraries."""
        if getattr(sys, "frozen", False):  # a bundled program is no Python to start
            return
        with self._lock, suppress(OSError):
            for _ in range(min(count, MOST_PROCESSES) - len(self._all)):
                self._all.add(process := Process())
                self._idle.append(process)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """They are ended a while after this."""
        self._ending.cancel()
        try:
            yield
        finally:
            self._ending.cancel()
            self._ending = Timer(LINGER_SECONDS, self.end, kwargs={"also_busy": False})
            self._ending.daemon = True
            self._ending.start()

    @contextmanager
    def borrowed(self) -> Iterator[Process | None]:
        """One that is idle, if any. After an error it may be in mid-work, and is ended."""
        with self._lock:
            process = self._idle.pop() if self._idle else None
        if process and not process.has_started:
            self._discard(process)
            process = None
        try:
            yield process
        except BaseException:
            if process:
                self._discard(process)
            raise
        with self._lock:
            self._idle += [process] if process else []

    def end(self, also_busy: bool = True) -> None:
        """End the idle ones, or all."""
        with self._lock:
            ended, self._idle = list(self._all if also_busy else self._idle), []
        for process in ended:
            self._discard(process)

    def _discard(self, process: Process) -> None:
        with self._lock:
            self._all.discard(process)
        process.end()


spares = Spares()
atexit.register(spares.end)


def start_early(paths: Sequence[str]) -> None:
    """For several large files: have the spares load their libraries while this process does."""
    sizes = [path.stat().st_size for path in map(Path, paths) if path.is_file()]
    if (count := min(len(sizes), cores())) > 1 and sum(sizes) >= WORTH_A_PROCESS:
        spares.start(count)


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _serve() -> None:
    """A child's life. It ends with its pipes, so it never outlives its parent by over a frame."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no message
    gc.set_threshold(1_000_000)  # the many objects that imports make are no garbage
    for module in PRELOADED:
        import_module(module)
    _send(answers, ("ready", None))
    while True:
        function = pickle.load(sys.stdin.buffer)
        try:
            answer = "returned", function(lambda frames: _send(answers, ("tick", frames)))
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = "raised", error
        _send(answers, answer)


if __name__ == "__main__":
    _serve()

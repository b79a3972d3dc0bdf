"""Work off the GUI thread, with progress and a way to cancel."""

import gc
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Event, Thread
from typing import Any

from qtpy.QtCore import QCoreApplication, QEventLoop, QObject, QTimer, Signal

from napari_te.model.host import Borrowed
from napari_te.model.progress import Cancelled, Progress

Task = Callable[[Progress], Any]
POLL_MS = 5
A_MOMENT = 0.5
"""In seconds. To show that a shorter task is under way would only flicker, and slow it down."""
SWITCH_SECONDS = 0.0005
"""Each OpenGL call waits this long for a busy thread; the usual 5 ms stall the canvas."""
COLLECTIONS_BETWEEN_FULL_ONES = 200
"""A full garbage collection stops every thread for a quarter of a second in a napari process."""

_quick_switches = Borrowed.setting(
    sys.getswitchinterval, sys.setswitchinterval, lambda found: min(found, SWITCH_SECONDS)
)
_rare_collections = Borrowed.setting(
    gc.get_threshold,
    lambda thresholds: gc.set_threshold(*thresholds),
    lambda found: (*found[:2], max(found[2], COLLECTIONS_BETWEEN_FULL_ONES)),
)


class Worker(QObject):
    """Runs one task at a time. A new task cancels the last, whose outcome is then ignored.

    The thread never touches Qt: a timer collects its outcome. So the viewer may close at any time.
    """

    progressed = Signal(str, int, int)
    busy_changed = Signal()
    """`busy` or `is_slow` has changed."""
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._future: Future | None = None
        self._stop = Event()
        self._report = self._shown = ("", 0, 0)
        self._then: Callable[[Any], None] = lambda outcome: None
        self._must_finish = self.is_slow = False
        """Whether the tasks have been under way for more than a moment."""
        self._started = 0.0
        self._waiting: list[Callable[[], None]] = []
        self._timer = QTimer(self)
        self._timer.setInterval(POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._stops = stops = [self._stop]  # a destroyed object cannot be asked for it
        self.destroyed.connect(lambda: stops[0].set())

    @property
    def busy(self) -> bool:
        """Whether a task is under way."""
        return self._future is not None

    def start(
        self,
        task: Task,
        then: Callable[[Any], None],
        title: str = "Working",
        must_finish: bool = False,
    ) -> None:
        """Run `task`, and give its outcome to `then` on the GUI thread.

        A task that `must_finish`, such as saving, makes later ones wait instead of giving way.
        """
        if self.holds_up(partial(self.start, task, then, title, must_finish)):
            return
        self._must_finish, self._started = must_finish, time.monotonic()
        self._stop.set()
        self._stops[0] = self._stop = stop = Event()
        future: Future = Future()
        self._future = future
        self._then, self._report = then, (title, 0, 0)

        def progress(name: str, done: int, total: int) -> None:
            if stop.is_set():
                raise Cancelled
            self._report = (name, done, total)

        def work() -> None:
            try:
                with _quick_switches, _rare_collections:
                    outcome = task(progress)
                future.set_result(outcome)
            except BaseException as error:
                future.set_exception(error)

        Thread(target=work, name="napari-te").start()
        self._timer.start()
        self.busy_changed.emit()

    def holds_up(self, action: Callable[[], None]) -> bool:
        """Whether a task must finish first. If so, `action` is called after it."""
        if self._must_finish:
            self._waiting.append(action)
        return self._must_finish

    def cancel(self) -> None:
        """Stop the task at its next report of progress."""
        self._waiting.clear()
        self._stop.set()
        self._finish()
        self.busy_changed.emit()

    def wait(self) -> None:
        """Return when nothing is under way; the GUI keeps running meanwhile."""
        while self.busy:
            _run_events()

    def _finish(self) -> None:
        self._future, self._must_finish, self.is_slow = None, False, False
        self._timer.stop()

    def _poll(self) -> None:
        if (future := self._future) is None:
            return
        if self._shown != self._report:
            self._shown = self._report
            self.progressed.emit(*self._shown)
        if future.done():
            self._deliver(future)
        elif not self.is_slow and time.monotonic() - self._started > A_MOMENT:
            self.is_slow = True
            self.busy_changed.emit()

    def _deliver(self, future: Future) -> None:
        waiting, self._waiting = self._waiting, []
        self._finish()
        if (error := future.exception()) is None:
            self._then(future.result())
        self.busy_changed.emit()
        if error is not None and not isinstance(error, Cancelled):
            self.failed.emit(error)
        for action in waiting:
            action()


def while_responsive(task: Callable[[], Any]) -> Any:
    """The outcome of a task that napari wants at once; the GUI, if any, keeps running meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(task)
        while QCoreApplication.instance() is not None and not future.done():
            _run_events()
        return future.result()


def _run_events() -> None:
    loop = QEventLoop()
    QTimer.singleShot(4 * POLL_MS, loop.quit)
    loop.exec()

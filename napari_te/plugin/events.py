"""Calls that come later, for as long as a widget lives: from the viewer, or from a timer."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject, QTimer


def listen(owner: QObject, event: Any, callback: Callable[[], None]) -> None:
    """napari inspects what it disconnects, which fails for a method of a deleted widget."""

    def relay() -> None:
        callback()

    event.connect(relay)
    owner.destroyed.connect(lambda: event.disconnect(relay))


def one_shot(owner: QObject, callback: Callable[[], Any], wait_ms: int = 0) -> QTimer:
    """A timer that calls once after it is started. Starting it again puts the call off."""
    timer = QTimer(owner)
    timer.setSingleShot(True)
    timer.setInterval(wait_ms)
    timer.timeout.connect(callback)
    return timer

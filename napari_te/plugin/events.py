"""Listening to the viewer for as long as a widget lives."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject


def listen(owner: QObject, event: Any, callback: Callable[[], None]) -> None:
    """napari inspects what it disconnects, which fails for a method of a deleted widget."""

    def relay() -> None:
        callback()

    event.connect(relay)
    owner.destroyed.connect(lambda: event.disconnect(relay))

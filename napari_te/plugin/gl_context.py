"""A guard against a crash of napari when a layer is removed.

napari then deletes the layer's shaders at once, in whichever OpenGL context is current: mostly the
one in which Qt composes the window. Mesa leaves that to the canvas's own context, which unbinds
its shaders without noting it. If the next frame draws with the same program as the last one, as
when one layer is left, nothing binds them again and glDrawArrays reads a null pointer.
"""

from typing import Any
from weakref import WeakSet

from qtpy.QtWidgets import QMainWindow, QOpenGLWidget

from napari_te.plugin.events import listen

_guarded: "WeakSet[QOpenGLWidget]" = WeakSet()


def delete_in_the_canvas_context(viewer: Any, window: QMainWindow) -> None:
    """From now on, whoever removes a layer, and whether or not the panel stays open."""
    canvas = window.centralWidget().findChild(QOpenGLWidget)
    if canvas is not None and canvas not in _guarded:
        _guarded.add(canvas)
        for event in (viewer.layers.events.removing, viewer.layers.events.begin_batch):
            listen(canvas, event, canvas.makeCurrent)

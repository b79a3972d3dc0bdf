"""One panel for each viewer, however it is asked for, and for as long as the window lives."""

from typing import Any

from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

_panels: dict[int, Any] = {}


def unwrapped(viewer: Any) -> Any:
    """The proxy that napari hands to plugins slows every call, and nothing private is used."""
    return getattr(viewer, "__wrapped__", viewer)


def open_panels() -> list[Any]:
    """Of all viewers."""
    return list(_panels.values())


def existing_panel(viewer: Any) -> Any:
    """The viewer's panel, even if its dock was closed; or None."""
    return _panels.get(id(unwrapped(viewer)))


def register(panel: Any) -> None:
    """Keep a new panel until it is destroyed with its window."""
    key = id(panel.viewer)
    _panels[key] = panel
    panel.destroyed.connect(lambda: _panels.pop(key, None))


def show_panel(viewer: Any) -> Any:
    """The viewer's panel, in sight."""
    panel = existing_panel(viewer)
    if panel is None or not isinstance(panel.parent(), QDockWidget):
        panel = viewer.window.add_plugin_dock_widget("napari-te", "Analysis")[1]
    panel.parent().show()
    panel.parent().raise_()
    return panel


def undock(panel: Any) -> None:
    """napari names a dock by how it was asked for, and is about to make another."""
    if isinstance(dock := panel.parent(), QDockWidget):
        panel.viewer.window.remove_dock_widget(dock)


def main_window(widget: QWidget) -> QMainWindow | None:
    """Also of a dock that floats."""
    while widget is not None and not isinstance(widget, QMainWindow):
        widget = widget.parent()
    return widget

"""The mouse wheel scrolls the page, and changes no control that it passes over."""

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QSlider, QTabBar, QWidget

TURNED_BY_THE_WHEEL = (QComboBox, QAbstractSpinBox, QSlider, QTabBar)


def guard_wheel(root: QWidget) -> None:
    """For all that is in `root`, now or later."""
    _Guard(root).watch(root)


class _Guard(QObject):
    def watch(self, root: QWidget) -> None:
        for widget in (root, *root.findChildren(QWidget)):
            widget.installEventFilter(self)
            if widget.focusPolicy() == Qt.FocusPolicy.WheelFocus:
                widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.ChildPolished and isinstance(event.child(), QWidget):
            self.watch(event.child())
        elif kind == QEvent.Type.Wheel and isinstance(watched, TURNED_BY_THE_WHEEL):
            event.ignore()  # so that it goes on to what scrolls
            return True
        return False

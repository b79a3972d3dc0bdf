"""The small parts that all pages and dialogs are made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from qtpy.QtCore import QCoreApplication, QEvent, Qt
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from napari_te.plugin.wording import without_flags

DEEPEST_NESTING = 12
"""From napari's window down to a widget of ours."""


class Fold(QWidget):
    """Widgets that stay out of sight until their title is clicked."""

    def __init__(self, title: str, *parts: QWidget) -> None:
        super().__init__()
        self.button = QToolButton()
        self.button.setCheckable(True)
        self.button.setStyleSheet("QToolButton { background: transparent; border: none; }")
        self._title, self._body = title, column(*parts)
        self.button.toggled.connect(self._unfold)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.button)
        layout.addWidget(self._body)
        self._unfold(False)

    def set_title(self, title: str) -> None:
        """For when what it holds has changed."""
        self._title = title
        self._unfold(self.button.isChecked())

    def _unfold(self, shown: bool) -> None:
        self.button.setText(f"{'▾' if shown else '▸'} {self._title}")
        self._body.setVisible(shown)


class Notice(QLabel):
    """A message beside a coloured bar; hidden while there is none."""

    def __init__(self) -> None:
        super().__init__()
        _for_users_text(self)
        self.hide()

    def say(self, text: str, is_error: bool = False) -> None:
        """Without what only a terminal needs."""
        colour = "#d55e00" if is_error else "#56b4e9"
        style = f"border-left: 3px solid {colour}; border-radius: 0; padding: 3px;"
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self.setText(without_flags(text))
        self.setVisible(bool(text))


class ProgressBar(QProgressBar):
    """For a worker's `progressed`."""

    def show_progress(self, task: str, done: int, total: int) -> None:
        """With a total of 0 it only shows that something goes on."""
        self.setRange(0, total)
        self.setValue(done)
        self.setFormat(f"{task} %p%")


def form_layout(owner: QWidget) -> QFormLayout:
    """Labels on the left, and fields that take the rest."""
    layout = QFormLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def column(*parts: QWidget) -> QWidget:
    """Widgets above each other."""
    return _box(QVBoxLayout, parts)


def row(*parts: QWidget) -> QWidget:
    """Widgets beside each other."""
    return _box(QHBoxLayout, parts)


def button(text: str, tip: str, action: Callable[[], Any]) -> QPushButton:
    """A push button with a tooltip."""
    made = QPushButton(text)
    made.setToolTip(f"<p>{tip}</p>")
    made.clicked.connect(lambda: action())
    return made


def text_label() -> QLabel:
    """For users' text: wrapped, selectable, and never taken for markup."""
    return _for_users_text(QLabel())


def ask_for_file(parent: QWidget, title: str, stem: str, kinds: Mapping[str, str]) -> Path | None:
    """A file of one of these kinds and suffixes, which the user allows to be replaced."""
    filters = {f"{kind} (*{suffix})": suffix for kind, suffix in kinds.items()}
    usual = next(iter(kinds.values()))
    name, chosen = QFileDialog.getSaveFileName(parent, title, stem + usual, ";;".join(filters))
    if not name or Path(name).suffix.lower() in kinds.values():
        return Path(name) if name else None
    path = Path(name + filters.get(chosen, usual))
    # The dialog has asked only about the name as it was typed.
    return ask_for_file(parent, title, name, {chosen: path.suffix}) if path.exists() else path


def may_discard(parent: QWidget, question: str) -> bool:
    """Ask before something is lost."""
    buttons = QMessageBox.StandardButton
    choices = buttons.Discard | buttons.Cancel
    answer = QMessageBox.question(parent, "Transfer entropy", question, choices, buttons.Cancel)
    return answer == buttons.Discard


def lay_out_now() -> None:
    """Left to itself, Qt lays out one level of a window at a time, and paints it after each."""
    for _ in range(DEEPEST_NESTING):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def discard(widgets: Iterable[QWidget]) -> None:
    """Qt deletes them only later. Until then they are neither seen nor heard."""
    for widget in widgets:
        widget.blockSignals(True)
        widget.hide()
        widget.deleteLater()


def narrow(box: QComboBox) -> QComboBox:
    """Keep a long entry from widening the panel."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(4)
    return box


def _box(kind: Any, parts: Sequence[QWidget]) -> QWidget:
    box = QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        layout.addWidget(part)
    return box


def _for_users_text(label: QLabel) -> QLabel:
    label.setWordWrap(True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(100)  # a long path must not widen the panel
    return label

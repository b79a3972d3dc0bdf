"""Going through the doubtful cells, with a key to keep and a key to exclude."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QHBoxLayout, QShortcut, QWidget

from napari_te.model.errors import InputError
from napari_te.pipeline.doubts import Doubt, find_doubts
from napari_te.pipeline.excluding import cell_edits
from napari_te.plugin.selection import Cell
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import button


class Review(QWidget):
    """Its buttons, and its keys, are there only while a review is under way."""

    changed = Signal()

    def __init__(self, session: Session, zoom_to_selected: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._zoom = session, zoom_to_selected
        self._cells: list[tuple[Cell, Doubt]] = []
        self._at = 0
        self.buttons: dict[str, QWidget] = {}
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        actions: dict[str, tuple[str, str, Callable[[], None]]] = {
            "K": ("Keep", "Keep this cell, and go on.", partial(self._decide, "restore")),
            "X": ("Exclude", "Exclude this cell, and go on.", partial(self._decide, "exclude")),
            "N": ("Next", "Leave this cell as it is, and go on.", self.next),
            "Esc": ("Done", "End the review.", self.end),
        }
        for key, (text, tip, action) in actions.items():
            self.buttons[key] = button(f"{text} ({key})", tip, action)
            layout.addWidget(self.buttons[key])
            shortcut = QShortcut(QKeySequence(key), self)  # a hidden widget's keys are off
            shortcut.setContext(Qt.ShortcutContext.ApplicationShortcut)
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(action)
        self.hide()
        session.reset.connect(self.end)
        session.analysed.connect(self._end_without_traces)

    @property
    def question(self) -> str:
        """Why the selected cell is shown, if it is the one under review."""
        if not self._cells or self._cells[self._at][0] != self._session.cell:
            return ""
        return (
            f"Doubtful cell {self._at + 1} of {len(self._cells)}: {self._cells[self._at][1].why}."
        )

    def next(self) -> None:
        """Show the next doubtful cell, or the first."""
        session = self._session
        if session.analysis is None or (cells := session.cells) is None:
            return
        if self._cells:
            self._at += 1
        else:
            self._cells = [(Cell.at(cells, one.row), one) for one in find_doubts(session.analysis)]
            self._at = 0
        while self._at < len(self._cells) and session.row_of(self._cells[self._at][0]) is None:
            self._at += 1  # it was joined to another meanwhile
        if self._at == len(self._cells):
            last = "That was the last doubtful cell." if self._cells else "No cell is in doubt."
            self.end()
            session.said.emit(last, False)
            return
        cell, doubt = self._cells[self._at]
        if doubt.frame is not None:
            session.set_frame(doubt.frame)
        self.show()
        session.select(cell)
        self._zoom()
        self.changed.emit()

    def end(self) -> None:
        """The decisions stay."""
        self._cells, self._at = [], 0
        self.hide()
        self.changed.emit()

    def _end_without_traces(self) -> None:
        if self._session.cells is None:
            self.end()

    def _decide(self, action: Literal["exclude", "restore"]) -> None:
        """It does not wait for the last decision's results, so no key is lost."""
        session = self._session
        if session.analysis is None or not session.may_edit:
            return session.report(InputError("The settings have changed. Press Run all first."))
        is_asked = bool(self.question)
        session.add_edits(cell_edits(session.analysis, session.selection, action))
        self._at -= not is_asked  # another cell was clicked meanwhile: back to the open question
        return self.next()

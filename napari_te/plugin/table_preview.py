"""A table's first rows with each column's role above it, the open question, and what came of it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPainterPath, QPen
from qtpy.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QFrame,
    QGridLayout,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_te.model.reading import (
    GROUPINGS,
    LAYOUTS,
    MEANINGLESS,
    ROLES,
    Choice,
    Question,
    Reading,
    TableError,
)
from napari_te.model.settings.tables import TableSettings
from napari_te.pipeline.saving import readings_of
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import button, discard, narrow, row, text_label
from napari_te.plugin.wording import without_flags
from napari_te.report.readings import describe_size, shown_columns, sketch

ROW_HEIGHT, NARROWEST, WIDEST = 20, 72, 260
SHOWN_OF_A_RUN, MOST_COLUMNS = 30, 1000
HIGHLIGHT, TRACE_COLOUR = "#e69f00", "#56b4e9"
IN_THE_PREVIEW = ("layout", "roles", *(f"{role}_column" for role in ("time", "cell", *GROUPINGS)))
"""The settings that need no row in a form."""
SET_HERE = (*IN_THE_PREVIEW, "prefix_role", "file_role", "columns", "decimal", "time_unit")


class TablePreview(QWidget):
    """`change` gets the settings after each choice. A role holds for that column of all tables."""

    shown = Signal()

    def __init__(self, session: Session, change: Callable[[TableSettings], None]) -> None:
        super().__init__()
        self._session, self._change = session, change
        self.refusal: TableError | None = None
        self._columns: list[int | range] = []
        self._readings: Sequence[Reading] = ()
        self._shown: tuple[Reading | None, str] = (None, "")
        self.question = QuestionBox(lambda choice: change(self._settings.answered(choice)))
        self.tables, self.layouts = narrow(QComboBox()), narrow(QComboBox())
        self.tables.setToolTip("The table that is shown.")
        self.tables.activated.connect(lambda _: self._show_reading())
        self.layouts.setToolTip("How the table is laid out.")
        for name, text in LAYOUTS.items():
            self.layouts.addItem(text, name)
        self.layouts.activated.connect(self._on_layout)
        self.reset = button(
            "Reset", "Forget your choices, and recognise the tables anew.", self._reset
        )
        self.grid = QTableWidget()
        self.grid.horizontalHeader().hide()
        self.grid.verticalHeader().hide()
        self.grid.verticalHeader().setMinimumSectionSize(ROW_HEIGHT)
        self.grid.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.grid.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.grid.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.grid.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.grid.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.grid.setWordWrap(False)
        self.grid.horizontalScrollBar().valueChanged.connect(lambda _: self._add_boxes())
        self.size_label, self.thumbnail = text_label(), Thumbnail()
        choosers = row(self.tables, self.layouts, self.reset)
        choosers.layout().setStretch(0, 2)
        choosers.layout().setStretch(1, 3)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for part in (self.question, self.size_label, self.thumbnail, choosers, self.grid):
            layout.addWidget(part)
        session.analysed.connect(lambda: self._show(None))
        session.table_refused.connect(self._show)
        session.edited.connect(self._on_edited)
        self._show(None)

    def role_box(self, column: str) -> QComboBox:
        """The chooser above a column, scrolled into view."""
        names = [self.grid.item(1, at).text() for at in range(self.grid.columnCount())]
        self.grid.scrollToItem(self.grid.item(1, at := names.index(column)))
        self._add_boxes(at)
        return self.grid.cellWidget(0, at)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._add_boxes()

    @property
    def _settings(self) -> TableSettings:
        return self._session.experiment.table

    def _on_edited(self) -> None:
        """Taking back what was refused needs no run, so nothing else would clear the refusal."""
        session = self._session
        if self.refusal and (session.state("data") == "done" or not session.experiment.inputs):
            self._show(None)
            session.said.emit("", False)

    def _show(self, refusal: TableError | None) -> None:
        analysis, self.refusal = self._session.analysis, refusal
        has_traces = analysis is not None and analysis.of_tables and refusal is None
        traces = analysis.traces if analysis is not None and has_traces else None
        self._readings = refusal.readings if refusal else readings_of(analysis) if analysis else ()
        self.question.ask(refusal.questions if refusal else ())
        chosen = len(self._readings) - 1 if refusal else max(self.tables.currentIndex(), 0)
        self.tables.clear()
        self.tables.addItems([reading.table for reading in self._readings])
        self.tables.setCurrentIndex(min(chosen, len(self._readings) - 1))
        self.tables.setVisible(len(self._readings) > 1)
        self.size_label.setText("" if traces is None else describe_size(traces))
        self.thumbnail.show_sketches({} if traces is None else sketch(traces))
        self.size_label.setVisible(traces is not None)
        self.grid.setVisible(bool(self._readings))
        self.layouts.setVisible(bool(self._readings))
        self.reset.setVisible(self._settings != self._without_choices())
        self.setVisible(refusal is not None or traces is not None)
        self._show_reading()
        self.shown.emit()

    def _show_reading(self) -> None:
        reading = self._readings[self.tables.currentIndex()] if self._readings else None
        asked = self.refusal.questions[0].column if self.refusal and self.refusal.questions else ""
        if reading is None or (reading, asked) == self._shown:
            return self._reset_boxes()
        grid, before = self.grid, self._shown[0]
        self._shown = (reading, asked)
        self._columns = shown_columns(reading, SHOWN_OF_A_RUN)[:MOST_COLUMNS]
        is_same_table = before is not None and before.table == reading.table
        scrolled = grid.horizontalScrollBar().value() * is_same_table
        grid.setColumnCount(0)
        grid.setRowCount(2 + len(reading.head))
        grid.setColumnCount(len(self._columns))
        for place, at in enumerate(self._columns):
            if isinstance(at, range):
                texts = [reading.roles[at[0]], f"{len(at):,} more", *"…" * len(reading.head)]
            else:
                texts = ["", reading.columns[at], *(values[at] for values in reading.head)]
            for line, text in enumerate(texts):
                grid.setItem(line, place, QTableWidgetItem(text))
            font = grid.font()
            font.setBold(True)
            grid.item(1, place).setFont(font)
            role = "" if isinstance(at, range) else reading.roles[at]
            measure = grid.fontMetrics().horizontalAdvance
            width = max(1.15 * measure(texts[1]) + 14, measure(role) + 52, NARROWEST)
            grid.setColumnWidth(place, int(min(width, WIDEST)))
        grid.setRowHeight(0, ROW_HEIGHT + 6)
        grid.setFixedHeight(ROW_HEIGHT * (grid.rowCount() + 1) + 6)
        grid.horizontalScrollBar().setValue(scrolled)
        self._reset_boxes()
        if asked in [reading.columns[at] for at in self._columns if isinstance(at, int)]:
            self.role_box(asked)
        return None

    def _reset_boxes(self) -> None:
        """The choosers show the reading, also after a choice that changed nothing."""
        if (reading := self._shown[0]) is not None:
            self.layouts.setCurrentIndex(self.layouts.findData(reading.layout))
            for box in self.grid.findChildren(QComboBox):
                box.hide()  # Qt deletes it only later
            for place in range(self.grid.columnCount()):
                self.grid.removeCellWidget(0, place)
            self._add_boxes()

    def _add_boxes(self, start: int | None = None) -> None:
        """Only for the columns in view: a thousand would stall the window."""
        reading, asked = self._shown
        first = max(self.grid.columnAt(0), 0) if start is None else start
        for place in range(
            first, min(first + self.width() // NARROWEST + 2, self.grid.columnCount())
        ):
            at = self._columns[place]
            if reading is None or isinstance(at, range) or self.grid.cellWidget(0, place):
                continue
            box = QComboBox()
            for role in (role for role in ROLES if role not in MEANINGLESS[reading.layout]):
                box.addItem(role)
                box.setItemData(box.count() - 1, ROLES[role], Qt.ItemDataRole.ToolTipRole)
            box.view().setMinimumWidth(2 * NARROWEST)
            box.setToolTip(f"<p>{ROLES.get(reading.roles[at], 'Not known yet.')}</p>")
            box.setPlaceholderText("?")
            box.setCurrentIndex(box.findText(reading.roles[at]))
            if reading.columns[at] == asked:
                box.setCurrentIndex(-1)
                box.setStyleSheet(f"QComboBox {{ border: 2px solid {HIGHLIGHT}; }}")
            box.textActivated.connect(partial(self._on_role, reading, reading.columns[at]))
            self.grid.setCellWidget(0, place, box)

    def _on_role(self, reading: Reading, column: str, role: str) -> None:
        settings = self._settings
        if role == "time":  # there is only one
            others = [entry for entry in settings.roles if not entry.endswith("=time")]
            settings = settings.changed(roles=others, time_column=None)
        if not self.refusal and len({one.layout for one in self._readings}) == 1:
            settings = settings.changed(layout=reading.layout)  # one role must not turn the table
        self._change(settings.answered(Choice(role, "roles", f"{column}={role}")))

    def _on_layout(self) -> None:
        self._change(self._settings.changed(layout=self.layouts.currentData()))

    def _without_choices(self) -> TableSettings:
        return self._settings.changed(
            **{n: TableSettings.model_fields[n].default for n in SET_HERE}
        )

    def _reset(self) -> None:
        self._change(self._without_choices())


class QuestionBox(QFrame):
    """The first open question, with a button for each answer."""

    def __init__(self, answer: Callable[[Choice], None]) -> None:
        super().__init__()
        self._answer, self.text = answer, text_label()
        self.buttons: dict[str, Any] = {}
        self.setObjectName("question")
        self.setStyleSheet(f"#question {{ border: 2px solid {HIGHLIGHT}; border-radius: 3px; }}")
        self._layout = QGridLayout(self)
        self._layout.setContentsMargins(6, 6, 6, 6)
        self._layout.setSpacing(4)
        self._layout.addWidget(self.text, 0, 0, 1, 3)

    def ask(self, questions: Sequence[Question]) -> None:
        """Show the first of these, or hide."""
        discard(self.buttons.values())
        self.buttons = {}
        self.setVisible(bool(questions))
        if not questions:
            return
        more = f" ({len(questions) - 1} more after this.)" * (len(questions) > 1)
        self.text.setText(without_flags(questions[0].text) + more)
        choices = questions[0].choices
        span = 3 if max(len(choice.label) for choice in choices) > 12 else 1
        for at, choice in enumerate(choices):
            tip = ROLES.get(choice.value.rpartition("=")[2], "Read the table in this way.")
            made = button(choice.label[:45].replace("&", "&&"), tip, partial(self._answer, choice))
            self.buttons[choice.label] = made
            self._layout.addWidget(made, 1 + at * span // 3, at * span % 3, 1, span)


class Thumbnail(QWidget):
    """Side by side for each reporter: a few cells, and the mean."""

    def __init__(self) -> None:
        super().__init__()
        self.sketches: dict[str, np.ndarray] = {}
        self.setFixedHeight(70)
        self.setToolTip("A few cells and the mean, against time. Do they look like your traces?")

    def show_sketches(self, sketches: dict[str, np.ndarray]) -> None:
        """Draw these, or hide."""
        self.sketches = sketches
        self.setVisible(bool(sketches))
        self.update()

    def paintEvent(self, event: Any) -> None:
        painter, ink = QPainter(self), self.palette().color(self.foregroundRole())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        width, top = self.width() / max(len(self.sketches), 1), self.fontMetrics().height()
        faint = QColor(TRACE_COLOUR)
        faint.setAlpha(110)
        for place, (name, lines) in enumerate(self.sketches.items()):
            box = QRectF(place * width, top, width - 8, self.height() - top - 2)
            for at, line in enumerate(lines):
                painter.setPen(QPen(ink, 1.5) if at == len(lines) - 1 else QPen(faint, 0))
                painter.drawPath(_path(line, box))
            title = self.fontMetrics().elidedText(
                name, Qt.TextElideMode.ElideLeft, int(box.width())
            )
            painter.drawText(int(box.left()), self.fontMetrics().ascent(), title)


def _path(line: np.ndarray, box: QRectF) -> QPainterPath:
    path, is_drawing = QPainterPath(), False
    for x, value in zip(np.linspace(box.left(), box.right(), len(line)), line, strict=True):
        if np.isfinite(value):
            (path.lineTo if is_drawing else path.moveTo)(x, box.bottom() - value * box.height())
        is_drawing = bool(np.isfinite(value))
    return path

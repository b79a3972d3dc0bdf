"""The dock with the traces on one side and the transfer entropy on the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QComboBox, QPushButton, QSplitter, QVBoxLayout, QWidget

from napari_te.model.errors import InputError
from napari_te.model.result import LANE, Result
from napari_te.model.timegrid import nearest_slots
from napari_te.model.traces import Traces
from napari_te.plots.drawing import Draw
from napari_te.plugin.canvas import Canvas
from napari_te.plugin.canvas_link import link_canvas
from napari_te.plugin.export_dialog import ExportDialog
from napari_te.plugin.plots_place import PlotsPlace
from napari_te.plugin.session import Session
from napari_te.plugin.show_menu import ShowMenu
from napari_te.plugin.widgets import button, column, narrow, row
from napari_te.report.catalogue import HEAT_MAP, LINK, PLOTS, SCATTER, TRACES
from napari_te.report.subject import Subject

BY_TITLE = {plot.title: plot for plot in PLOTS}
SHARES_BESIDE, SHARES_STACKED = [4300, 5700], [5000, 5000]
LOWEST_STACK = 450
STACKED_BELOW = 1.7
"""A dock that is less wide than this, for its height, has its plots above each other."""


class PlotsDock(QWidget):
    """The two plots, their choices, and their links to the viewer."""

    placed = Signal()
    """The plots have taken room from the movie."""
    link_shown = Signal(int)

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__()
        self.viewer, self._session = viewer, session
        self._traces: Traces | None = None
        self._result: Result | None = None
        self._point: int | None = None
        self._link: int | None = None
        self._left_link: int | None = None
        self._extras: dict[str, Draw] = {}
        self._place = PlotsPlace(self, viewer, session)
        self._place.moved.connect(self.placed)
        self.left, self.right = Canvas(), Canvas()
        self.left_kind, self.right_kind, self.sort_by = (narrow(QComboBox()) for _ in range(3))
        self.sort_by.setToolTip("Sort the cells of each condition by any column of their table.")
        self.menu, self._choose = ShowMenu(self), QPushButton("Show")
        self._choose.setToolTip("Choose the conditions, directions and lags to show.")
        self._choose.setMenu(self.menu)
        tip = "Save this plot at the size of a paper's figure, or the numbers behind it."
        self.exports = [
            button("Export…", tip, lambda: self._export(self.left, self.left_kind)),
            button("Export…", tip, lambda: self._export(self.right, self.right_kind)),
        ]
        self._splitter = QSplitter()
        bars = (
            row(self.left_kind, self.sort_by, self.exports[0]),
            row(self.right_kind, self._choose, self.exports[1]),
        )
        for bar, canvas in zip(bars, (self.left, self.right), strict=True):
            self._splitter.addWidget(side := column(bar, canvas))
            side.layout().setStretch(1, 1)
            bar.layout().setStretch(0, 1)
            link_canvas(canvas, viewer, session)
            canvas.picked.connect(self._on_pick)
            canvas.time_chosen.connect(self._on_time)
        bars[0].layout().setStretch(1, 1)
        self._splitter.setSizes(SHARES_BESIDE)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.addWidget(self._splitter)

        for box in (self.left_kind, self.sort_by):
            box.currentIndexChanged.connect(self._draw_left)
        self.right_kind.currentIndexChanged.connect(self._draw_right)
        self.menu.changed.connect(self._draw_both)
        session.reset.connect(self._forget)
        session.analysed.connect(self._on_analysed)
        session.view_restored.connect(self._restore)
        session.cell_selected.connect(self._on_cell)
        session.frame_changed.connect(self._move_cursor)
        session.field_changed.connect(self._move_cursor)
        self._on_analysed()
        self._draw_both()

    @property
    def busy(self) -> bool:
        """Whether a newer picture is on its way."""
        return self.left.busy or self.right.busy

    def reveal(self) -> None:
        """Bring the plots into sight."""
        self._place.reveal()

    def show_extra(self, title: str, draw: Draw) -> None:
        """Show a plot that was asked for, such as the lag scan."""
        self._extras[title] = draw
        self._list_plots()
        _choose(self.right_kind, title)
        self._draw_right()
        self.reveal()

    def show_link(self, position: int) -> None:
        """Show a row of the result's links close up, beside the traces of its condition."""
        self._link = position
        self._list_plots()
        _choose(self.right_kind, LINK.title)
        if BY_TITLE[self.left_kind.currentText()] not in TRACES:
            _choose(self.left_kind, TRACES[0].title)
            self._draw_left()
        self._draw_right()
        self.link_shown.emit(position)

    def set_stale(self, traces: bool, result: bool) -> None:
        """Veil the plots whose settings have changed."""
        self.left.set_stale(traces)
        self.right.set_stale(result or traces)

    def subject(self, conditions: Sequence[str] | None = None) -> Subject:
        """The analysis, with all that is chosen here."""
        return Subject(
            self._session.analysis,
            conditions or self.menu.chosen("condition"),
            self.menu.rows,
            self.menu.paper_marks.isChecked(),
            self._point,
            self._link,
            self.sort_by.currentData() or "",
        )

    def resizeEvent(self, event: Any) -> None:
        stacked = self.width() < STACKED_BELOW * self.height() and self.height() > LOWEST_STACK
        wanted = Qt.Orientation.Vertical if stacked else Qt.Orientation.Horizontal
        if self._splitter.orientation() != wanted:
            self._splitter.setOrientation(wanted)
            self._splitter.setSizes(SHARES_STACKED if stacked else SHARES_BESIDE)

    def _export(self, canvas: Canvas, kind: QComboBox) -> None:
        if canvas.draw is None:
            self._session.report(InputError("There is no plot to export yet."))
        else:
            ExportDialog(self, self._session, kind.currentText(), canvas.draw, canvas.zoom).open()

    def _forget(self) -> None:
        self.menu.forget()
        self._session.view.pop("exports", None)
        self._extras = {}
        for box in (self.left_kind, self.right_kind, self.sort_by):
            _fill(box, {})

    def _on_analysed(self) -> None:
        analysis = self._session.analysis
        traces, result = (analysis.traces, analysis.result) if analysis else (None, None)
        if traces is not self._traces:
            self._extras = {}
        if result is not self._result:
            self._link, self._point = self._same_link_in(result), None
        self._traces, self._result = traces, result
        self.menu.offer(traces.conditions if traces else (), result)
        self._choose.setVisible(self.menu.has_choices)
        self._list_plots()
        self._draw_both()
        self._move_cursor()

    def _same_link_in(self, result: Result | None) -> int | None:
        """The close-up stays on its condition and direction while the result is worked out anew."""
        if result is None or self._result is None or self._link is None:
            return None
        same = (result.links[LANE] == self._result.links.loc[self._link, LANE]).all(axis=1)
        return int(same.idxmax()) if same.any() else None

    def _list_plots(self) -> None:
        analysis = self._session.analysis
        plots = [own for own in PLOTS if self._traces is None or own.applies(analysis)]
        unasked = [SCATTER] * (self._point is None) + [LINK] * (self._link is None)
        for box, about in ((self.left_kind, "cells"), (self.right_kind, "result")):
            titles = [own.title for own in plots if own.about == about and own not in unasked]
            titles += list(self._extras) * (about == "result")
            _fill(box, {title: title for title in titles})
        cells = analysis.cells if analysis else None
        columns = () if cells is None else cells.columns.drop(["condition", "excluded"])
        _fill(self.sort_by, {"Sort by mean": ""} | {f"by {name}": name for name in columns})

    def _draw_both(self) -> None:
        self._left_link = self._link_in_sight()
        self._draw_left()
        self._draw_right()

    def _link_in_sight(self) -> int | None:
        return self._link if self.right_kind.currentText() == LINK.title else None

    def _draw_left(self) -> None:
        title, condition = self.left_kind.currentText(), self._left_condition()
        self.sort_by.setVisible(title == HEAT_MAP.title)
        self._draw(self.left, title, None if condition is None else [condition])

    def _left_condition(self) -> str | None:
        """Beside a link's close-up, the traces are those of its condition."""
        if self._result is None or self._left_link is None:
            return None
        return str(self._result.links.loc[self._left_link, "condition"])

    def _draw_right(self) -> None:
        self._draw(self.right, self.right_kind.currentText())
        if self._left_link != (link := self._link_in_sight()):
            self._left_link = link
            self._draw_left()

    def _draw(self, canvas: Canvas, title: str, conditions: list[str] | None = None) -> None:
        canvas.show_plot(self._extras.get(title) or BY_TITLE[title].draw(self.subject(conditions)))
        self._session.view.update(
            left=self.left_kind.currentText(),
            right=self.right_kind.currentText(),
            sort_by=self.sort_by.currentData(),
            paper_marks=self.menu.paper_marks.isChecked(),
            ticked=self.menu.ticks(),
        )

    def _restore(self, view: dict[str, Any]) -> None:
        self._session.view["exports"] = dict(view.get("exports", {}))
        self.menu.set_ticks(view.get("ticked", {}))
        self.menu.paper_marks.setChecked(
            bool(view.get("paper_marks", self.menu.paper_marks.isChecked()))
        )
        boxes = {"left": self.left_kind, "right": self.right_kind, "sort_by": self.sort_by}
        for key, box in boxes.items():
            _choose(box, view.get(key, ""))
        self._draw_both()

    def _on_pick(self, kind: str, position: int) -> None:
        if kind == "link":
            self.show_link(position)
        elif kind == "row":
            self._point = position
            self._list_plots()
            _choose(self.left_kind, SCATTER.title)
            self._draw_left()

    def _on_cell(self) -> None:
        """Cells that were picked elsewhere are shown as traces, whatever was there before."""
        rows = self._session.selection
        if self.left.is_clicked or self._traces is None or not len(rows):
            return
        condition = self._left_condition()
        if (
            condition is not None
            and (self._traces.cells["condition"].iloc[rows] != condition).any()
        ):
            self._left_link = None
            self._draw_left()
        if BY_TITLE[self.left_kind.currentText()] not in TRACES:
            self.left_kind.setCurrentIndex(0)

    def _frame_times(self) -> np.ndarray:
        """The time on the plots of each frame of the field in the viewer."""
        field, traces = self._session.field, self._traces
        if field is None or traces is None or self._session.analysis is None:
            return np.empty(0) if traces is None else traces.times
        times = np.arange(field.movie.shape[0]) if field.movie.times is None else field.movie.times
        stimulus = self._session.analysis.experiment.inputs[field.row].stimulus_frame
        return times - (0 if stimulus is None else times[stimulus])

    def _on_time(self, time: float) -> None:
        if len(times := self._frame_times()):
            self._session.set_frame(int(nearest_slots(times, time)))

    def _move_cursor(self) -> None:
        times = self._frame_times() if self._session.field else np.empty(0)
        for canvas in (self.left, self.right):
            canvas.time = times[min(self._session.frame, len(times) - 1)] if len(times) else None
            canvas.update()


def _fill(box: QComboBox, entries: dict[str, str]) -> None:
    """Quietly, and keeping the choice if it is still there."""
    chosen = box.currentData() if box.count() > 1 else None  # the only entry was no choice
    box.blockSignals(True)
    box.clear()
    for text, value in entries.items():
        box.addItem(text, value)
    box.setCurrentIndex(max(box.findData(chosen), 0))
    box.blockSignals(False)


def _choose(box: QComboBox, value: str) -> None:
    """Quietly, if it is there."""
    box.blockSignals(True)
    box.setCurrentIndex(at if (at := box.findData(value)) >= 0 else box.currentIndex())
    box.blockSignals(False)

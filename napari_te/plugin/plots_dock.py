"""The dock with the traces on the left and the transfer entropy on the right."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QPushButton,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from napari_te.model.errors import InputError
from napari_te.model.result import Result
from napari_te.model.timegrid import nearest_slots
from napari_te.model.traces import Traces
from napari_te.plots.drawing import Draw, Drawing, Theme
from napari_te.plugin.canvas import Canvas, Mark
from napari_te.plugin.events import listen
from napari_te.plugin.forms import button, column, narrow, row
from napari_te.plugin.session import Cell, Session
from napari_te.plugin.show_menu import ShowMenu
from napari_te.report.catalogue import PLOTS, SCATTER, TRACES, Subject

BY_TITLE = {plot.title: plot for plot in PLOTS}
EXPORT_SIZE = (9, 4.8)


class PlotsDock(QWidget):
    """The two plots, their choices, and their links to the viewer."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__()
        self._viewer, self._session = viewer, session
        self._traces: Traces | None = None
        self._result: Result | None = None
        self._point: int | None = None
        self._picking = False
        self._extras: dict[str, Draw] = {}
        self.left, self.right = Canvas(), Canvas()
        self.left_kind, self.right_kind = narrow(QComboBox()), narrow(QComboBox())
        for plot in PLOTS:
            (self.left_kind if plot.about == "cells" else self.right_kind).addItem(plot.title)
        self.menu, choose = ShowMenu(self), QPushButton("Show")
        choose.setToolTip("Choose the directions, lags and conditions to overlay.")
        choose.setMenu(self.menu)
        self.paper_marks = QCheckBox("Paper's rule")
        self.paper_marks.setToolTip("Circle the times that the rule of Imaizumi et al. accepts.")
        self.exports = [
            button("Export…", "Save this plot as PNG, SVG or PDF.", partial(self._ask_export, c))
            for c in (self.left, self.right)
        ]
        splitter = QSplitter()
        splitter.addWidget(column(row(self.left_kind, self.exports[0]), self.left))
        splitter.addWidget(
            column(row(self.right_kind, choose, self.paper_marks, self.exports[1]), self.right)
        )
        splitter.setSizes([400, 600])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.addWidget(splitter)
        for canvas, kind in ((self.left, self.left_kind), (self.right, self.right_kind)):
            canvas.parentWidget().layout().setStretch(1, 1)
            kind.parentWidget().layout().setStretch(0, 1)
            canvas.picked.connect(self._on_pick)
            canvas.time_chosen.connect(self._on_time)
            canvas.failed.connect(session.report)

        self.left_kind.currentIndexChanged.connect(self._draw_left)
        for signal in (self.right_kind.currentIndexChanged, self.paper_marks.toggled):
            signal.connect(self._draw_right)
        self.menu.triggered.connect(self._draw_both)
        session.analysed.connect(self._on_analysed)
        session.view_restored.connect(self._restore)
        session.cell_selected.connect(self._on_cell)
        session.frame_changed.connect(self._move_cursor)
        session.field_changed.connect(self._move_cursor)
        listen(self, viewer.events.theme, self._follow_theme)
        self._on_analysed()
        self._follow_theme()

    def show_extra(self, title: str, draw: Draw) -> None:
        """Show a plot that was asked for, such as the lag scan."""
        if title not in self._extras:
            self.right_kind.addItem(title)
        self._extras[title] = draw
        self.right_kind.setCurrentText(title)
        self._draw_right()

    def set_stale(self, traces: bool, result: bool) -> None:
        """Veil the plots whose settings have changed."""
        for canvas, stale in ((self.left, traces), (self.right, result)):
            if canvas.stale != stale:
                canvas.stale = stale
                canvas.update()

    def export(self, canvas: Canvas, path: Path) -> None:
        """Save a plot on white, at the size of a page's figure."""

        def save(progress: Any) -> None:
            drawing = Drawing.new(EXPORT_SIZE, dpi=300)
            assert draw is not None
            draw(drawing)
            drawing.save(path, path.suffix[1:].lower())

        if (draw := canvas.draw) is None:
            return self._session.report(InputError("There is no plot to export yet."))
        return self._session.aside(save, lambda _: self._session.said.emit(f"Saved {path}.", False))

    def _ask_export(self, canvas: Canvas) -> None:
        name, kind = QFileDialog.getSaveFileName(
            self, "Export the plot", "figure", "PNG (*.png);;SVG (*.svg);;PDF (*.pdf)"
        )
        if name:
            self.export(canvas, Path(name if Path(name).suffix else f"{name}.{kind[:3].lower()}"))

    def _follow_theme(self) -> None:
        colours = get_theme(self._viewer.theme)
        background, text = colours.background.as_hex("long"), colours.text.as_hex("long")
        is_dark = sum(colours.background.as_rgb_tuple()[:3]) < 384
        self.left.theme = self.right.theme = (
            Theme.dark(background, text) if is_dark else Theme(background, text)
        )
        self._draw_both()

    def _on_analysed(self) -> None:
        analysis = self._session.analysis
        traces, result = (analysis.traces, analysis.result) if analysis else (None, None)
        redraw_left = traces is not self._traces or self.left_kind.currentText() == SCATTER.title
        if traces is not self._traces:
            for title in self._extras:
                self.right_kind.removeItem(self.right_kind.findText(title))
            self._extras = {}
        if result is not self._result:
            self._point = None
        self._traces, self._result = traces, result
        self.menu.offer(result)
        self._draw_right()
        if self.left_kind.currentText() == SCATTER.title and self._point is None:
            self.left_kind.setCurrentIndex(0)
        elif redraw_left:
            self._draw_left()
        self._on_cell()
        self._move_cursor()

    def _draw_both(self) -> None:
        self._draw_left()
        self._draw_right()

    def _draw_left(self) -> None:
        self._draw(self.left, self.left_kind.currentText())

    def _draw_right(self) -> None:
        self._draw(self.right, self.right_kind.currentText())

    def _draw(self, canvas: Canvas, title: str) -> None:
        analysis = self._session.analysis
        subject = Subject(
            self._traces,
            self._result,
            analysis.calibrations if analysis else (),
            self.menu.rows,
            self.paper_marks.isChecked(),
            self._point,
        )
        canvas.show_plot(self._extras.get(title) or BY_TITLE[title].draw(subject))
        self._remember()

    def _remember(self) -> None:
        self._session.view = {
            "left": self.left_kind.currentText(),
            "right": self.right_kind.currentText(),
            "paper_marks": self.paper_marks.isChecked(),
            "ticked": self.menu.ticks(),
        }

    def _restore(self, view: dict[str, Any]) -> None:
        self.menu.set_ticks(view.get("ticked", {}))
        self.left_kind.setCurrentText(view.get("left", ""))
        self.right_kind.setCurrentText(view.get("right", ""))
        self.paper_marks.setChecked(bool(view.get("paper_marks")))
        self._draw_both()

    def _on_pick(self, kind: str, position: int) -> None:
        if kind == "row":
            self._point = position
            self.left_kind.blockSignals(True)
            self.left_kind.setCurrentText(SCATTER.title)
            self.left_kind.blockSignals(False)
            self._draw_left()
        elif self._traces is not None:
            self._picking = True
            self._session.select(Cell(**self._traces.cells.iloc[position].drop("excluded")))
            self._picking = False

    def _on_cell(self) -> None:
        at, traces = self._session.selected_row(), self._traces
        self.left.mark = (
            None
            if at is None or traces is None
            else Mark(
                at, traces.times, dict(zip(traces.reporters, traces.values[:, at], strict=True))
            )
        )
        if (
            at is not None
            and not self._picking
            and BY_TITLE[self.left_kind.currentText()] not in TRACES
        ):
            self.left_kind.setCurrentIndex(0)
        self.left.update()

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
        times = self._frame_times()
        for canvas in (self.left, self.right):
            canvas.time = (
                times[min(self._session.frame, len(times) - 1)]
                if len(times) and self._session.field
                else None
            )
            canvas.update()

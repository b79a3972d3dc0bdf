"""The workbench's main page: a plot of features, the gates, and the table of cells."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QInputDialog, QSplitter, QVBoxLayout, QWidget

from napari_te.entropy.replicates import NO_TEST, compare_features
from napari_te.model.cell_table import inside, numbers_of
from napari_te.model.errors import InputError
from napari_te.model.gates import Lasso, Range
from napari_te.model.timegrid import display_unit
from napari_te.pipeline import excluding
from napari_te.pipeline.analysis import Analysis
from napari_te.plots.features import draw_distribution, draw_features
from napari_te.plugin.canvas_link import link_canvas
from napari_te.plugin.export_dialog import ExportDialog
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import button, column, narrow, row, text_label
from napari_te.plugin.workbench.gate_canvas import GateCanvas
from napari_te.plugin.workbench.gate_list import GateList
from napari_te.plugin.workbench.table import CellTable
from napari_te.sensors.features import NAMING

HISTOGRAM, SCATTER, COMPARISON = KINDS = ("Histogram", "Scatter", "By condition")
HINTS = {
    HISTOGRAM: "Drag across the histogram to select cells.",
    SCATTER: "Draw around points to select cells.",
    COMPARISON: "Click a dot to select that cell.",
}
VIEW = "workbench"


class CellsTab(QWidget):
    """It works only while it is shown."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__()
        self._session = session
        self.cells: pd.DataFrame | None = None
        self.kind, self.first, self.second = (narrow(QComboBox()) for _ in range(3))
        self.kind.addItems(KINDS)
        self.canvas, self.table, self.gates = GateCanvas(), CellTable(), GateList(session)
        self.export = button("Export…", "Save this plot as a figure.", self._export)
        self.status = text_label()
        self.keep = button("Keep only", "Exclude all the other cells.", self._keep)
        self.exclude = button("Exclude", "Leave the selected cells out.", self._exclude)
        self.group = button(
            "Name as group…", "Traces can then be shown by group.", self._ask_for_group
        )
        choices = row(self.kind, self.first, self.second, self.export)
        for at, stretch in enumerate((2, 3, 3)):
            choices.layout().setStretch(at, stretch)
        actions = row(self.keep, self.exclude, self.group)
        upper = column(choices, self.canvas, self.status, actions, self.gates)
        upper.layout().setStretch(1, 1)
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.addWidget(upper)
        splitter.addWidget(self.table)
        splitter.setSizes([380, 240])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 2)
        layout.addWidget(splitter)

        for box in (self.kind, self.first, self.second):
            box.activated.connect(self._on_choice)
        self.canvas.drawn.connect(self._on_gate)
        link_canvas(self.canvas, viewer, session)
        self.table.chosen.connect(session.select_rows)
        session.analysed.connect(self.refresh)
        session.edited.connect(self.refresh)
        session.cell_selected.connect(self._on_selection)
        self._drawn_for: tuple[Any, ...] = ()
        self._gated_rows = np.empty(0, int)

    def showEvent(self, event: Any) -> None:
        self.refresh()

    def refresh(self) -> None:
        """A change of the gates shows at once, before the screen has caught up with it."""
        if not self.isVisible():
            return
        session, analysis = self._session, self._session.analysis
        cells = excluding.cells_as_gated(analysis, session.experiment) if analysis else None
        if cells is not self.cells:
            self.cells = cells
            features = [] if analysis is None or cells is None else _features(analysis, cells)
            self._offer(features)
            self._fill_table()
        self._draw()
        self._on_selection()

    def _fill_table(self) -> None:
        cells = pd.DataFrame(columns=NAMING) if self.cells is None else self.cells
        features = [self.first.itemText(at) for at in range(self.first.count())]
        self.table.show_cells(cells, features, self._plotted())

    def _plotted(self) -> tuple[str, ...]:
        count = 1 + (self.kind.currentText() == SCATTER)
        return tuple(filter(None, (self.first.currentText(), self.second.currentText())[:count]))

    def _offer(self, features: list[str]) -> None:
        chosen = self._session.view.get(VIEW, ())
        self.kind.setCurrentText(chosen[0] if chosen else HISTOGRAM)
        usual = [name for end in ("_peak", "_auc") for name in features if name.endswith(end)]
        for box, wanted in zip((self.first, self.second), (chosen[1:2], chosen[2:]), strict=True):
            box.clear()
            box.addItems(features)
            box.setCurrentText(next((n for n in (*wanted, *usual) if n in features), ""))
            usual = usual[1:]

    def _on_choice(self) -> None:
        chosen = [box.currentText() for box in (self.kind, self.first, self.second)]
        self._session.view[VIEW] = chosen
        self._fill_table()
        self._draw()
        self._on_selection()

    def _draw(self) -> None:
        analysis, cells, kind = self._session.analysis, self.cells, self.kind.currentText()
        self.second.setVisible(kind == SCATTER)
        features = self._plotted()
        if (state := (id(cells), kind, features)) == self._drawn_for:
            return
        self._drawn_for, self.canvas.features = state, features if kind != COMPARISON else ()
        if analysis is None or analysis.traces is None or cells is None:
            self.canvas.show_plot("The cells appear here once the traces are extracted.")
            return
        traces = analysis.traces
        options: dict[str, Any] = {"cells": cells, "features": features}
        options |= {"conditions": traces.conditions}
        if kind == COMPARISON:
            clock = display_unit(traces.times, traces.time_unit)
            order = analysis.reference_first

            def draw(drawing: Any) -> None:
                tests = compare_features(cells, features, order)
                draw_features(drawing, **options, comparison=tests, clock=clock)

            self.canvas.show_plot(draw)
        else:
            self.canvas.show_plot(partial(draw_distribution, **options, time_unit=traces.time_unit))

    def _on_gate(self, gate: Range | Lasso) -> None:
        if self.cells is not None:
            found = inside(gate, self.cells) & (self.cells["excluded"] == "").to_numpy()
            self.canvas.gate, self._gated_rows = gate, np.flatnonzero(found)
            self._session.select_rows(self._gated_rows)

    def _on_selection(self) -> None:
        if not self.isVisible():
            return
        rows, cells, canvas = self._session.selection, self.cells, self.canvas
        if not np.array_equal(rows, self._gated_rows):
            canvas.gate = None
        self.table.mark(rows)
        is_histogram = cells is not None and len(canvas.features) == 1
        canvas.ticks = numbers_of(cells, canvas.features[0])[rows] if is_histogram else np.empty(0)
        canvas.update()
        for action in (self.keep, self.exclude, self.group):
            action.setEnabled(cells is not None and len(rows) > 0)
        self.status.setText("" if cells is None else self._describe(cells, len(rows)))

    def _describe(self, cells: pd.DataFrame, selected: int) -> str:
        kept = cells[cells["excluded"] == ""]
        text, kind = f"{len(kept):,} of {len(cells):,} cells are kept.", self.kind.currentText()
        if self.canvas.gate is not None:
            return f"{text} {selected:,} have {self.canvas.gate.describe()}."
        if selected:
            return f"{text} {selected:,} {'is' if selected == 1 else 'are'} selected."
        replicates = kept.groupby("condition")["replicate"].nunique()
        if kind == COMPARISON and len(replicates) > 1 and replicates.min() < 2:
            return f"{text} Test: {NO_TEST}. Name them under Data."
        return f"{text} {HINTS[kind]}"

    def _keep(self) -> None:
        self._apply(excluding.keeping_only)

    def _exclude(self) -> None:
        self._apply(excluding.without)

    def _ask_for_group(self) -> None:
        name, accepted = QInputDialog.getText(self, "Name as group", "Name of the group:")
        if accepted and name.strip():
            self._apply(partial(excluding.grouping, name=name.strip()))

    def _apply(self, change: Callable[..., Any]) -> None:
        session = self._session
        if session.analysis is None:
            return None
        try:
            changed = change(
                session.analysis, session.experiment, self.canvas.gate or session.selection
            )
        except InputError as error:
            return session.report(error)
        self.canvas.gate = None
        session.select_rows([])
        return session.apply(changed)

    def _export(self) -> None:
        if (draw := self.canvas.draw) is not None:
            ExportDialog(self, self._session, self.kind.currentText(), draw).open()


def _features(analysis: Analysis, cells: pd.DataFrame) -> list[str]:
    """The reporters' features first."""
    assert analysis.traces is not None
    starts = tuple(f"{name}_" for name in analysis.traces.reporters)
    names = (name for name in cells.columns if name not in NAMING)
    return sorted(names, key=lambda name: not name.startswith(starts))

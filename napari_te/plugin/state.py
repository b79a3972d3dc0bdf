"""What the panel, the layers and the plots show. They follow it, and not each other."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QObject, Signal

from napari_te.model.experiment import STEPS, Experiment
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.opening import Field
from napari_te.pipeline.tracked import TrackedField
from napari_te.plugin.selection import NAMES, NO_ROWS, Cell, find_rows


class State(QObject):
    """`experiment` is what the user has set; `analysis` is what was last worked out."""

    edited = Signal()
    analysed = Signal()
    field_changed = Signal()
    cell_selected = Signal()
    frame_changed = Signal(int)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.experiment = Experiment()
        self.analysis: Analysis | None = None
        self.view: dict[str, Any] = {}
        self.field_name, self.frame = "", 0
        self.cell: Cell | None = None
        """The cell last clicked; None when many were chosen at once."""
        self.selection = NO_ROWS
        """The selected cells, as sorted positions in `cells`."""
        self._selected = pd.DataFrame(columns=NAMES)

    @property
    def field(self) -> Field | None:
        """The field in the viewer."""
        fields = self.analysis.fields if self.analysis else ()
        return next((field for field in fields if field.name == self.field_name), None)

    @property
    def tracked(self) -> TrackedField | None:
        """That field's tracked cells."""
        fields = self.analysis.tracked if self.analysis else ()
        return next((tracked for tracked in fields if tracked.name == self.field_name), None)

    @property
    def cells(self) -> pd.DataFrame | None:
        """The table that `selection` points into."""
        return self.analysis.traces.cells if self.analysis and self.analysis.traces else None

    @property
    def own_labels(self) -> str | None:
        """What takes the place of the segmentation, for the field in the viewer."""
        row = self._input_row()
        return None if row is None else self.experiment.inputs[row].labels

    @property
    def may_edit(self) -> bool:
        """Whether the cells are those of the settings, though edits may still be on their way."""
        if (analysis := self.analysis) is None:
            return False
        applied = {"edits": analysis.experiment.edits, "gates": analysis.experiment.gates}
        return analysis.is_current("traces", self.experiment.model_copy(update=applied))

    def state(self, step: str) -> str:
        """One of "done", "stale" and "to do"."""
        traces = self.analysis.traces if self.analysis else None
        if step == "screen" and traces is not None and len(traces.reporters) == 1:
            step = "traces"  # one reporter is complete without a screen
        if self.analysis is None or STEPS.index(self.analysis.step) < STEPS.index(step):
            return "to do"
        return "done" if self.analysis.is_current(step, self.experiment) else "stale"

    def set_experiment(self, experiment: Experiment) -> None:
        """Take new settings. Nothing is computed."""
        if experiment != self.experiment:
            self.experiment = experiment
            self.edited.emit()

    def set_own_labels(self, labels: str | None) -> None:
        """For the input of the field in the viewer."""
        if (row := self._input_row()) is not None:
            inputs = list(self.experiment.inputs)
            inputs[row] = inputs[row].changed(labels=labels)
            self.set_experiment(self.experiment.changed(inputs=inputs))

    def show_field(self, name: str) -> None:
        """Step to a field."""
        if name != self.field_name:
            self.field_name = name
            self.field_changed.emit()

    def set_frame(self, frame: int) -> None:
        """Move the slider and the plots' cursor."""
        if frame != self.frame:
            self.frame = frame
            self.frame_changed.emit(frame)

    def select(self, cell: Cell | None) -> None:
        """Mark one cell in the viewer and in the plots, or none."""
        self.cell, row = cell, self.row_of(cell)
        if row is not None:
            return self.select_rows([row])
        self._selected = pd.DataFrame([vars(cell)] if cell else [], columns=NAMES)
        self.selection = NO_ROWS
        return self.cell_selected.emit()

    def select_rows(self, rows: Any, add: bool = False) -> None:
        """Select cells by their positions in the traces. With `add`, toggle them instead."""
        if (cells := self.cells) is None:
            return
        rows = np.unique(np.asarray(rows, int))
        self.selection = np.setxor1d(self.selection, rows) if add else rows
        self._selected = cells.iloc[self.selection]
        one = rows if len(rows) == 1 and rows[0] in self.selection else self.selection
        self.cell = Cell.at(cells, one[0]) if len(one) == 1 else None
        if self.cell and self.analysis and self.analysis.fields:
            self.show_field(self.cell.field)
        self.cell_selected.emit()

    def selected_row(self) -> int | None:
        """The position in the traces of the cell last clicked."""
        return self.row_of(self.cell)

    def row_of(self, cell: Cell | None) -> int | None:
        """A cell's position in the traces, if it is there."""
        if cell is None or (cells := self.cells) is None:
            return None
        names = {name: value for name, value in vars(cell).items() if value}
        if self.analysis and self.analysis.fields:
            names = {"field": cell.field, "cell": cell.cell}  # whatever its condition is by now
        rows = np.flatnonzero(np.all([cells[name] == names[name] for name in names], axis=0))
        return int(rows[0]) if len(rows) else None

    def _input_row(self) -> int | None:
        """Found by its files, as rows may have been removed since they were opened."""
        if self.analysis is None or (field := self.field) is None:
            return None
        opened = self.analysis.experiment.inputs[field.row]
        rows = [(row.files, row.positions) for row in self.experiment.inputs]
        known = (opened.files, opened.positions)
        return rows.index(known) if known in rows else None

    def _adopt(self, analysis: Analysis | None, experiment: Experiment | None = None) -> None:
        self.analysis = analysis
        self.selection = NO_ROWS if self.cells is None else find_rows(self.cells, self._selected)
        if self.field is None:
            self.field_name = analysis.fields[0].name if analysis and analysis.fields else ""
        self.set_experiment(experiment or self.experiment)
        self.analysed.emit()

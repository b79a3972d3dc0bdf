"""The table of inputs: files, conditions, replicates and stimulus frames."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from napari_te.io.experiments import LAYER
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment, Input
from napari_te.model.settings.base import split_commas
from napari_te.model.settings.workbench import parse_event
from napari_te.pipeline.opening import is_table
from napari_te.plugin.session import Session

COLUMNS = {
    "files": "File",
    "condition": "Condition",
    "stimulus_frame": "Stimulus\nframe",
    "replicate": "Replicate",
    "positions": "Positions",
}
HEIGHT, ROW_HEIGHT = 150, 22


class InputsTable(QTableWidget):
    """What is typed into one of several selected rows goes into them all."""

    def __init__(self, session: Session) -> None:
        super().__init__(0, len(COLUMNS))
        self._session = session
        self._shown: tuple[Input, ...] = ()
        self.setHorizontalHeaderLabels(list(COLUMNS.values()))
        for column, name in enumerate(COLUMNS):
            self.horizontalHeaderItem(column).setToolTip(Input.model_fields[name].description)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setDefaultSectionSize(70)
        header.resizeSection(0, 100)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setFixedHeight(HEIGHT)
        self.itemChanged.connect(self._on_typed)
        session.edited.connect(self._refresh)

    def selected_rows(self) -> set[int]:
        """The places of the selected inputs."""
        return {index.row() for index in self.selectedIndexes()}

    def _fit(self, are_tables: bool) -> None:
        """Tables have no positions. What was read, below, needs the room that few rows leave."""
        self.setColumnHidden(list(COLUMNS).index("positions"), are_tables)
        needed = self.horizontalHeader().sizeHint().height() + ROW_HEIGHT * self.rowCount() + 6
        needed += 0 if are_tables else self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(min(needed, HEIGHT) if self.rowCount() else HEIGHT)

    def _refresh(self, force: bool = False) -> None:
        inputs = self._session.experiment.inputs
        if inputs == self._shown and not force:
            return
        self._shown = inputs
        self.blockSignals(True)
        self.setRowCount(len(inputs))
        for at, row in enumerate(inputs):
            names = [Path(file.removeprefix(LAYER)).name for file in row.files]
            stimulus = "" if row.stimulus_frame is None else str(row.stimulus_frame)
            files = names[0] if len(names) == 1 else f"{len(names)} files"
            for column, text in enumerate(
                [files, row.condition, stimulus, row.replicate, ",".join(row.positions)]
            ):
                if (item := self.item(at, column)) is None:
                    self.setItem(at, column, item := QTableWidgetItem())
                item.setText(text)
            first = self.item(at, 0)
            first.setFlags(first.flags() & ~Qt.ItemFlag.ItemIsEditable)
            first.setToolTip("\n".join(row.files[:20]))
        self.blockSignals(False)
        self._fit(any(is_table(file) for row in inputs for file in row.files))

    def _on_typed(self, item: QTableWidgetItem) -> None:
        name = list(COLUMNS)[item.column()]
        value = item.text().strip() or Input.model_fields[name].default
        rows = self.selected_rows() if item.row() in self.selected_rows() else {item.row()}
        experiment = self._session.experiment
        if name == "stimulus_frame" and all(
            row.stimulus_frame is None for row in experiment.inputs
        ):
            rows = set(range(len(experiment.inputs)))  # all need one, and it is mostly the same
        try:
            if name == "stimulus_frame" and value is not None:
                value, experiment = _with_events(value, experiment)
            inputs = [
                row.changed(**{name: value}) if at in rows else row
                for at, row in enumerate(experiment.inputs)
            ]
        except InputError as error:
            self._session.report(error)
            return self._refresh(force=True)
        added = [
            e for e in experiment.layout.events if e not in self._session.experiment.layout.events
        ]
        self._session.set_experiment(experiment.changed(inputs=inputs))
        if added:
            frames = " and ".join(event.rpartition("@")[2] for event in added)
            self._session.said.emit(
                f"The stimulus is at frame {value}, with a later event at {frames}. You can name"
                " events under Traces.",
                False,
            )
        return self._refresh(force=True)


def _with_events(typed: str, experiment: Experiment) -> tuple[Any, Experiment]:
    """ "7, 18" or "7, MEKi@18": the stimulus frame, and the experiment with the other events."""
    stimulus, *later = split_commas(re.sub(r"(?<=\d)(?:\s*;\s*|\s+)(?=\d)", ",", typed)) or [None]
    events = list(experiment.layout.events)
    for text in later:
        known = [parse_event(event) for event in events]
        if "@" in text:
            events.append(text)
        elif not text.isdecimal():
            raise InputError(f"Write frames as whole numbers, such as 7 or 7, 18; not {typed!r}.")
        elif (int(text), "") not in [event[1:] for event in known]:
            names = (f"event {number}" for number in count(2))
            events.append(f"{next(n for n in names if n not in [e[0] for e in known])}@{text}")
    return stimulus, experiment.with_options({"events": events})

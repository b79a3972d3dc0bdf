"""The workbench's page on conditions: their names, order and colours, and the plate's layout."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QColorDialog,
    QFileDialog,
    QFrame,
    QGridLayout,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from napari_te.model.errors import InputError
from napari_te.model.settings.workbench import parse_pair
from napari_te.pipeline.arranging import renamed
from napari_te.plugin.canvas_link import colours_of
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import button, column, discard, row, text_label


class ConditionsTab(QScrollArea):
    """A line for each condition. Every change is one step that Undo takes back."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.lines: dict[str, tuple[Any, ...]] = {}
        """By condition: its colour, name, and the buttons that move it up and down."""
        self._shown: object = None
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.plate = button(
            "Plate layout…",
            "Give each well its condition from a table: the plate's grid, or the columns well and"
            " condition. Each file's name must hold its well, as in plate_B03.",
            self._ask_for_plate,
        )
        self.reset = button(
            "Reset", "Go back to the inputs' own conditions, in their order.", self._reset
        )
        self.note, lines = text_label(), QWidget()
        self._grid = QGridLayout(lines)
        self._grid.setContentsMargins(0, 4, 0, 4)
        self._grid.setColumnStretch(1, 1)
        body = column(self.note, lines, row(self.plate, self.reset))
        body.layout().addStretch()
        self.setWidget(body)
        session.analysed.connect(self.refresh)
        session.edited.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        """Follow the analysis."""
        analysis, layout = self._session.analysis, self._session.experiment.layout
        conditions = analysis.traces.conditions if analysis and analysis.traces else ()
        colours = colours_of(self._session)
        plate = f" They come from {layout.plate.name}." if layout.plate else ""
        self.note.setText(
            f"The first condition is the reference of comparisons.{plate}"
            if conditions
            else "The conditions appear here once the traces are extracted."
        )
        if self._shown == (conditions, colours):
            return
        discard(widget for line in self.lines.values() for widget in line)
        self._shown, self.lines = (conditions, colours), {}
        for at, name in enumerate(conditions):
            colour = QColor(colours[name])
            swatch = button("", "Choose its colour.", partial(self._ask_for_colour, name, colour))
            swatch.setStyleSheet(f"QPushButton {{ background: {colour.name()}; min-width: 24px }}")
            box = QLineEdit(name)
            box.editingFinished.connect(partial(self._rename, name, box))
            up = button("▴", "Move it up.", partial(self._move, conditions, at, -1))
            down = button("▾", "Move it down.", partial(self._move, conditions, at, 1))
            up.setEnabled(at > 0)
            down.setEnabled(at + 1 < len(conditions))
            self.lines[name] = (swatch, box, up, down)
            for place, widget in enumerate(self.lines[name]):
                self._grid.addWidget(widget, at, place)

    def _change(self, **options: Any) -> None:
        self._session.apply(self._session.experiment.with_options(options))

    def _rename(self, name: str, box: QLineEdit) -> None:
        if box.isModified() and box.text().strip() not in ("", name):
            box.setModified(False)
            try:
                self._session.apply(renamed(self._session.experiment, name, box.text().strip()))
            except InputError as error:
                self._session.report(error)

    def _move(self, conditions: tuple[str, ...], at: int, step: int) -> None:
        order = list(conditions)
        order.insert(at + step, order.pop(at))
        self._change(order=order)

    def _ask_for_colour(self, name: str, colour: QColor) -> None:
        if (chosen := QColorDialog.getColor(colour, self, "Colour of the condition")).isValid():
            colours = dict(map(parse_pair, self._session.experiment.layout.colours))
            self._change(colours=colours | {name: chosen.name()})

    def _ask_for_plate(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "The plate's layout")[0]:
            self._change(plate=Path(name), rename=(), order=())

    def _reset(self) -> None:
        self._change(plate=None, rename=(), order=(), colours=())

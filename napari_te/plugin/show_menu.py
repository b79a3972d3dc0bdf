"""The menu that picks the directions, lags and conditions to show."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QMenu, QWidget

from napari_te.model.result import Result
from napari_te.plots.courses import default_rows, distinct, usual_lags
from napari_te.plots.crowding import MAX_BANDS

PARTS = {
    "direction": (["source", "target"], "{} → {}"),
    "lags": (["source_lag", "target_lag"], "lags ({}, {})"),
    "condition": (["condition"], "{}"),
}


class ShowMenu(QMenu):
    """A tick for each direction, pair of lags and condition. It stays open while they are set."""

    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._table = pd.DataFrame()
        self._ticks: dict[str, dict[str, Any]] = {part: {} for part in PARTS}
        self._as_in_paper = False
        self.paper_marks = self.addAction("The paper's estimate and rule")
        self.paper_marks.setCheckable(True)
        self.triggered.connect(lambda _: self.changed.emit())

    @property
    def has_choices(self) -> bool:
        """Whether it is worth a button."""
        return any(action.isVisible() and not action.isSeparator() for action in self.actions())

    def offer(self, conditions: Sequence[str], result: Result | None) -> None:
        """List the choices. A part keeps its ticks for as long as it offers exactly the same."""
        before = {part: (list(own), self.chosen(part)) for part, own in self._ticks.items()}
        for action in self.actions():
            if action is not self.paper_marks:
                self.removeAction(action)
                action.deleteLater()
        offered = {"direction": [], "lags": [], "condition": list(conditions)}
        usual = dict(offered)
        if result is not None:
            self._table, rows = result.table, default_rows(result)
            for part in ("direction", "lags") if usual_lags(result) else ("direction",):
                offered[part], usual[part] = _labels(result.table, part), _labels(rows, part)
            if self._as_in_paper != result.settings.as_in_paper:
                self._as_in_paper, before["lags"] = result.settings.as_in_paper, ([], [])
                self.paper_marks.setChecked(self._as_in_paper)
        self.paper_marks.setVisible(result is not None)
        for part, labels in offered.items():
            listed, chosen = before[part]
            self._add_part(part, labels, chosen if chosen and listed == labels else usual[part])

    def forget(self) -> None:
        """For another analysis."""
        self.offer((), None)
        self._as_in_paper = False
        self.paper_marks.setChecked(False)

    def chosen(self, part: str) -> list[str]:
        """What is ticked in a part."""
        return [label for label, action in self._ticks[part].items() if action.isChecked()]

    def ticks(self) -> dict[str, bool]:
        """The state of each entry."""
        return {
            name: own.isChecked() for part in self._ticks.values() for name, own in part.items()
        }

    def set_ticks(self, ticks: dict[str, bool]) -> None:
        """Restore what `ticks` gave, but leave no part without a tick."""
        for part in self._ticks.values():
            wanted = {label: bool(ticks.get(label, own.isChecked())) for label, own in part.items()}
            for label, action in part.items() if any(wanted.values()) else ():
                action.setChecked(wanted[label])

    def rows(self, *parts: str) -> pd.DataFrame:
        """The rows of the result that are ticked in these parts of the menu."""
        rows = self._table
        for part in (own for own in parts if len(self.chosen(own)) < len(self._ticks[own])):
            (columns, form), chosen = PARTS[part], self.chosen(part)
            wanted = [own for own in distinct(rows, columns) if form.format(*own) in chosen]
            rows = rows[pd.MultiIndex.from_frame(rows[columns]).isin(wanted)]
        return rows

    def mouseReleaseEvent(self, event: Any) -> None:
        if (action := self.actionAt(event.position().toPoint())) and not action.isSeparator():
            action.trigger()
        else:
            super().mouseReleaseEvent(event)

    def _add_part(self, part: str, labels: list[str], chosen: list[str]) -> None:
        self._ticks[part] = {}
        self.addSeparator()
        if part == "condition" and len(labels) > MAX_BANDS:
            self.addAction("All conditions", lambda: self._tick_conditions(True))
            self.addAction("No conditions", lambda: self._tick_conditions(False))
        for label in labels:
            self._ticks[part][label] = action = self.addAction(label.replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(label in chosen)
            action.setVisible(len(labels) > 1)

    def _tick_conditions(self, ticked: bool) -> None:
        for action in self._ticks["condition"].values():
            action.setChecked(ticked)


def _labels(rows: pd.DataFrame, part: str) -> list[str]:
    columns, form = PARTS[part]
    return [form.format(*own) for own in distinct(rows, columns)]

"""The menu that picks the directions, lags and conditions of a result."""

import pandas as pd
from qtpy.QtWidgets import QMenu, QWidget

from napari_te.model.result import Result
from napari_te.plots.entropy import default_rows

PARTS = {
    "direction": ["source", "target"],
    "lags": ["source_lag", "target_lag"],
    "condition": ["condition"],
}


class ShowMenu(QMenu):
    """A tick for each direction, pair of lags and condition."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._table = pd.DataFrame()

    def offer(self, result: Result | None) -> None:
        """List a result's choices. What is ticked stays so for as long as the same is on offer."""
        ticked = self.ticks()
        self.clear()
        if result is None:
            return
        self._table, usual = result.table, default_rows(result)
        for part in PARTS:
            offered, preferred = _labels(result.table, part).unique(), set(_labels(usual, part))
            chosen_by_data = part == "lags" and not result.settings.lags
            known = all(label in ticked for label in offered) and not chosen_by_data
            for label in offered:
                action = self.addAction(label.replace("&", "&&"))
                action.setData(label)
                action.setCheckable(True)
                action.setChecked(ticked[label] if known else label in preferred)
            self.addSeparator()

    def ticks(self) -> dict[str, bool]:
        """The state of each entry."""
        return {own.data(): own.isChecked() for own in self.actions() if own.isCheckable()}

    def set_ticks(self, ticks: dict[str, bool]) -> None:
        """Restore what `ticks` gave."""
        for action in self.actions():
            action.setChecked(bool(ticks.get(action.data(), action.isChecked())))

    def rows(self, *parts: str) -> pd.DataFrame:
        """The rows of the result that are ticked in these parts of the menu."""
        rows, ticked = self._table, [label for label, shown in self.ticks().items() if shown]
        for part in parts:
            rows = rows[_labels(rows, part).isin(ticked)]
        return rows


def _labels(rows: pd.DataFrame, part: str) -> pd.Series:
    first, *others = (rows[name].astype(str) for name in PARTS[part])
    if part == "lags":
        return "lags (" + first + ", " + others[0] + ")"
    return first + " → " + others[0] if others else first

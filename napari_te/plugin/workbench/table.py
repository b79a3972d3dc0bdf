"""The table of cells: sortable, and in step with the selection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QTableView

from napari_te.model.names import natural_key
from napari_te.sensors.features import NAMING

Role = Qt.ItemDataRole
SELECTED, EXCLUDED = QColor(86, 180, 233, 110), QColor(213, 94, 0)
ROWS_TO_FIT = 30
"""Columns are as wide as the first rows need."""


class CellModel(QAbstractTableModel):
    """Only the rows in sight are ever turned into text."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.columns: dict[str, np.ndarray] = {}
        self.names: list[str] = []
        self.order = np.empty(0, int)
        """The position in the traces of each row."""
        self.is_selected = np.empty(0, bool)
        self._cells = pd.DataFrame()
        self._sorted_by: tuple[str, bool] | None = None

    def show_cells(self, cells: pd.DataFrame, features: list[str], first: Sequence[str]) -> None:
        """The ids come first, then `first`. A name that all cells share gets no column."""
        self.beginResetModel()
        self._cells = cells
        telling = [n for n in NAMING if n in ("cell", "excluded") or cells[n].nunique() > 1]
        ids = telling[: telling.index("cell") + 1]
        self.names = list(dict.fromkeys([*ids, *first, *telling, *features]))
        self.columns = {name: _plain(cells[name]) for name in self.names}
        self.is_selected = np.zeros(len(cells), bool)
        self.order = self._ordered()
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.names)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            name = self.names[index.column()]
            value = self.columns[name][self.order[index.row()]]
            if isinstance(value, str) or np.isnan(value):
                return value if isinstance(value, str) else ""
            if self._cells[name].dtype.kind == "b":
                return "yes" if value else "no"
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        if role == Role.BackgroundRole and self.is_selected[self.order[index.row()]]:
            return SELECTED
        if role == Role.ForegroundRole and self.columns["excluded"][self.order[index.row()]]:
            return EXCLUDED
        return None

    def headerData(self, section: int, orientation: Any, role: int = Role.DisplayRole) -> Any:
        is_title = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.names[section] if is_title and section < len(self.names) else None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.names):
            self.layoutAboutToBeChanged.emit()
            self._sorted_by = self.names[column], order == Qt.SortOrder.AscendingOrder
            self.order = self._ordered()
            self.layoutChanged.emit()

    def _ordered(self) -> np.ndarray:
        """Cells that lack the value come last, either way."""
        if self._sorted_by is None or self._sorted_by[0] not in self.columns:
            return np.arange(len(self._cells))
        values = self.columns[self._sorted_by[0]]
        if values.dtype == object:
            ranks = {name: at for at, name in enumerate(sorted(set(values), key=natural_key))}
            values = np.array([ranks[name] if name else np.nan for name in values])
        return np.argsort(values if self._sorted_by[1] else -values, kind="stable")


class CellTable(QTableView):
    """Click a row, or step with the arrow keys. Shift adds a run of rows, and Ctrl one."""

    chosen = Signal(object, bool)
    """Positions in the traces, and whether they toggle the selection."""

    def __init__(self) -> None:
        super().__init__()
        self.cells = CellModel(self)
        self._anchor = 0
        self.setModel(self.cells)
        # Qt's own selection takes seconds for thousands of scattered rows.
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setResizeContentsPrecision(ROWS_TO_FIT)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.setSortingEnabled(True)
        self.setWordWrap(False)
        self.setToolTip(f"<p>{self.__doc__} Click a title to sort.</p>")

    def show_cells(self, cells: pd.DataFrame, features: list[str], first: Sequence[str]) -> None:
        """It stays sorted and scrolled as it was."""
        names, bars = self.cells.names, (self.horizontalScrollBar(), self.verticalScrollBar())
        places = [bar.value() for bar in bars]
        self.cells.show_cells(cells, features, first)
        if names != self.cells.names:
            for at, name in enumerate(self.cells.names):
                longest = max(name, "0.00000" if name in (*features, "cell") else "x" * 9, key=len)
                self.setColumnWidth(at, self.fontMetrics().horizontalAdvance(longest) + 28)
        for bar, place in zip(bars, places, strict=True):
            bar.setValue(place)

    def mark(self, rows: np.ndarray) -> None:
        """Tint the selected cells, and scroll to the first if none is in sight."""
        model = self.cells
        model.is_selected[:] = False
        model.is_selected[rows[rows < len(model.is_selected)]] = True
        places = np.flatnonzero(model.is_selected[model.order])
        top, bottom = self.rowAt(0), self.rowAt(self.viewport().height() - 1)
        if len(places) and not ((places >= top) & ((places < bottom) | (bottom < 0))).any():
            self.verticalScrollBar().setValue(max(int(places[0]) - 1, 0))
        if len(places) == 1:
            self._anchor = int(places[0])
        self.viewport().update()

    def mousePressEvent(self, event: Any) -> None:
        if (row := self.rowAt(round(event.position().y()))) >= 0:
            self._choose(row, event.modifiers())

    def keyPressEvent(self, event: Any) -> None:
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}.get(event.key())
        if step is None or not len(self.cells.order):
            return super().keyPressEvent(event)
        row = int(np.clip(self._anchor + step, 0, len(self.cells.order) - 1))
        return self._choose(row, Qt.KeyboardModifier.NoModifier)

    def _choose(self, row: int, keys: Any) -> None:
        order = self.cells.order
        if keys & Qt.KeyboardModifier.ShiftModifier:
            run = order[min(row, self._anchor) : max(row, self._anchor) + 1]
            self.chosen.emit(run[~self.cells.is_selected[run]], True)
        else:
            self._anchor = row
            self.chosen.emit(order[[row]], bool(keys & Qt.KeyboardModifier.ControlModifier))


def _plain(column: pd.Series) -> np.ndarray:
    is_text = column.dtype.kind not in "fiub"
    return column.to_numpy(object) if is_text else column.to_numpy(float, na_value=np.nan)

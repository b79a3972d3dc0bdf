"""The answer in the panel: the diagram of the links, and their table."""

from functools import partial
from typing import Any

from qtpy.QtCore import QSize, Qt, Signal
from qtpy.QtGui import QColor, QFont, QFontMetrics, QIcon, QPixmap
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_te.model.result import Result
from napari_te.plots.diagram import diagram_height, draw_diagram
from napari_te.plugin.canvas import DOTS_PER_INCH, Canvas
from napari_te.plugin.canvas_link import colours_of, link_canvas
from napari_te.plugin.events import one_shot
from napari_te.plugin.session import Session
from napari_te.report.clock import ResultClock
from napari_te.report.links import LADDER, LinkRow, link_rows

HEADINGS = {
    "Link": f"{LADDER} The sign is + if more of the first goes with more of the second later.",
    "Period": "When the link was found.",
    "Delay": "By how much the first reporter leads.",
    "TE": "The size of the effect: the transfer entropy in that period.",
}
SIGNS = {"activating": "\xa0+", "positive": "\xa0+", "inhibiting": "\xa0−", "negative": "\xa0−"}
SHARE_OF_THE_WINDOW = 0.48
"""A taller table scrolls by itself, so that what is below it stays in reach."""
PADDING = 11
STYLE = """
QTableWidget { font-size: 8.5pt; border: none; }
QTableWidget::item { padding: 0px 1px; }
QHeaderView::section { font-size: 8.5pt; padding: 1px 3px; }
"""


class LinksView(QWidget):
    """A click on an arrow or a row chooses that link."""

    chosen = Signal(int)
    """A row of the result's links."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__()
        self._session = session
        self._result: Result | None = None
        self._colours: dict[str, str] = {}
        self.rows: dict[int, LinkRow] = {}
        """By the table's line; the other lines name conditions, or explain the line above."""
        self._open_line: int | None = None
        self.diagram, self.table = Canvas(), QTableWidget(0, len(HEADINGS))
        link_canvas(self.diagram, viewer, session)
        self.diagram.setToolTip(f"<p>{LADDER}</p>")
        self.diagram.picked.connect(lambda _, position: self.chosen.emit(position))
        table = self.table
        table.setHorizontalHeaderLabels(list(HEADINGS))
        for at, tip in enumerate(HEADINGS.values()):
            table.horizontalHeaderItem(at).setToolTip(f"<p>{tip}</p>")
        header = table.horizontalHeader()
        header.setMinimumSectionSize(14)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._resized = one_shot(self, self._fit)
        header.sectionResized.connect(lambda *_: self._resized.start(0))
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(17)
        table.setStyleSheet(STYLE)
        table.setShowGrid(False)
        table.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        table.setTextElideMode(Qt.TextElideMode.ElideNone)
        table.setIconSize(QSize(9, 9))
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.itemSelectionChanged.connect(self._on_line)
        table.cellClicked.connect(lambda *_: self._on_line())  # also the line that is selected
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for part in (self.diagram, table):
            layout.addWidget(part)
        self.hide()

    def show_result(self, result: Result | None, stale: bool) -> None:
        """Cheap if nothing has changed."""
        self.diagram.set_stale(stale)
        self.setVisible(result is not None)
        colours = colours_of(self._session)
        if result is self._result and colours == self._colours:
            return
        self._result, self._colours = result, colours
        self.diagram.show_plot("" if result is None else partial(draw_diagram, result=result))
        self.table.blockSignals(True)
        self.table.clearSpans()
        self.table.setRowCount(0)
        self.rows, self._open_line = {}, None
        if result is not None:
            self.diagram.setFixedHeight(round(diagram_height(result) * DOTS_PER_INCH))
            self._fill(result)
        self.table.blockSignals(False)

    def point_out(self, position: int) -> None:
        """Select a link's line, and unfold below it what there is to know about it."""
        line = next((at for at, row in self.rows.items() if row.position == position), None)
        self.table.blockSignals(True)
        self.table.clearSelection() if line is None else self.table.selectRow(line)
        self.table.blockSignals(False)
        if self._open_line is not None:
            self.table.hideRow(self._open_line)
        self._open_line = None if line is None else line + 1
        if self._open_line is not None:
            self.table.showRow(self._open_line)
        self._fit()

    def _fill(self, result: Result) -> None:
        rows, names = link_rows(result), iter(result.links["condition"].unique())
        several, last = rows[0].condition != rows[-1].condition, None
        for row in rows:
            if several and row.condition != last:
                swatch = QPixmap(9, 9)
                swatch.fill(QColor(self._colours.get(next(names), "grey")))
                heading, last = self._add_line([row.condition], bold=True), row.condition
                heading.setIcon(QIcon(swatch))
                heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
            self.rows[self.table.rowCount()] = row
            size = row.effect.partition(" ")[0]
            texts = [row.claim + SIGNS.get(row.sign, ""), row.ends, row.delay, size]
            self._add_line(texts if row.period else texts[:1], row.rung == 3)
            self._add_line([_in_words(row)], bold=False).setFlags(Qt.ItemFlag.ItemIsEnabled)
            self.table.hideRow(self.table.rowCount() - 1)
        unit = ResultClock(result).unit
        heading = {"frame": "Frames", "": "Period"}.get(unit, f"Period ({unit})")
        self.table.horizontalHeaderItem(1).setText(heading)
        self.table.setColumnHidden(2, not any(row.delay for row in rows))
        self._fit()

    def _add_line(self, texts: list[str], bold: bool) -> QTableWidgetItem:
        """One text spans the line."""
        line = self.table.rowCount()
        self.table.insertRow(line)
        for at, text in enumerate(texts):
            self.table.setItem(line, at, QTableWidgetItem(text))
        first = self.table.item(line, 0)
        font = first.font()
        font.setBold(bold)
        first.setFont(font)
        if len(texts) == 1:
            self.table.setSpan(line, 0, 1, len(HEADINGS))
        return first

    def _fit(self) -> None:
        """Qt's own fitting takes text that spans the columns for that of the first."""
        table, metrics = self.table, self.table.fontMetrics()
        lines = [at for at in range(table.rowCount()) if not table.isRowHidden(at)]
        for at in range(1, len(HEADINGS)):
            items = [table.horizontalHeaderItem(at), *(table.item(line, at) for line in lines)]
            widest = max(metrics.horizontalAdvance(own.text()) for own in items if own)
            table.setColumnWidth(at, widest + PADDING)
        for line in lines:
            item, is_whole = table.item(line, 0), table.columnSpan(line, 0) > 1
            width = (table.viewport().width() if is_whole else table.columnWidth(0)) - PADDING
            font = QFont(table.font())
            font.setBold(item.font().bold())
            box = QFontMetrics(font).boundingRect(
                0, 0, width, 0, Qt.TextFlag.TextWordWrap, item.text()
            )
            table.setRowHeight(line, box.height() + 5)
        height = table.horizontalHeader().sizeHint().height() + sum(map(table.rowHeight, lines)) + 4
        tallest = max(round(SHARE_OF_THE_WINDOW * self.window().height()), 250)
        table.setFixedHeight(min(height, tallest))
        policy = Qt.ScrollBarPolicy
        table.setVerticalScrollBarPolicy(
            policy.ScrollBarAsNeeded if height > tallest else policy.ScrollBarAlwaysOff
        )

    def _on_line(self) -> None:
        lines = self.table.selectionModel().selectedRows()
        if lines and (row := self.rows.get(lines[0].row())) and row.position is not None:
            self.chosen.emit(row.position)


def _in_words(row: LinkRow) -> str:
    parts = [row.sign.capitalize()] * bool(row.sign)
    parts += [f"TE {row.effect}"] * bool(row.effect)
    parts += [f"{row.cells} cells, adjusted p = {row.p}"] * bool(row.p)
    why = f" {row.reason[:1].upper()}{row.reason[1:]}." * bool(row.reason)
    return f"{'; '.join(parts)}{'.' * bool(parts)}{why} {row.next_step}".strip()

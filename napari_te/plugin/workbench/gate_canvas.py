"""A histogram on which a range is dragged, or a scatter on which an outline is drawn."""

import math
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Signal
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF

from napari_te.model.gates import Lasso, Range
from napari_te.plugin.canvas import Canvas

DRAG_PIXELS = 4
"""A shorter move is a click."""
MOST_CORNERS = 24
"""Of a lasso: enough for any outline by hand, and still one line of the settings."""
RUG_PIXELS = 9


class GateCanvas(Canvas):
    """Drag across a histogram, or around points of a scatter, to select those cells."""

    drawn = Signal(object)
    """A `Range` or a `Lasso`."""

    def __init__(self) -> None:
        super().__init__()
        self.features: tuple[str, ...] = ()
        """Those on the axes; none for a plot that takes no gate."""
        self.gate: Range | Lasso | None = None
        self.ticks = np.empty(0)
        """The selected cells' values, below a histogram."""
        self._path: list[QPointF] = []

    def mousePressEvent(self, event: Any) -> None:
        if not self.features:
            super().mousePressEvent(event)
        elif self._axes() is not None:
            self._path = [event.position()]

    def mouseMoveEvent(self, event: Any) -> None:
        if self._path:
            self._path.append(event.position())
            self.update()

    def mouseReleaseEvent(self, event: Any) -> None:
        path, self._path = self._path and [*self._path, event.position()], []
        if not path or (axes := self._axes()) is None:
            return
        places = np.array([(point.x(), point.y()) for point in path])
        if np.ptp(places[:, : len(self.features)], axis=0).min() < DRAG_PIXELS:
            super().mousePressEvent(event)
        elif len(self.features) == 1:
            self.drawn.emit(self._range(axes, places[[0, -1]]))
        else:
            steps = np.cumsum(np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T))
            # Corners that are far apart all stay; a smooth stroke keeps evenly spaced ones.
            spaced = np.unique(steps // (steps[-1] / MOST_CORNERS), return_index=True)[1]
            if len(corners := self._to_data(axes, places[spaced])) > 2:
                self.drawn.emit(Lasso((self.features[0], self.features[1]), corners))
        self.update()

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        if not self.features or (axes := self._axes()) is None:
            return
        painter, box, colour = QPainter(self), self.box_of(axes), QColor(self.theme.text)
        painter.setClipRect(box)
        painter.setPen(colour)
        ticks = self.ticks[np.isfinite(self.ticks)]
        places = self.to_widget(axes, np.stack([ticks, np.ones_like(ticks)], axis=1))
        for x in np.unique(places[:, 0].round()).tolist():
            painter.drawLine(QPointF(x, box.bottom()), QPointF(x, box.bottom() - RUG_PIXELS))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour, 1.2))
        painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), 40))
        if (outline := self._path or self._outline(axes)) and len(self.features) == 1:
            left, right = sorted((outline[0].x(), outline[-1].x()))
            painter.drawRect(QRectF(left, box.top() - 2, right - left, box.height() + 4))
        elif outline:
            painter.drawPolygon(QPolygonF(outline))
        painter.end()

    def _axes(self) -> Any:
        """None while the picture is not yet that of `features`."""
        return None if self.drawing is None or self.busy else self.drawing.figure.axes[0]

    def _outline(self, axes: Any) -> list[QPointF]:
        if self.gate is None or self.gate.features != self.features:
            return []
        if isinstance(self.gate, Range):
            ends = np.clip([self.gate.low, self.gate.high], *axes.get_xlim())
            corners = np.stack([ends, [1, 1]], axis=1)
        else:
            corners = np.array(self.gate.corners)
        return [QPointF(x, y) for x, y in self.to_widget(axes, corners).tolist()]

    def _range(self, axes: Any, places: np.ndarray) -> Range:
        """An end that lies beyond all cells is left open, as the next dataset may go further."""
        low, high = sorted(x for x, _ in self._to_data(axes, places))
        least, most = axes.dataLim.intervalx
        return Range(
            self.features[0], low if low > least else -math.inf, high if high < most else math.inf
        )

    def _to_data(self, axes: Any, places: np.ndarray) -> tuple[tuple[float, float], ...]:
        """With no more digits than a pixel tells apart."""
        box = self.box_of(axes)
        shares = (places - [box.left(), box.bottom()]) / [box.width(), -box.height()]
        to_data = axes.transAxes + axes.transData.inverted()
        points = to_data.transform(shares)
        pixel = to_data.transform(shares + np.array([1 / box.width(), 1 / box.height()])) - points
        digits = np.ceil(-np.log10(pixel)).astype(int)
        return tuple(
            (round(x, places_x), round(y, places_y))
            for (x, y), (places_x, places_y) in zip(points.tolist(), digits.tolist(), strict=True)
        )

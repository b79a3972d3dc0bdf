"""A plot that is rendered off the GUI thread, with the cursor and marks painted on top."""

from threading import Lock
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QWidget

from napari_te.model.errors import InputError
from napari_te.model.progress import Progress
from napari_te.plots.colours import Theme
from napari_te.plots.drawing import Draw, Drawing
from napari_te.plots.selection import Mark, make_room, paint_mark, wider_limits
from napari_te.plugin.events import one_shot
from napari_te.plugin.worker import Worker

DOTS_PER_INCH = 90
HIT_PIXELS = 9
RESIZE_MS = 120
ZOOM_STEP = 0.8
Rendered = tuple[Drawing, QImage, bool]
"""With whether a scale was widened for the marked cells."""

_one_at_a_time = Lock()
"""Drawing is mostly Python, so threads would only take it in turns, and lose time by that."""


def image_of(pixels: np.ndarray) -> QImage:
    """Of (y, x, RGB or RGBA) bytes. It may be made in any thread."""
    height, width, depth = pixels.shape
    kind = QImage.Format.Format_RGB888 if depth == 3 else QImage.Format.Format_RGBA8888
    return QImage(pixels.tobytes(), width, height, depth * width, kind).copy()


class Canvas(QWidget):
    """Click a point to pick it, and with Shift to pick several cells. Drag to move in time, scroll
    to zoom, double-click to reset."""

    picked = Signal(str, int)
    cell_toggled = Signal(int)
    time_chosen = Signal(float)
    failed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.theme = Theme()
        self.draw: Draw | None = None
        self.drawing: Drawing | None = None
        self.time: float | None = None
        self.mark: Mark | None = None
        self.hint, self.stale = "", False
        self.is_clicked = False
        """Whether a click on it is being answered."""
        self._image = QImage()
        self._ink: QImage | None = None
        self._is_widened = self._is_current = False
        self._is_owed = False
        """Whether a picture was asked for while it was out of sight."""
        self.zoom: tuple[float, float] | None = None
        self._worker = Worker(self)
        self._worker.failed.connect(self._on_failure)
        self._soon = one_shot(self, self._render)  # so that several changes make one picture
        self.setMinimumSize(200, 170)
        self.setToolTip(f"<p>{self.__doc__}</p>")

    @property
    def busy(self) -> bool:
        """Whether a newer picture is on its way."""
        return self._worker.busy or self._soon.isActive()

    def show_plot(self, draw: Draw | str) -> None:
        """Draw a plot, or say why there is none."""
        self.zoom, self._is_current = None, False
        if isinstance(draw, str):
            self._worker.cancel()
            self.draw, self.drawing, self.hint = None, None, draw
            self.update()
        else:
            self.draw, self.hint = draw, ""
            self._soon.start(0)

    def set_theme(self, theme: Theme) -> None:
        """Redraw, if the colours differ."""
        if theme != self.theme:
            self.theme = theme
            self._soon.start(0)
            self.update()

    def set_stale(self, stale: bool) -> None:
        """Veil the plot, or unveil it."""
        if stale != self.stale:
            self.stale = stale
            self.update()

    def set_mark(self, mark: Mark | None) -> None:
        """Mark cells at once. Only one that runs off the scale makes the plot be drawn anew."""
        self.mark, self._ink = mark, None
        if self._is_widened or (self.drawing is not None and wider_limits(self.drawing, mark)):
            self._soon.start(0)
        self.update()

    def to_widget(self, axes: Axes, points: np.ndarray) -> np.ndarray:
        """(n, 2) positions in this widget of points in the axes' data."""
        return self._from_figure(axes.transData.transform(points))

    def _from_figure(self, pixels: np.ndarray) -> np.ndarray:
        scale = np.array(
            [self.width() / self._image.width(), -self.height() / self._image.height()]
        )
        return pixels * scale + [0, self.height()]

    def box_of(self, axes: Axes) -> QRectF:
        """Where a panel is in this widget."""
        (left, bottom), (right, top) = self._from_figure(axes.bbox.get_points())
        return QRectF(left, top, right - left, bottom - top)

    def _render(self) -> None:
        self._is_owed = not self.isVisible()
        if (draw := self.draw) is None or self._is_owed:
            return self._worker.cancel()
        size = (self.width() / DOTS_PER_INCH, self.height() / DOTS_PER_INCH)
        dpi, theme, zoom = DOTS_PER_INCH * self.devicePixelRatioF(), self.theme, self.zoom
        mark = self.mark

        def render(progress: Progress) -> Rendered:
            with _one_at_a_time:
                progress("Drawing", 0, 2)  # stops here if a newer picture was asked for
                draw(drawing := Drawing.new(size, theme, dpi))
                for axes in drawing.time_axes if zoom else ():
                    axes.set_xlim(zoom)
                is_widened = make_room(drawing, mark)
                progress("Drawing", 1, 2)
                return drawing, image_of(drawing.pixels()), is_widened

        return self._worker.start(render, self._show)

    def _show(self, rendered: Rendered) -> None:
        self.drawing, self._image, self._is_widened = rendered
        self._ink, self._is_current = None, True
        if wider_limits(rendered[0], self.mark):  # it was marked meanwhile
            self._soon.start(0)
        self.update()

    def _on_failure(self, error: BaseException) -> None:
        self.show_plot(
            str(error) if isinstance(error, InputError) else "This plot could not be drawn."
        )
        if not isinstance(error, InputError):
            self.failed.emit(error)

    def showEvent(self, event: Any) -> None:
        if self._is_owed:
            self._soon.start(0)

    def resizeEvent(self, event: Any) -> None:
        self._soon.start(RESIZE_MS)

    def paintEvent(self, event: Any) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(self.theme.background))
        painter.setPen(QColor(self.theme.text))
        if self.drawing is None:
            painter.drawText(
                self.rect().adjusted(20, 0, -20, 0),
                Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                self.hint,
            )
        else:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawImage(self.rect(), self._image)
            if self.time is not None:
                self._paint_cursor(painter, self.drawing, self.time)
            if self.mark is not None:
                painter.drawImage(self.rect(), self._inked(self.drawing, self.mark))
            if self.stale:
                veil = QColor(self.theme.background)
                veil.setAlpha(170)
                painter.fillRect(self.rect(), veil)
                painter.setPen(QColor(self.theme.text))
                painter.drawText(
                    self.rect(), Qt.AlignmentFlag.AlignCenter, "Not up to date with the settings"
                )
        painter.end()

    def _paint_cursor(self, painter: QPainter, drawing: Drawing, time: float) -> None:
        colour = QColor(self.theme.text)
        colour.setAlpha(70)
        painter.setPen(QPen(colour, 4))
        for axes in drawing.time_axes:
            x = self.to_widget(axes, np.array([[time * drawing.time_factor, 0]]))[0, 0]
            box = self.box_of(axes)
            if box.left() <= x <= box.right():
                painter.drawLine(QPointF(x, box.top()), QPointF(x, box.bottom()))

    def _inked(self, drawing: Drawing, mark: Mark) -> QImage:
        if self._ink is None:
            width, height = self._image.width(), self._image.height()
            opacity = paint_mark(drawing, mark, (height, width)).tobytes()
            ink = QImage(opacity, width, height, width, QImage.Format.Format_Indexed8)
            colour = QColor(self.theme.text).rgb() & 0xFFFFFF
            ink.setColorTable([alpha << 24 | colour for alpha in range(256)])
            self._ink = ink.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
        return self._ink

    def _target_at(self, position: QPointF) -> tuple[str, int]:
        """The kind and the position of the nearest point within reach; else no kind."""
        nearest: tuple[float, str, int] = (HIT_PIXELS, "", 0)
        # The positions in an earlier plot's picture may be those of other cells by now.
        targets = self.drawing.targets if self.drawing and self._is_current else []
        for axes, kind, points, rows in targets:
            if len(points) and self.box_of(axes).adjusted(-5, -5, 5, 5).contains(position):
                offsets = self.to_widget(axes, np.nan_to_num(points)) - [position.x(), position.y()]
                offsets[np.isnan(points[:, 0]), 0] = 0  # a heat map's row spans all times
                distances = np.where(np.isnan(points[:, 1]), np.inf, np.hypot(*offsets.T))
                nearest = min(nearest, (distances.min(), kind, int(rows[distances.argmin()])))
        return nearest[1:]

    def mousePressEvent(self, event: Any) -> None:
        kind, position = self._target_at(event.position())
        self.is_clicked = True
        if kind == "cell" and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.cell_toggled.emit(position)
        elif kind:
            self.picked.emit(kind, position)
        self.is_clicked = False
        if kind != "cell":
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: Any) -> None:
        if (time := self._time_at(event.position())) is not None and self.drawing is not None:
            self.time_chosen.emit(time / self.drawing.time_factor)

    def mouseDoubleClickEvent(self, event: Any) -> None:
        if self.zoom is not None:
            self.zoom = None
            self._soon.start(0)

    def wheelEvent(self, event: Any) -> None:
        if (time := self._time_at(event.position())) is not None and self.drawing is not None:
            factor = ZOOM_STEP ** (event.angleDelta().y() / 120)
            low, high = self.zoom or self.drawing.time_axes[0].get_xlim()
            self.zoom = (time + (low - time) * factor, time + (high - time) * factor)
            self._soon.start(RESIZE_MS // 3)
        else:
            event.ignore()  # so that a page scrolls

    def _time_at(self, position: QPointF) -> float | None:
        for axes in self.drawing.time_axes if self.drawing else ():
            if (box := self.box_of(axes)).contains(position):
                return float(np.interp(position.x(), [box.left(), box.right()], axes.get_xlim()))
        return None

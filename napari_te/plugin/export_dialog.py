"""The dialog that exports any plot: a preview, its size and words, and the numbers behind it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QDialog,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QWidget,
)

from napari_te.io.tables.writing import write_csv
from napari_te.io.whole_files import whole_file
from napari_te.model.errors import InputError
from napari_te.model.figure_formats import FORMATS
from napari_te.plots.drawing import Draw, Drawing
from napari_te.plots.export import MM_PER_INCH, FigureSettings, draw_figure
from napari_te.plugin.canvas import image_of
from napari_te.plugin.canvas_link import colours_of
from napari_te.plugin.events import one_shot
from napari_te.plugin.forms import Form
from napari_te.plugin.session import Session
from napari_te.plugin.wheel import guard_wheel
from napari_te.plugin.widgets import Notice, ask_for_file, button, column, row
from napari_te.plugin.worker import Worker

PREVIEW = (660, 520)
TYPING_PAUSE_MS = 250
MOST_SCALES = 8
Limits = dict[str, tuple[float, float]]


class ExportDialog(QDialog):
    """The choices are kept with the analysis, under the plot's title.

    `zoom` holds the times in sight. `size`, in inches, is where the plot's size starts from.
    """

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        title: str,
        draw: Draw,
        zoom: tuple[float, float] | None = None,
        size: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(parent)
        self._session, self._title, self._draw, self._zoom = session, title, draw, zoom
        self.settings = self._remembered(size)
        self.scales: dict[str, dict[str, QLineEdit]] = {}
        """For each axis, the boxes of its label, low and high."""
        self.setWindowTitle(f"Export: {title}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.preview, self.message, self._axes = QLabel(), Notice(), QWidget()
        self.preview.setFixedSize(*PREVIEW)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        QGridLayout(self._axes).setContentsMargins(0, 6, 0, 0)
        self.form = Form(FigureSettings, without=["scales"], fold=False)
        self.form.show_values(self.settings)
        self.save = button("Save figure…", "As PNG, or as SVG or PDF to edit.", self._save_figure)
        self.numbers = button("Save numbers…", "What is drawn, as a CSV table.", self._save_numbers)
        buttons = row(self.save, self.numbers, button("Close", "The choices stay.", self.close))
        side = column(self.form, self._axes, self.message, buttons)
        side.layout().insertStretch(2, 1)
        side.setFixedWidth(350)
        layout = QHBoxLayout(self)
        layout.addWidget(self.preview)
        layout.addWidget(side)
        guard_wheel(self)

        self._worker, self._timer = Worker(self), one_shot(self, self._follow, TYPING_PAUSE_MS)
        self._worker.failed.connect(self._on_failure)
        self.form.changed.connect(self._timer.start)
        session.reset.connect(self.close)
        self.numbers.setEnabled(False)
        self._follow()

    @property
    def busy(self) -> bool:
        """Whether a newer preview is on its way."""
        return self._worker.busy or self._timer.isActive()

    def done(self, outcome: int) -> None:
        self._take_choices()  # also what was typed a moment ago
        super().done(outcome)

    def _remembered(self, size: tuple[float, float] | None) -> FigureSettings:
        settings = FigureSettings()
        if size is not None:
            width, height = np.clip(np.multiply(size, MM_PER_INCH), 40, 600).round().astype(int)
            settings = settings.changed(width=int(width), height=int(height))
        try:
            return settings.changed(**self._session.view.get("exports", {}).get(self._title, {}))
        except InputError:  # saved by another version
            return settings

    def _take_choices(self) -> bool:
        typed = {
            name: {key: box.text() for key, box in boxes.items() if box.text().strip()}
            for name, boxes in self.scales.items()
        }
        scales = {name: own for name, own in (self.settings.scales | typed).items() if own}
        try:
            self.settings = FigureSettings(**self.form.values(), scales=scales)
        except InputError as error:
            self._on_failure(error)
            return False
        if self._session.analysis is not None:
            exports = self._session.view.get("exports", {})
            chosen = self.settings.model_dump(mode="json")
            self._session.view["exports"] = exports | {self._title: chosen}
        return True

    def _follow(self) -> None:
        if not self._take_choices():
            return
        draw, settings, colours = self._draw, self.settings, colours_of(self._session)
        inches = np.array([settings.width, settings.height]) / MM_PER_INCH
        dpi = min(PREVIEW / inches) * self.devicePixelRatioF()

        def render(progress: Any) -> tuple[Drawing, Limits, QImage]:
            drawing, limits = draw_figure(draw, settings, colours, dpi)
            progress("Drawing", 0, 1)
            return drawing, limits, image_of(drawing.pixels())

        self._worker.start(render, self._show)

    def _show(self, rendered: tuple[Drawing, Limits, QImage]) -> None:
        drawing, limits, image = rendered
        image.setDevicePixelRatio(self.devicePixelRatioF())
        self.preview.setPixmap(QPixmap.fromImage(image))
        self.message.say("")
        self.save.setEnabled(True)
        self.numbers.setEnabled(bool(drawing.numbers))
        self.form.show_only([n for n in self.form.widgets if n != "average" or drawing.averaged])
        self._list_scales(limits)
        if self._zoom and (boxes := self.scales.get(drawing.time_label)):
            for key, time in zip(("low", "high"), self._zoom, strict=True):
                boxes[key].setText(f"{time:.4g}")
        self._zoom = None

    def _list_scales(self, limits: Limits) -> None:
        """A line for each axis. Its boxes show in grey what they stand for while they are empty."""
        layout = self._axes.layout()
        if not self.scales:
            for at, (heading, stretch) in enumerate({"Axis label": 3, "From": 1, "To": 1}.items()):
                layout.addWidget(QLabel(heading), 0, at)
                layout.setColumnStretch(at, stretch)
        shown = list(limits)[:MOST_SCALES]
        for name in (own for own in shown if own not in self.scales):
            self.scales[name], line = {}, layout.rowCount()
            for at, key in enumerate(("label", "low", "high")):
                value = getattr(self.settings.scales.get(name), key, None)
                text = f"{value:g}" if isinstance(value, float) else value
                self.scales[name][key] = box = QLineEdit(text)
                box.textChanged.connect(lambda _: self._timer.start())
                layout.addWidget(box, line, at)
        for name, boxes in self.scales.items():
            hints = [name, *(f"{own:.3g}" for own in limits.get(name, (0, 0)))]
            for box, hint in zip(boxes.values(), hints, strict=True):
                box.setPlaceholderText(hint)
                box.setVisible(name in shown)

    def _on_failure(self, error: BaseException) -> None:
        self.save.setEnabled(False)
        if isinstance(error, InputError):
            self.message.say(str(error), is_error=True)
        else:
            self._session.report(error)

    def _save_figure(self) -> None:
        self._save("Save the figure", FORMATS, Drawing.save)

    def _save_numbers(self) -> None:
        self._save("Save the numbers", ("csv",), lambda own, path, _: write_csv(path, own.table()))

    def _save(
        self, question: str, formats: tuple[str, ...], write: Callable[[Drawing, Path, str], None]
    ) -> None:
        if not self._take_choices():
            return
        kinds = {own.upper(): f".{own}" for own in formats}
        if (path := ask_for_file(self, question, self._title, kinds)) is None:
            return
        draw, settings, colours = self._draw, self.settings, colours_of(self._session)
        said, done = self._session.said, f"Saved {path}."

        def work(progress: Any) -> None:
            with whole_file(path) as unfinished:
                write(draw_figure(draw, settings, colours)[0], unfinished, path.suffix[1:].lower())

        self._session.aside(work, lambda _: said.emit(done, False))

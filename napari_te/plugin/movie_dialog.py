"""The dialog that exports a ratio movie or montage, with a preview."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QDialog,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QWidget,
)

from napari_te.io.folder import file_names
from napari_te.model.errors import InputError
from napari_te.model.progress import Progress
from napari_te.model.settings.pictures import PictureSettings
from napari_te.plugin.canvas import image_of
from napari_te.plugin.events import one_shot
from napari_te.plugin.forms import Form
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.session import Session
from napari_te.plugin.wheel import guard_wheel
from napari_te.plugin.widgets import (
    Fold,
    Notice,
    ProgressBar,
    ask_for_file,
    button,
    column,
    form_layout,
    narrow,
    row,
)
from napari_te.plugin.worker import Worker
from napari_te.report.pictures import Pictures

MOVIE, MONTAGE, NUMBERS = "Movie for a talk", "Montage for a paper", "Values for Fiji"
KINDS = {
    MOVIE: {"MP4 movie": ".mp4", "GIF, which plays anywhere": ".gif"},
    MONTAGE: {"PDF": ".pdf", "SVG": ".svg", "PNG": ".png"},
    NUMBERS: {"Float TIFF": ".tif"},
}
ROWS = {
    MOVIE: ("frames", "crop", "pixel_size", "limits", "colour_map", "fps"),
    MONTAGE: ("frames", "crop", "pixel_size", "limits", "colour_map", "width"),
    NUMBERS: ("frames", "crop", "pixel_size"),
}
PREVIEW = 640, 480
TYPING_MS = 400
VIEW_KEY = "ratio movie"


def stale_remark(session: Session, step: str) -> str:
    """A sentence to append, if what is exported is not up to date."""
    is_stale = session.state(step) == "stale"
    return " It shows the last run, without the settings changed since." * is_stale


class MovieDialog(QDialog):
    """Starts from what the viewer shows. The choices are kept with the analysis."""

    def __init__(self, parent: QWidget, session: Session, link: ViewerLink) -> None:
        super().__init__(parent)
        assert session.analysis is not None
        self._session, self._link, self._field = session, link, session.field_name
        blur = {"image_smoothing": session.experiment.measure.image_smoothing}  # needs no run
        experiment = session.analysis.experiment.with_options(blur)
        self._analysis = replace(session.analysis, experiment=experiment)
        self.setWindowTitle("Export a ratio movie or montage")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.kind, self.reporter = QComboBox(), narrow(QComboBox())
        self.kind.addItems(list(KINDS))
        self.reporter.addItems([own.name for own in self._analysis.experiment.traces.sensors])
        self.reporter.setCurrentText(link.reporter)
        choices = form_layout(top := QWidget())
        choices.addRow("Export", self.kind)
        choices.addRow("Reporter", self.reporter)
        self.form = Form(PictureSettings, without=["reporter", "field"])
        self.use_view = button(
            "Crop to the view", "Take the part of the frame that napari shows.", self._crop_to_view
        )
        self.preview, self.message, self.progress = QLabel(), Notice(), ProgressBar()
        self.preview.setFixedSize(*PREVIEW)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.save = button("Save…", "Choose the file and its format.", self._save)
        self.close_button = button("Close", "A file that is unfinished is removed.", self.reject)
        side = column(top, self.form, self.use_view, Fold("More", self.form.more))
        side.layout().addStretch()
        for part in (self.message, self.progress, row(self.save, self.close_button)):
            side.layout().addWidget(part)
        side.setFixedWidth(300)
        layout = QHBoxLayout(self)
        layout.addWidget(side)
        layout.addWidget(self.preview)
        for part in self.findChildren(QPushButton):
            part.setAutoDefault(False)  # Enter ends a number, and presses nothing
        guard_wheel(self)

        self.worker, self.timer = Worker(self), one_shot(self, self._draw_preview)
        self.worker.failed.connect(self._fail)
        self.worker.progressed.connect(self.progress.show_progress)
        self.finished.connect(self._stop)
        self._set_saving(False)
        self._recall()
        self.reporter.currentIndexChanged.connect(lambda _: self._recall())
        self.kind.currentIndexChanged.connect(lambda _: self._changed(0))
        self.form.changed.connect(lambda: self._changed(TYPING_MS))

    @property
    def busy(self) -> bool:
        """Whether a preview or a file is under way."""
        return self.worker.busy or self.timer.isActive()

    def _stop(self, outcome: int) -> None:
        self.timer.stop()
        self.worker.cancel()

    def _settings(self) -> PictureSettings:
        shown = ROWS[self.kind.currentText()]
        values = {name: value for name, value in self.form.values().items() if name in shown}
        return PictureSettings(reporter=self.reporter.currentText(), field=self._field, **values)

    def _recall(self) -> None:
        """As this reporter was last exported, so that the next field gets the same colours."""
        name, layer = self.reporter.currentText(), self._link.layer("reporter")
        values = dict(self._session.view.get(VIEW_KEY, {}).get(name, {}))
        if layer is not None and name == self._link.reporter and not values.get("limits"):
            values["limits"] = [float(f"{end:.4g}") for end in layer.contrast_limits]
        try:
            self.form.show_values(PictureSettings(**values))
        except InputError:  # from a folder that was edited, or limits too close for four digits
            self.form.show_values(PictureSettings())
        self._changed(0)

    def _crop_to_view(self) -> None:
        if (layer := self._link.layer("cells")) is not None:
            (top, left), (bottom, right) = np.asarray(layer.corner_pixels)[:, -2:].tolist()
            self.form.widgets["crop"].value = f"{top},{left} {bottom + 1},{right + 1}"

    def _changed(self, wait: int) -> None:
        self.form.show_only(ROWS[self.kind.currentText()])
        self.timer.start(wait)

    def _draw_preview(self) -> None:
        try:
            settings = self._settings()
        except InputError as error:
            self.worker.cancel()
            return self._fail(error)
        analysis, frame = self._analysis, self._session.frame
        is_montage = self.kind.currentText() == MONTAGE

        def draw(progress: Progress) -> QImage:
            pictures = Pictures(analysis, settings)
            if is_montage:
                pictures.montage(progress).save(png := BytesIO(), "png")
                return QImage.fromData(png.getvalue())
            return image_of(pictures.still(frame, PREVIEW[0]))

        return self.worker.start(draw, self._show_preview)

    def _show_preview(self, image: QImage) -> None:
        fitted = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        self.preview.setPixmap(QPixmap.fromImage(image.scaled(*PREVIEW, *fitted)))
        self.message.say(stale_remark(self._session, "traces").strip())

    def _save(self) -> None:
        try:
            settings = self._settings()
        except InputError as error:
            return self._fail(error)
        (stem,) = file_names([f"{self._field} {settings.reporter}"])
        if (path := ask_for_file(self, "Export", stem, KINDS[self.kind.currentText()])) is None:
            return None
        analysis, kept = self._analysis, self._session.view.get(VIEW_KEY, {})

        def done(legend: str) -> None:
            chosen = settings.model_dump(mode="json", include={*ROWS[self.kind.currentText()]})
            chosen = kept.get(settings.reporter, {}) | chosen
            self._session.view[VIEW_KEY] = kept | {settings.reporter: chosen}
            self._set_saving(False)
            self.message.say(f"Saved {path.name}. For its legend: {legend}")

        self.timer.stop()
        self._set_saving(True)
        return self.worker.start(
            lambda progress: Pictures(analysis, settings).save(path, True, progress), done
        )

    def _set_saving(self, saving: bool) -> None:
        """No preview may start meanwhile, as it would take the worker."""
        for part in (self.kind, self.reporter, self.form, self.form.more, self.use_view, self.save):
            part.setEnabled(not saving)
        self.progress.setVisible(saving)
        self.close_button.setText("Cancel" if saving else "Close")

    def _fail(self, error: Any) -> None:
        self._set_saving(False)
        if isinstance(error, InputError | OSError):
            self.message.say(str(error), is_error=True)
        else:
            self._session.report(error)
            self.reject()

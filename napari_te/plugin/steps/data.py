"""The Data page: which files, in which conditions, read how."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QFileDialog

from napari_te.io.experiments import LAYER
from napari_te.io.movies import FORMATS
from napari_te.model.errors import InputError
from napari_te.model.experiment import Input
from napari_te.model.settings.tables import TableSettings
from napari_te.pipeline.opening import is_table
from napari_te.pipeline.stages import FROM_MOVIES, FROM_TABLES
from napari_te.plugin.events import one_shot
from napari_te.plugin.inputs_table import InputsTable
from napari_te.plugin.open_layers import chosen_images, opener
from napari_te.plugin.session import Session
from napari_te.plugin.steps.page import Page
from napari_te.plugin.table_preview import IN_THE_PREVIEW, TablePreview
from napari_te.plugin.widgets import Fold, button, row
from napari_te.report.describe import describe_inputs

TYPING_PAUSE_MS = 400


class DataPage(Page):
    """Inputs are opened as soon as they, or how they are read, change."""

    step, title = "data", "Data"

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__(session)
        self._viewer = viewer
        self.table = InputsTable(session)
        self.add_layers = button(
            "Layers",
            "Use the images that are open in napari, a layer for each channel.",
            self._add_layers,
        )
        self.remove = button(
            "Remove",
            "Take the selected rows out of the analysis. No file is deleted.",
            self._remove,
        )
        self.locate = button(
            "Locate movies…", "Choose the folder that holds the missing movies.", self._ask_location
        )
        buttons = row(
            button(
                "Add files…",
                "Movies (TIFF, ND2, CZI, LIF) or tables (CSV, Excel, Parquet, MAT, NPZ). You can"
                " drop them here too.",
                self._ask_files,
            ),
            button("Folder…", "A folder of single images, or an OME-Zarr.", self._ask_folder),
            self.add_layers,
            self.remove,
        )
        self.preview = TablePreview(session, self._change_reading)
        movie, table = self.form("movie"), self.form("table", without=IN_THE_PREVIEW, fold=False)
        self._folds = (
            Fold("Axes, Z planes and channels", movie.more),
            Fold("Names, time unit and sheets", table),
        )
        self.lay_out(
            self.table, buttons, self.locate, self.preview, movie, *self._folds, self.status
        )
        self._attempted: object = None
        self.timer = one_shot(self, self._open)
        self.preview.shown.connect(self.refresh)
        session.started.connect(self._on_start)
        self.refresh()

    def add(self, paths: Sequence[str | Path]) -> None:
        """Add a row for each path."""
        experiment = self.session.experiment
        known = {file for entry in experiment.inputs for file in entry.files}
        stimulus = experiment.inputs[-1].stimulus_frame if experiment.inputs else None
        rows = [
            Input(files=path, stimulus_frame=stimulus)
            for path in map(str, paths)
            if path not in known
        ]
        self.session.set_experiment(experiment.changed(inputs=[*experiment.inputs, *rows]))
        self._open()

    def refresh(self) -> None:
        super().refresh()
        session = self.session
        tables = any(is_table(file) for entry in session.experiment.inputs for file in entry.files)
        self._folds[0].setVisible(not tables)
        self._folds[1].setVisible(tables)
        self.locate.setVisible(
            any(field.missing for field in session.analysis.fields) if session.analysis else False
        )
        if session.state("data") != "done" and self._attempted != self._reading():
            self.timer.start(TYPING_PAUSE_MS)

    def forget(self) -> None:
        super().forget()
        self._attempted = None

    def need(self) -> str:
        if self.session.experiment.inputs:
            return ""
        return (
            "Drop movies or tables of traces on this panel, or press Layers for a movie that is"
            " open already. To try it out, use File ▸ Open Sample ▸ Transfer entropy."
        )

    def outcome(self) -> str:
        analysis = None if self.preview.refusal else self.session.analysis
        return describe_inputs(analysis, most=4) if analysis else ""

    def _change_reading(self, settings: TableSettings) -> None:
        self.session.set_experiment(self.session.experiment.changed(table=settings))
        self._open()

    def _reading(self) -> object:
        """What decides whether the inputs open."""
        return [
            stages[0].settings(self.session.experiment) for stages in (FROM_MOVIES, FROM_TABLES)
        ]

    def _on_start(self) -> None:
        """Any run opens the inputs too."""
        self.timer.stop()
        self._attempted = self._reading()

    def _open(self) -> None:
        session = self.session
        self._on_start()
        if session.state("data") != "done" and (session.experiment.inputs or session.analysis):
            session.run("data")

    def _ask_files(self) -> None:
        self.add(QFileDialog.getOpenFileNames(self, "Add movies or tables")[0])

    def _ask_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder of images"):
            self.add([folder])

    def _ask_location(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Where are the movies?"):
            self.session.locate(Path(folder))

    def _add_layers(self) -> None:
        try:
            layers = chosen_images(self._viewer)
        except InputError as error:
            return self.session.report(error)
        for layer in layers:
            layer.visible = False  # they are shown again, with their axes settled
        source = layers[0].source
        if (
            source.path
            and source.reader_plugin == "napari"
            and Path(source.path).suffix.lower() in FORMATS
        ):
            return self.add([source.path])  # the file tells the axes and times that napari left out
        self.session.layers[layers[0].name] = opener(layers)
        self.session.forget_fields()
        return self.add([LAYER + layers[0].name])

    def _remove(self) -> None:
        experiment, gone = self.session.experiment, self.table.selected_rows()
        left = [entry for at, entry in enumerate(experiment.inputs) if at not in gone]
        self.session.set_experiment(experiment.changed(inputs=left))

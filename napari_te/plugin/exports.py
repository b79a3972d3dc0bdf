"""The menu's entries for the workbook, the ratio movie and presets."""

from pathlib import Path

from qtpy.QtCore import QObject
from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from napari_te.io.presets import apply_preset, read_preset, write_preset
from napari_te.model.errors import InputError
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.movie_dialog import MovieDialog, stale_remark
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import ask_for_file
from napari_te.report.presets import describe_left_out, with_fitted_numbers
from napari_te.report.workbook import WORKBOOK, export_workbook


class Exports(QObject):
    """Adds its entries to a menu, and enables those that have something to export."""

    def __init__(self, menu: QMenu, parent: QWidget, session: Session, link: ViewerLink) -> None:
        super().__init__(menu)
        self._parent, self._session, self._link = parent, session, link
        menu.addSeparator()
        self.workbook = menu.addAction("Export for Excel and Prism…", self._ask_workbook)
        self.movie = menu.addAction("Export a ratio movie or montage…", self.open_movie_dialog)
        menu.addSeparator()
        self.save_preset = menu.addAction("Save the settings as a preset…", self._ask_save_preset)
        self.apply_preset = menu.addAction("Apply a preset…", self._ask_apply_preset)
        menu.addSeparator()
        menu.aboutToShow.connect(self._enable)

    def open_movie_dialog(self) -> MovieDialog:
        """For the field and the reporter in the viewer."""
        dialog = MovieDialog(self._parent, self._session, self._link)
        dialog.open()
        return dialog

    def _enable(self) -> None:
        analysis = self._session.analysis
        has_traces = analysis is not None and analysis.traces is not None
        self.workbook.setEnabled(has_traces)
        self.movie.setEnabled(has_traces and self._session.tracked is not None)

    def _ask_workbook(self) -> None:
        session, analysis = self._session, self._session.analysis
        kinds = {"Excel workbook": ".xlsx"}
        if analysis and (path := ask_for_file(self._parent, "Export", Path(WORKBOOK).stem, kinds)):
            remark = stale_remark(session, "screen" if analysis.result else "traces")
            session.said.emit(f"Writing {path.name}…", False)
            session.aside(
                lambda progress: export_workbook(analysis, path, True, progress),
                lambda _: session.said.emit(f"Saved {path}.{remark}", False),
            )

    def _ask_save_preset(self) -> None:
        session = self._session
        if path := ask_for_file(self._parent, "Save a preset", "preset", {"Preset": ".toml"}):
            experiment = with_fitted_numbers(session.experiment, session.analysis)
            session.aside(
                lambda _: write_preset(path, experiment, overwrite=True),
                lambda left: session.said.emit(f"Saved {path}.{describe_left_out(left)}", False),
            )

    def _ask_apply_preset(self) -> None:
        if name := QFileDialog.getOpenFileName(self._parent, "Apply a preset", "", "*.toml")[0]:
            self._session.aside(lambda _: read_preset(Path(name)), self._apply)

    def _apply(self, preset: dict) -> None:
        """Nothing is run: a preset may well ask for hours of work."""
        session = self._session
        try:
            experiment = apply_preset(session.experiment, preset)
        except InputError as error:
            return session.report(error)
        if experiment != session.experiment:
            session.history.record(session.experiment, experiment)
            session.set_experiment(experiment)
        return session.said.emit("The settings are now the preset's. Run all to use them.", False)

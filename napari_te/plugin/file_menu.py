"""The "Save, open" menu."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from napari_te.io.experiments import write_experiment
from napari_te.io.folder import MANIFEST
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import ask_for_file


class FileMenu(QMenu):
    """Asks for the paths."""

    def __init__(
        self, parent: QWidget, session: Session, open_paths: Callable[[list[Path]], None]
    ) -> None:
        super().__init__(parent)
        self._session, self._open_paths = session, open_paths
        self.addAction("Save results and report…", self._ask_save)
        self.addAction("Open results…", self._ask_open)
        self.addSeparator()
        self.addAction("Save experiment.toml…", self._ask_save_experiment)
        self.addAction("Open experiment.toml…", self._ask_open_experiment)
        self.addSeparator()

    def _ask_save(self) -> None:
        title = "Choose or make a folder for the results"
        if name := QFileDialog.getExistingDirectory(self.parent(), title):
            self._session.save(Path(name))

    def _ask_open(self) -> None:
        name = QFileDialog.getExistingDirectory(self.parent(), "Open a results folder")
        if name and not (Path(name) / MANIFEST).is_file():
            self._session.said.emit(f"{name} is not a results folder: it has no {MANIFEST}.", True)
        elif name:
            self._open_paths([Path(name)])

    def _ask_open_experiment(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self.parent(), "Open an experiment", "", "*.toml")
        if name:
            self._open_paths([Path(name)])

    def _ask_save_experiment(self) -> None:
        kinds = {"Experiment": ".toml"}
        if path := ask_for_file(self.parent(), "Save the experiment", "experiment", kinds):
            session, experiment = self._session, self._session.experiment

            def done(_: None) -> None:
                session.mark_stored(experiment)
                session.said.emit(f"Saved {path}, with the files, settings and edits.", False)

            session.aside(lambda _: write_experiment(path, experiment), done)

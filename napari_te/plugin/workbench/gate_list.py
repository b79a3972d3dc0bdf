"""The gates that are in force: each can be typed over, or taken away."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QGridLayout, QLabel, QLineEdit, QWidget

from napari_te.model.errors import InputError
from napari_te.model.experiment import picks_among
from napari_te.model.settings.workbench import GateSettings
from napari_te.pipeline.excluding import unpicked
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import button, discard

TITLES = {"keep": "Keep only", "exclude": "Exclude", "groups": "Group"}


class GateList(QWidget):
    """It follows the settings, so a gate that no longer fits the cells can still be removed."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._shown = session, (GateSettings(), 0)
        self.lines: list[tuple[QLabel, QWidget, QWidget]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self._grid.setColumnStretch(1, 1)
        session.edited.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        experiment = self._session.experiment
        gates, n_picked = experiment.gates, len(picks_among(experiment.edits))
        if (gates, n_picked) == self._shown:
            return
        discard(widget for line in self.lines for widget in line)
        self._shown, self.lines = (gates, n_picked), []
        for setting, title in TITLES.items():
            for text in getattr(gates, setting):
                box = QLineEdit(text)
                box.setCursorPosition(0)
                box.setToolTip("<p>Type over the numbers to move the gate.</p>")
                box.editingFinished.connect(partial(self._retype, setting, text, box))
                self._add_line(title, box, partial(self._replace, setting, text, ""))
        if n_picked:
            picked = QLabel(f"{n_picked:,} picked by hand")
            self._add_line(TITLES["keep"], picked, self._unpick)

    def _add_line(self, title: str, gate: QWidget, remove: Callable[[], None]) -> None:
        self.lines.append((QLabel(title), gate, button("✕", "Remove this gate.", remove)))
        for at, widget in enumerate(self.lines[-1]):
            self._grid.addWidget(widget, len(self.lines), at)

    def _unpick(self) -> None:
        self._session.apply(unpicked(self._session.experiment))

    def _retype(self, setting: str, text: str, box: QLineEdit) -> None:
        if box.text() != text:
            self._replace(setting, text, box.text())

    def _replace(self, setting: str, old: str, new: str) -> None:
        experiment = self._session.experiment
        texts = [new if text == old else text for text in getattr(experiment.gates, setting)]
        try:
            self._session.apply(experiment.with_options({setting: texts}))
        except InputError as error:
            self._session.report(error)

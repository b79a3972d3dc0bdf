"""The guided panel: Data, Cells, Traces, Results."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QSize
from qtpy.QtWidgets import (
    QComboBox,
    QMainWindow,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from napari_te.io.experiments import read_experiment
from napari_te.io.folder import MANIFEST
from napari_te.model.experiment import STEPS, Experiment
from napari_te.model.names import natural_key
from napari_te.pipeline.curation import StaleEdits
from napari_te.plugin import docking
from napari_te.plugin.curation import CurationBar
from napari_te.plugin.exports import Exports
from napari_te.plugin.file_menu import FileMenu
from napari_te.plugin.gl_context import delete_in_the_canvas_context
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.plots_dock import PlotsDock
from napari_te.plugin.recovery import Recovery
from napari_te.plugin.session import Session
from napari_te.plugin.steps.cells import CellsPage
from napari_te.plugin.steps.data import DataPage
from napari_te.plugin.steps.screen import ScreenPage
from napari_te.plugin.steps.traces import TracesPage
from napari_te.plugin.wheel import guard_wheel
from napari_te.plugin.widgets import (
    Notice,
    ProgressBar,
    button,
    lay_out_now,
    may_discard,
    narrow,
    row,
)
from napari_te.plugin.wording import without_flags

LONGEST_MESSAGE = 500
"""More letters would push the buttons off a laptop's screen."""
BADGES = {"to do": "", "done": " ✓", "stale": " ↻"}
BADGE_TIPS = {
    "to do": "Not run yet.",
    "done": "Up to date.",
    "stale": "Stale: something that it depends on has changed.",
}


class Panel(QWidget):
    """Files, experiment.toml files and results folders can be dropped on it.

    A viewer has one panel: asking for another gives the same, with all its work.
    """

    def __new__(cls, napari_viewer: napari.Viewer) -> "Panel":
        return docking.existing_panel(napari_viewer) or super().__new__(cls)

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        if "session" in vars(self):
            docking.undock(self)
            return
        super().__init__()
        self.viewer = viewer = docking.unwrapped(napari_viewer)
        self._window: QMainWindow | None = None
        self.session = session = Session(self)
        self.link = ViewerLink(viewer, session)
        self.plots = PlotsDock(viewer, session)
        self.plots.setParent(self)
        self.plots.hide()
        self.plots.placed.connect(self.link.fit_view_soon)
        self.data, self.cells = DataPage(viewer, session), CellsPage(session, self.link)
        self.traces = TracesPage(session, self.link)
        self.screening = ScreenPage(session, self.plots)
        # The answer comes first. A layer also takes twice as long while a plot is drawn.
        self.link.should_wait = lambda: self.plots.busy or self.screening.links.diagram.busy
        self.pages = (self.data, self.cells, self.traces, self.screening)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setExpanding(True)
        self.tabs.setUsesScrollButtons(False)
        for page in self.pages:
            self.tabs.addTab(page, page.title)
            page.checked.connect(self._refresh)
        self._wanted_page: int | None = None
        self._add_controls()
        self._connect()
        self._refresh()
        for widget in (self, self.plots):
            guard_wheel(widget)
        docking.register(self)

    @property
    def busy(self) -> bool:
        """Whether anything is still being worked out, drawn or added."""
        workers = (
            self.session.worker,
            self.session.side_worker,
            self.link,
            self.plots,
            self.screening,
        )
        return any(part.busy for part in workers) or self.data.timer.isActive()

    def open_paths(self, paths: list[Path]) -> None:
        """Open a results folder or an experiment file, or add movies and tables."""
        first = paths[0].parent if paths[0].name == MANIFEST else paths[0]
        if (first / MANIFEST).is_file():
            if self.may_replace():
                self.open_results(first)
        elif first.suffix.lower() == ".toml":
            if self.may_replace():
                self.session.start_anew(lambda _: read_experiment(first))
        else:
            self.tabs.setCurrentWidget(self.data)
            self.data.add(sorted(paths, key=lambda path: natural_key(str(path))))

    def open_results(self, folder: Path) -> None:
        """Restore a saved analysis, in place of what is open."""
        self.session.open(folder)

    def may_replace(self) -> bool:
        """Ask before work done by hand would be lost."""
        return not self.session.has_unsaved_edits or may_discard(
            self, "Your edits, gates or drawn regions are not saved. Discard them?"
        )

    def sizeHint(self) -> QSize:
        return QSize(350, 2000)  # napari pads a dock below a widget that asks for less

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._find_window()

    def dragEnterEvent(self, event: Any) -> None:
        if event.mimeData().hasUrls():
            event.acceptProposedAction()

    def dropEvent(self, event: Any) -> None:
        urls = event.mimeData().urls()
        if paths := [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]:
            event.acceptProposedAction()
            self.open_paths(paths)

    def _add_controls(self) -> None:
        """Those below the pages."""
        session = self.session
        self.fields = narrow(QComboBox())
        self.fields.setToolTip("The field in the viewer.")
        self.fields.textActivated.connect(session.show_field)
        self.previous_field = button("◂", "The previous field.", lambda: self._step_field(-1))
        self.next_field = button("▸", "The next field.", lambda: self._step_field(1))
        self._field_row = row(self.previous_field, self.fields, self.next_field)
        self._field_row.layout().setStretch(1, 1)
        self.curation = CurationBar(session, self.link)
        self.run_step = button(
            "", "Run this step, and those before it that are not up to date.", self._run_step
        )
        self.run_all = button(
            "Run all", "Run every step on every field.", lambda: self._run("screen")
        )
        self.progress, self.message = ProgressBar(), Notice()
        self.cancel = button("Cancel", "Finished fields are kept.", self._cancel)
        self._running = row(self.progress, self.cancel)
        self.recovery = Recovery(session, self.may_replace)
        self.new = button(
            "New analysis", "Start over: remove our layers, the files and all settings.", self._new
        )
        self._buttons = row(self.run_step, self.run_all, self.new, self._file_menu())

        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(self.recovery)
        layout.addWidget(self.tabs, 1)
        for part in (self._field_row, self.curation, self.message, self._running, self._buttons):
            layout.addWidget(part)
        self.setAcceptDrops(True)
        self.setMinimumWidth(340)
        self.setSizePolicy(self.tabs.sizePolicy())

    def _connect(self) -> None:
        session = self.session
        for signal in (
            session.edited,
            session.field_changed,
            session.worker.busy_changed,
            self.tabs.currentChanged,
        ):
            signal.connect(self._refresh)
        session.worker.busy_changed.connect(lay_out_now)
        session.analysed.connect(self._on_analysed)
        session.reset.connect(lambda: self.tabs.setCurrentIndex(0))
        session.view_restored.connect(lambda _: self._show_last_step())
        session.said.connect(self._say)
        self.tabs.tabBarClicked.connect(lambda _: self._say("", False))
        session.edits_stale.connect(self._ask_about_edits)
        session.table_refused.connect(lambda _: self.tabs.setCurrentWidget(self.data))
        session.worker.progressed.connect(self.progress.show_progress)

    def _find_window(self) -> None:
        if self._window is None and (window := docking.main_window(self)) is not None:
            self._window = window
            delete_in_the_canvas_context(self.viewer, window)
            window.destroyed.connect(self.deleteLater)  # it has no parent while its dock is closed

    def _file_menu(self) -> QPushButton:
        self.file_menu = FileMenu(self, self.session, self.open_paths)
        self.exports = Exports(self.file_menu, self, self.session, self.link)
        self.file_menu.addAction("New analysis", self._new)
        self.file_menu.addMenu(self.recovery.menu)
        self.file_menu.aboutToShow.connect(self.recovery.fill_menu)
        self.file_menu.addAction("Show the plots", self.plots.reveal)
        opener = QPushButton("Save, open")
        opener.setMenu(self.file_menu)
        return opener

    def _new(self) -> None:
        if self.may_replace():
            self._wanted_page = None
            self.session.new()

    def _show_last_step(self) -> None:
        done = [at for at, step in enumerate(STEPS) if self.session.state(step) != "to do"]
        self.tabs.setCurrentIndex(max(done, default=0))

    def _run_step(self) -> None:
        at = self.tabs.currentIndex()
        if not self.pages[at].action:
            self.tabs.setCurrentWidget(self.cells if self.session.field else self.screening)
        else:
            self._run(STEPS[at])

    def _run(self, step: str) -> None:
        at = STEPS.index(step)
        for page in self.pages[: at + 1]:
            is_needless = page is self.cells and self.session.field is None  # for tables
            can_tell = self.session.analysis is not None and not is_needless
            if problem := page.mistake or page.need() * can_tell:
                self.tabs.setCurrentWidget(page)
                return self._say(problem, True)
        self._wanted_page = min(at + (step == "cells"), len(STEPS) - 1)
        return self.session.run(step)

    def _cancel(self) -> None:
        self.session.worker.cancel()
        self._wanted_page = None
        self._say("Cancelled. Finished fields are kept for the next run.", False)

    def _step_field(self, step: int) -> None:
        at = (self.fields.currentIndex() + step) % self.fields.count()
        self.session.show_field(self.fields.itemText(at))

    def _on_analysed(self) -> None:
        analysis = self.session.analysis
        self.fields.clear()
        self.fields.addItems([field.name for field in analysis.fields] if analysis else [])
        if self._wanted_page is not None:
            self.tabs.setCurrentIndex(self._wanted_page)
            self._wanted_page = None
        self._refresh()

    def _refresh(self) -> None:
        session, page = self.session, self.pages[self.tabs.currentIndex()]
        states = {step: session.shown_state(step) for step in STEPS}
        for at, tab in enumerate(self.pages):
            if self.tabs.tabText(at) != (title := tab.title + BADGES[states[tab.step]]):
                self.tabs.setTabText(at, title)  # which lays the whole panel out
            self.tabs.setTabToolTip(at, BADGE_TIPS[states[tab.step]])
        self.plots.set_stale(states["traces"] == "stale", states["screen"] == "stale")
        self.fields.setCurrentText(session.field_name)
        self._field_row.setVisible(self.fields.count() > 1)
        self._running.setVisible(session.worker.is_slow)
        self.run_step.setText(page.action or "Next")
        self.run_step.setEnabled(not session.worker.busy and session.analysis is not None)
        self.new.setVisible(page is self.data)  # the other pages need its room; the menu has it too
        self.new.setEnabled(session.experiment != Experiment())
        self.run_all.setEnabled(not session.worker.busy and bool(session.experiment.inputs))

    def _say(self, text: str, is_error: bool) -> None:
        is_cut = len(text := without_flags(text)) > LONGEST_MESSAGE
        self.message.say(text[:LONGEST_MESSAGE] + "…" * is_cut, is_error)

    def _ask_about_edits(self, stale: StaleEdits) -> None:
        if may_discard(self, f"{stale}\n\nDiscard those edits?"):
            self.session.discard(stale)
        else:
            self._say(str(stale), True)

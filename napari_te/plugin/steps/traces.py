"""The Traces page: reporters, corrections and quality control."""

from typing import Any

from qtpy.QtWidgets import QComboBox

from napari_te.model.settings.workbench import GateSettings
from napari_te.plugin.background_region import BackgroundButton
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.reporters import ReporterList
from napari_te.plugin.session import Session
from napari_te.plugin.steps.page import Page
from napari_te.plugin.widgets import Fold, button, narrow
from napari_te.plugin.workbench.window import Workbench
from napari_te.report.describe import describe_traces

ON_THE_WORKBENCH = ("plate", "rename", "order", "colours")


class TracesPage(Page):
    """For tables, reporters are formulas over the columns, and may be left out."""

    step, title, action = "traces", "Traces", "Extract traces"

    def __init__(self, session: Session, link: ViewerLink) -> None:
        super().__init__(session)
        self._link = link
        self.reporters = ReporterList()
        self.reporters.changed.connect(self.commit)
        traces, measure, quality = (
            self.form("traces", without=["reporters"]),
            self.form("measure", fold=False),
            self.form("quality", fold=False),
        )
        events = self.form("layout", without=ON_THE_WORKBENCH)
        events.widgets["events"].native.setPlaceholderText("such as MEKi@18")
        self.workbench: Workbench | None = None
        self.open_workbench = button(
            "Cells and gates…",
            "A table of the cells and their responses, gates that select among them, and the"
            " conditions' names, order and colours.",
            self._show_workbench,
        )
        self.picture = narrow(QComboBox())
        self.picture.setToolTip(
            "<p>Show a reporter in colour, weighted by brightness, with the same limits in all"
            " frames.</p>"
        )
        self.picture.activated.connect(self._on_picture)
        self.background = BackgroundButton(link.viewer, session)
        measure.widgets["image_smoothing"].native.editingFinished.connect(link.refresh)
        self._movies_only = (
            Fold("Corrections and regions", measure, self.background),
            Fold("Quality control", quality),
            self.picture,
        )
        self.lay_out(
            self.open_workbench,
            self.reporters,
            traces,
            Fold("Events, baseline, bleaching and unmixing", events, traces.more),
            *self._movies_only,
            self.status,
        )
        self.refresh()

    def options(self) -> dict[str, Any]:
        return super().options() | {"reporters": self.reporters.values()}

    def channel_names(self) -> tuple[str, ...]:
        analysis = self.session.analysis
        if analysis is None or analysis.fields:
            return super().channel_names()
        plain = analysis.traces is not None and not analysis.experiment.traces.reporters
        return analysis.traces.reporters if plain and analysis.traces else self.reporters.channels

    def reloaded(self, group: str) -> None:
        if group == "traces":
            self.reporters.show_values(
                self.session.experiment.traces.reporters, self.channel_names()
            )

    def refresh(self) -> None:
        super().refresh()
        analysis = self.session.analysis
        if self.reporters.channels != self.channel_names():
            self.reloaded("traces")
        self.forms["measure"].offer("grow_into", self.channel_names())
        for part in self._movies_only:
            part.setVisible(analysis is None or bool(analysis.fields))
        has_cells = analysis is not None and analysis.cells is not None
        self.open_workbench.setVisible(has_cells or self.session.experiment.gates != GateSettings())
        self.picture.clear()
        self.picture.addItem("Show the channels", "")
        sensors = analysis.experiment.traces.sensors if analysis and analysis.traces else ()
        for name in (sensor.name for sensor in sensors):
            self.picture.addItem(f"Show {name} in colour", name)
        self.picture.setCurrentIndex(max(self.picture.findData(self._link.reporter), 0))

    def need(self) -> str:
        lacking = self.session.field is not None and not self.session.experiment.traces.reporters
        return super().need() or "Add a reporter for each biosensor." * lacking

    def outcome(self) -> str:
        return describe_traces(self.session.analysis) if self.session.analysis else ""

    def _show_workbench(self) -> None:
        self.workbench = self.workbench or Workbench(self._link.viewer, self.session, self)
        self.workbench.show()
        self.workbench.raise_()

    def _on_picture(self) -> None:
        self._link.show_reporter(self.picture.currentData())
        self.refresh()

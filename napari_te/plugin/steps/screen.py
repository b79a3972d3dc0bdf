"""The Results page: the links; and folded away, their reasons, the settings and the planner."""

from functools import partial
from html import escape

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton

from napari_te.entropy.lag_scan import scan_lags
from napari_te.entropy.power import plan
from napari_te.model.result import LagScan, Plan
from napari_te.model.settings.screening import PlanSettings
from napari_te.pipeline.analysis import Analysis
from napari_te.plots.diagnostics import draw_lag_scan, draw_power
from napari_te.plugin.events import one_shot
from napari_te.plugin.export_dialog import ExportDialog
from napari_te.plugin.forms import Form
from napari_te.plugin.links_view import LinksView
from napari_te.plugin.plots_dock import PlotsDock
from napari_te.plugin.session import Session
from napari_te.plugin.steps.page import Page
from napari_te.plugin.widgets import Fold, button, column, discard, row, text_label
from napari_te.plugin.wording import without_flags
from napari_te.report.catalogue import OVERVIEW
from napari_te.report.one_reporter import Offer, describe_one_reporter, offers
from napari_te.report.overview import overview_size
from napari_te.report.subject import Subject

TYPING_PAUSE_MS = 150
INTRODUCTION = (
    "Find links asks when one reporter's past helps to predict another; that help is the transfer "
    "entropy. It then asks whether the first also precedes the second, and whether it drives it."
)


class ScreenPage(Page):
    """Once there is a result, it follows the settings at once."""

    step, title, action = "screen", "Results", "Find links"

    def __init__(self, session: Session, plots: PlotsDock) -> None:
        super().__init__(session)
        self._plots = plots
        self._described: Analysis | None = None
        self.links = LinksView(self._plots.viewer, session)
        self.links.chosen.connect(self._show_link)
        self._plots.link_shown.connect(self.links.point_out)
        self.offers: list[QPushButton] = []
        self._offers, self.summary = column(), text_label()
        self.summary.setTextFormat(Qt.TextFormat.RichText)
        self.notes = Fold("Notes and reasons", self.summary)
        self.figure = button(
            "Export figure…", "The figure of the report, at the size that you choose.", self._export
        )

        form = self.form("screen")
        self.as_in_paper = form.widgets["as_in_paper"].native  # the one that is not folded away
        form.show_only(form.widgets.keys() - {"as_in_paper"})
        self.as_in_paper.setText("As in the paper")
        self.timer = one_shot(self, self._follow)
        form.changed.connect(lambda: self.timer.start(TYPING_PAUSE_MS))
        self.scan = button(
            "How far back does it reach?",
            "Where transfer entropy stops growing with the lag hints at the length of a cascade.",
            self._scan,
        )
        self.plan_form = Form(PlanSettings, fold=False)
        self.plan = button(
            "How many cells do I need?",
            "From this result as a pilot, or from the TE that you expect.",
            self._plan,
        )
        self.settings = Fold("Settings", form, Fold("Covariates, control and levels", form.more))
        self._planner = Fold("Plan the next experiment", self.scan, self.plan_form, self.plan)
        switches = row(self.as_in_paper, self.figure)
        switches.layout().insertStretch(1)
        self.lay_out(
            self.status,
            self.links,
            self._offers,
            switches,
            self.notes,
            self.settings,
            self._planner,
        )
        self.widget().layout().setSpacing(2)
        self.refresh()

    @property
    def busy(self) -> bool:
        """Whether a run is about to start, or the diagram is being drawn."""
        return self.timer.isActive() or self.links.diagram.busy

    def refresh(self) -> None:
        super().refresh()
        session, analysis = self.session, self.session.analysis
        traces, result = (analysis.traces, analysis.result) if analysis else (None, None)
        named = [own.condition for own in session.experiment.inputs if own.condition]
        self.forms["screen"].offer("control", [*named, *(traces.conditions if traces else ())])
        self.scan.setEnabled(traces is not None)
        self.status.setText(self.status.text().strip())
        self.status.setVisible(bool(self.status.text()))
        self.links.show_result(result, session.shown_state("screen") == "stale")
        self.figure.setVisible(traces is not None and bool(traces.is_kept.any()))
        for part in (self.as_in_paper, self.settings, self._planner):
            part.setVisible(not self._has_one_reporter or bool(self.mistake))
        if analysis is not self._described or analysis is None:
            self._described = analysis
            self._describe(analysis)

    def outcome(self) -> str:
        analysis = self.session.analysis
        if analysis is None or analysis.result is not None:
            return ""
        return (
            self._responses(analysis)[0]
            if self._has_one_reporter
            else analysis.problem or INTRODUCTION
        )

    @property
    def _has_one_reporter(self) -> bool:
        traces = self.session.analysis.traces if self.session.analysis else None
        return traces is not None and len(traces.reporters) == 1

    def _responses(self, analysis: Analysis) -> tuple[str, str]:
        """The words on one reporter, without the offers, which are buttons here; and its notes."""
        text, _, notes = describe_one_reporter(analysis).partition("\nNotes:\n")
        listed = {f"- {offer.title}" for offer in offers(analysis)}
        return "\n".join(line for line in text.splitlines() if line not in listed), notes

    def _describe(self, analysis: Analysis | None) -> None:
        notes = analysis.result.summary if analysis and analysis.result else ""
        if analysis is not None and self._has_one_reporter:
            notes = self._responses(analysis)[1]
        self.summary.setText(_with_headings(without_flags(notes)))
        self.notes.setVisible(bool(notes))
        self.notes.set_title("Notes" if self._has_one_reporter else "Notes and reasons")
        discard(self.offers)
        tip = "Set these reporters and find the links between them. Undo takes it back."
        self.offers = [
            button(offer.title.replace("&", "&&"), tip, partial(self._accept, offer))
            for offer in (offers(analysis) if analysis else ())
        ]
        for new in self.offers:
            new.setMinimumWidth(100)  # a long name must not widen the page
            self._offers.layout().addWidget(new)
        self._offers.setVisible(bool(self.offers))

    def _accept(self, offer: Offer) -> None:
        self.session.apply(self.session.experiment.with_options({"reporters": offer.reporters}))
        self.session.run("screen")

    def _show_link(self, position: int) -> None:
        self._plots.reveal()
        self._plots.show_link(position)

    def _export(self) -> None:
        subject = Subject(self.session.analysis, papers=self._plots.subject().papers)
        if not isinstance(draw := OVERVIEW.draw(subject), str):
            size = overview_size(subject)
            ExportDialog(self, self.session, OVERVIEW.title, draw, size=size).open()

    def _follow(self) -> None:
        analysis = self.session.analysis
        screened = analysis is not None and (analysis.result is not None or analysis.problem)
        if screened and not self.mistake and self.session.state("traces") == "done":
            self.session.run("screen")

    def _scan(self) -> None:
        def show(scan: LagScan) -> None:
            self._plots.show_extra("Lag scan", partial(draw_lag_scan, scan=scan))
            self.session.said.emit(scan.summary, False)

        if self.session.analysis and (traces := self.session.analysis.traces):
            settings = self.session.experiment.screen
            self.session.aside(lambda _: scan_lags(traces, None, settings), show)

    def _plan(self) -> None:
        def show(answer: Plan) -> None:
            self._plots.show_extra("Power", partial(draw_power, plan=answer))
            self.session.said.emit(answer.summary, False)

        pilot = self.session.analysis.result if self.session.analysis else None
        settings = self.session.experiment.screen.with_paper_lags()
        values = self.plan_form.values()
        self.session.aside(lambda _: plan(pilot, PlanSettings(**values), settings), show)


def _with_headings(summary: str) -> str:
    """A paragraph for each item, under bold headings. Users' names stay text."""
    lines = (escape(line, quote=False) for line in summary.splitlines())
    parts = (line[2:] if line.startswith("- ") else f"<b>{line}</b>" for line in lines)
    return "".join(f'<p style="margin: 5px 0">{part}</p>' for part in parts)

"""The Screen page: transfer entropy, the lag scan and the planner."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import QTimer

from napari_te.entropy.lag_scan import scan_lags
from napari_te.entropy.power import plan
from napari_te.model.result import LagScan, Plan
from napari_te.model.settings.screening import PlanSettings
from napari_te.plots.diagnostics import draw_lag_scan, draw_power
from napari_te.plugin.canvas import Draw
from napari_te.plugin.forms import Fold, Form, button
from napari_te.plugin.session import Session
from napari_te.plugin.steps.page import Page

TYPING_PAUSE_MS = 150
INTRODUCTION = (
    "The screen asks when one reporter's past helps to predict another; that help is the transfer "
    "entropy. It then asks whether the first also precedes the second, and whether it drives it."
)


class ScreenPage(Page):
    """Once there is a result, it follows the settings at once."""

    step, title, action = "screen", "Screen", "Screen"

    def __init__(self, session: Session, show_plot: Callable[[str, Draw], None]) -> None:
        super().__init__(session)
        self._show_plot = show_plot
        form = self.form("screen")
        self.timer = QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.timeout.connect(self._follow)
        form.changed.connect(lambda: self.timer.start(TYPING_PAUSE_MS))
        self.scan = button(
            "Scan the lags",
            "Where transfer entropy stops growing with the lag hints at the length of a cascade.",
            self._scan,
        )
        self.plan_form = Form(PlanSettings, fold=False)
        self.plan = button(
            "How many cells do I need?",
            "From this result as a pilot, or from the TE that you expect.",
            self._plan,
        )
        more = Fold("Covariates, control and levels", form.more)
        self.lay_out(
            form,
            more,
            Fold("Lag scan and planner", self.scan, self.plan_form, self.plan),
            self.status,
        )
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        traces = self.session.analysis.traces if self.session.analysis else None
        named = [own.condition for own in self.session.experiment.inputs if own.condition]
        self.forms["screen"].offer("control", [*named, *(traces.conditions if traces else ())])
        self.scan.setEnabled(traces is not None)

    def outcome(self) -> str:
        analysis = self.session.analysis
        return (
            analysis.result.summary
            if analysis and analysis.result
            else (analysis and analysis.problem) or INTRODUCTION
        )

    def _follow(self) -> None:
        analysis = self.session.analysis
        screened = analysis is not None and (analysis.result is not None or analysis.problem)
        if screened and not self.mistake and self.session.state("traces") == "done":
            self.session.run("screen")

    def _scan(self) -> None:
        def show(scan: LagScan) -> None:
            self._show_plot("Lag scan", partial(draw_lag_scan, scan=scan))
            self.session.said.emit(scan.summary, False)

        if self.session.analysis and (traces := self.session.analysis.traces):
            settings = self.session.experiment.screen
            self.session.aside(lambda _: scan_lags(traces, None, settings), show)

    def _plan(self) -> None:
        def show(answer: Plan) -> None:
            self._show_plot("Power", partial(draw_power, plan=answer))
            self.session.said.emit(answer.summary, False)

        pilot = self.session.analysis.result if self.session.analysis else None
        settings = self.session.experiment.screen
        values = self.plan_form.values()
        self.session.aside(lambda _: plan(pilot, PlanSettings(**values), settings), show)

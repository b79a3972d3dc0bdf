"""The steps in order: open, find cells, extract traces, screen. All front ends use these."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from napari_te.entropy.screening import screen
from napari_te.io.cache import Cache
from napari_te.model.errors import InputError
from napari_te.model.experiment import STEPS, Experiment
from napari_te.model.measurements import Calibration
from napari_te.model.progress import Progress, no_progress
from napari_te.model.result import Result
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.traces import Traces
from napari_te.pipeline import curation
from napari_te.pipeline.calibration import Calibrator
from napari_te.pipeline.checks import check_stimuli, checked_jobs
from napari_te.pipeline.fields import FieldJob
from napari_te.pipeline.inputs import Field, Layers, holds_tables, open_fields
from napari_te.pipeline.scheduling import run_fields
from napari_te.pipeline.tables import place, read_tables
from napari_te.report.verdicts import with_summary
from napari_te.sensors.baseline import correct_baseline
from napari_te.sensors.extraction import field_traces
from napari_te.sensors.quality import count_exclusions


@dataclass(frozen=True, eq=False)
class Analysis:
    """An experiment and how far it has been taken."""

    experiment: Experiment
    step: str = "data"
    """The last of `STEPS` that is done."""
    fields: tuple[Field, ...] = ()
    jobs: tuple[FieldJob, ...] = ()
    """The fields whose cells were found."""
    control_jobs: tuple[FieldJob, ...] = ()
    calibrations: tuple[Calibration, ...] = ()
    calibrated: TraceSettings | None = None
    """The trace settings with the fitted numbers filled in."""
    unedited: Traces | None = None
    """The traces before cells were excluded or restored by hand."""
    traces: Traces | None = None
    result: Result | None = None
    failures: Mapping[str, str] = field(default_factory=dict)
    """Why each field that is left out could not be used."""
    problem: str = ""
    """Why the traces could not be screened."""

    @property
    def left_out(self) -> list[str]:
        """The `failures`, a sentence each."""
        return [f"{name} is left out. {why}" for name, why in self.failures.items()]

    def is_current(self, step: str, experiment: Experiment) -> bool:
        """Is this step done, with the settings that `experiment` has for it?"""
        return STEPS.index(self.step) >= STEPS.index(step) and self.experiment.basis(
            step
        ) == experiment.basis(step)


def analyse(
    experiment: Experiment,
    cache: Cache,
    *,
    until: str = "screen",
    previous: Analysis | None = None,
    layers: Layers | None = None,
    progress: Progress = no_progress,
    scheduler: str | None = None,
) -> Analysis:
    """Take an experiment up to a step, redoing nothing that `cache` or `previous` still holds."""
    wanted = STEPS[: STEPS.index(until) + 1]
    analysis = _reused(previous, experiment) or _opened(experiment, layers or {}, progress)
    if analysis.step == "data" and "cells" in wanted:
        analysis = _measured(analysis, cache, "traces" in wanted, layers or {}, progress, scheduler)
    if analysis.step == "traces" and analysis.traces is None:
        analysis = _extracted(analysis, progress)
    if "screen" not in wanted or analysis.traces is None or analysis.result is not None:
        return analysis
    try:
        result = with_summary(screen(analysis.traces, experiment.screen, progress))
    except InputError as error:
        return replace(analysis, problem=f"{error}{_hint(analysis, analysis.traces)}")
    return replace(analysis, step="screen", result=result)


def _reused(previous: Analysis | None, experiment: Experiment) -> Analysis | None:
    """What of an earlier analysis still holds. It is kept even if its files are gone by now."""
    if previous is None or not previous.is_current("data", experiment):
        return None
    before = previous.experiment
    jobs = tuple(replace(job, experiment=experiment) for job in previous.jobs)
    same = replace(previous, experiment=experiment, jobs=jobs)
    if previous.is_current("screen", experiment):
        return same
    traced = replace(same, step="traces", result=None, problem="")
    if previous.is_current("traces", experiment):
        return traced
    if not previous.fields:
        unchanged = previous.is_current("traces", experiment.changed(edits=before.edits))
        return _with_traces(traced, previous.unedited) if unchanged and previous.unedited else None
    if previous.is_current(
        "traces", experiment.changed(edits=before.edits, quality=before.quality)
    ):
        return replace(traced, traces=None)  # the sums stand
    names = {own.name for own in previous.fields}
    unopened = {name: why for name, why in previous.failures.items() if name not in names}
    return Analysis(experiment, fields=previous.fields, failures=unopened)


def _opened(experiment: Experiment, layers: Layers, progress: Progress) -> Analysis:
    """Movies are opened; tables are read, which gives their traces."""
    progress("Opening", 0, 1)
    if not holds_tables(experiment):
        fields, failures = open_fields(experiment, layers)
        return Analysis(experiment, fields=tuple(fields), failures=failures)
    check_stimuli(experiment)
    if any(r.needs_calibration and None in (r.d, r.a) for r in experiment.traces.reporters):
        raise InputError(
            "Tables need the bleed-through as numbers. Calibrate first, then give d and a."
        )
    traces = correct_baseline(read_tables(experiment), experiment.traces, experiment.screen.control)
    return _with_traces(Analysis(experiment), traces)


def _measured(
    analysis: Analysis,
    cache: Cache,
    measure: bool,
    layers: Layers,
    progress: Progress,
    scheduler: str | None,
) -> Analysis:
    """With the cells of all fields tracked, and their channels summed if `measure` asks for it."""
    experiment = analysis.experiment
    jobs = checked_jobs(analysis.fields, experiment, cache, measure, layers)
    calibrator = Calibrator(experiment, cache, progress)
    settings = calibrator.settings() if measure else None
    problems = dict(zip(jobs, run_fields(jobs, measure, progress, scheduler), strict=True))
    failures = {
        **analysis.failures,
        **{job.field.name: why for job, why in problems.items() if why},
    }
    if not (jobs := [job for job, why in problems.items() if not why]):
        raise InputError(" ".join(list(failures.values())[:3]))
    curation.check_edits(jobs)
    return replace(
        analysis,
        step="traces" if measure else "cells",
        jobs=tuple(jobs),
        failures=failures,
        calibrated=settings,
        calibrations=tuple(calibrator.fits),
        control_jobs=tuple(calibrator.jobs),
    )


def _extracted(analysis: Analysis, progress: Progress) -> Analysis:
    experiment, parts = analysis.experiment, []
    settings = analysis.calibrated or experiment.traces
    for done, job in enumerate(analysis.jobs):
        progress("Extracting traces", done, len(analysis.jobs))
        traces = field_traces(curation.edited_measurements(job), settings, experiment.quality)
        parts.append(place(traces, experiment.inputs[job.field.row], job.field.name))
    pooled = Traces.pool(parts)
    notes = [
        f"{fit.name} is {fit.slope:.4f}, from {fit.used.sum()} control cells."
        for fit in analysis.calibrations
    ]
    notes += analysis.left_out
    pooled = replace(pooled, notes=(*pooled.notes, *notes))
    return _with_traces(analysis, correct_baseline(pooled, settings, experiment.screen.control))


def _with_traces(analysis: Analysis, unedited: Traces) -> Analysis:
    fields = {*unedited.cells["field"].unique(), *analysis.failures}
    curation.check_fields(analysis.experiment.edits, fields)
    traces = curation.apply_exclusions(unedited, analysis.experiment.edits)
    return replace(analysis, step="traces", unedited=unedited, traces=traces)


def _hint(analysis: Analysis, traces: Traces) -> str:
    """What may lie behind traces that cannot be screened."""
    counts = count_exclusions(traces).groupby("reason")["cells"].sum()
    excluded = counts.drop("kept")[lambda cells: cells > 0]
    if excluded.sum() > counts["kept"]:
        return f" Excluded: {', '.join(f'{n} {reason}' for reason, n in excluded.items())}."
    if not analysis.fields and len(traces.reporters) < 2:  # a column may have been misjudged
        return "".join(f" {note}" for note in traces.notes[:3])
    return ""

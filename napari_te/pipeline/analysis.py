"""The steps in order: open, find cells, extract traces, screen. All front ends use these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from napari_te.entropy.screening import screen
from napari_te.io.cache import Cache
from napari_te.io.experiments import LAYER
from napari_te.model.errors import InputError
from napari_te.model.experiment import STEPS, Experiment
from napari_te.model.measurements import Calibration
from napari_te.model.progress import Progress, no_progress
from napari_te.model.result import Result
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.traces import Traces
from napari_te.pipeline import curation
from napari_te.pipeline.calibration import Calibrator
from napari_te.pipeline.fields import FieldJob
from napari_te.pipeline.inputs import Field, Layers, holds_tables, open_fields
from napari_te.pipeline.scheduling import run_fields
from napari_te.pipeline.tables import check_stimulus, place, read_tables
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
    if previous is not None and "traces" in wanted and previous.is_current("traces", experiment):
        jobs = tuple(replace(job, experiment=experiment) for job in previous.jobs)
        analysis = replace(
            previous, experiment=experiment, jobs=jobs, step="traces", result=None, problem=""
        )
    elif previous is not None and previous.fields and previous.is_current("data", experiment):
        opened = {
            name: why
            for name, why in previous.failures.items()
            if name not in {f.name for f in previous.fields}
        }
        analysis = Analysis(experiment, fields=previous.fields, failures=opened)
    elif _same_tables(previous, experiment) or holds_tables(experiment):
        analysis = _from_tables(experiment, previous)
    else:
        progress("Opening", 0, 1)
        fields, failures = open_fields(experiment, layers or {})
        analysis = Analysis(experiment, fields=tuple(fields), failures=failures)

    if analysis.step == "data" and "cells" in wanted:
        analysis = _from_movies(
            analysis, cache, "traces" in wanted, layers or {}, progress, scheduler
        )
    if "screen" not in wanted or analysis.traces is None:
        return analysis
    try:
        result = screen(analysis.traces, progress=progress, **dict(experiment.screen))
    except InputError as error:
        return replace(analysis, problem=f"{error}{_exclusion_hint(analysis.traces)}")
    return replace(analysis, step="screen", result=result)


def _same_tables(previous: Analysis | None, experiment: Experiment) -> bool:
    """Whether `previous` holds these tables' traces, whose files may be gone by now."""
    if previous is None or previous.fields or previous.unedited is None:
        return False
    return previous.is_current("traces", experiment.changed(edits=previous.experiment.edits))


def _from_tables(experiment: Experiment, previous: Analysis | None) -> Analysis:
    if (
        previous is not None
        and previous.unedited is not None
        and _same_tables(previous, experiment)
    ):
        return _with_traces(Analysis(experiment), previous.unedited)
    _check_stimuli(experiment)
    if any(r.needs_calibration and None in (r.d, r.a) for r in experiment.traces.reporters):
        raise InputError(
            "Tables need the bleed-through as numbers. Calibrate first, then give d and a."
        )
    traces = correct_baseline(read_tables(experiment), experiment.traces, experiment.screen.control)
    return _with_traces(Analysis(experiment), traces)


def _from_movies(
    analysis: Analysis,
    cache: Cache,
    measure: bool,
    layers: Layers,
    progress: Progress,
    scheduler: str | None,
) -> Analysis:
    experiment = analysis.experiment
    jobs = _checked_jobs(analysis.fields, experiment, cache, measure, layers)
    calibrator = Calibrator(experiment, cache, progress)
    settings = calibrator.settings() if measure else experiment.traces
    problems = run_fields(jobs, measure, progress, scheduler)
    failures = {
        **analysis.failures,
        **{j.field.name: why for j, why in zip(jobs, problems, strict=True) if why},
    }
    jobs = [job for job, why in zip(jobs, problems, strict=True) if not why]
    if not jobs:
        raise InputError(" ".join(list(failures.values())[:3]))
    curation.check_edits(jobs)
    analysis = replace(analysis, step="cells", jobs=tuple(jobs), failures=failures)
    if not measure:
        return analysis
    parts = []
    for done, job in enumerate(jobs):
        progress("Extracting traces", done, len(jobs))
        traces = field_traces(curation.edited_measurements(job), settings, experiment.quality)
        parts.append(place(traces, experiment.inputs[job.field.row], job.field.name))
    pooled = Traces.pool(parts)
    notes = [
        f"{fit.name} is {fit.slope:.4f}, from {fit.used.sum()} control cells."
        for fit in calibrator.fits
    ]
    notes += [f"{name} is left out. {why}" for name, why in failures.items()]
    pooled = replace(pooled, notes=(*pooled.notes, *notes))
    analysis = replace(
        analysis,
        calibrations=tuple(calibrator.fits),
        control_jobs=tuple(calibrator.jobs),
        calibrated=settings,
    )
    return _with_traces(analysis, correct_baseline(pooled, settings, experiment.screen.control))


def _checked_jobs(
    fields: Sequence[Field], experiment: Experiment, cache: Cache, measure: bool, layers: Layers
) -> list[FieldJob]:
    """Everything that can be known to be wrong is reported now, in one message."""
    _check_stimuli(experiment)
    jobs, problems = [], []
    if measure and not experiment.traces.reporters:
        problems.append(
            "Add a reporter (--reporter), such as ERK=ratio:2/1, ERK=ktr:2 or SOS=intensity:1."
        )
    if not measure:
        experiment = experiment.with_options(
            {"reporters": (), "dark": None, "flat": None, "grow_into": None}
        )
    for own in fields:
        row = experiment.inputs[own.row]
        try:
            check_stimulus(row.stimulus_frame, own.shape[0], own.name)
            if (
                row.labels
                and "{name}" not in row.labels
                and sum(f.row == own.row for f in fields) > 1
            ):
                raise InputError(
                    f"Each field needs its own labels, not all {row.labels}: write {{name}} for the"
                    " field's name."
                )
            opener = layers.get(row.labels.removeprefix(LAYER)) if row.labels else None
            labels = opener(MovieSettings())[0] if opener else None
            jobs.append(FieldJob(own, experiment, cache, labels).keyed())
        except InputError as error:
            problems.append(str(error))
    if measure and not problems:
        _rehearse_pooling(fields, experiment)
    if problems:
        problems = list(dict.fromkeys(problems))
        raise InputError(
            " ".join(problems[:4]) + f" And {len(problems) - 4} more." * (len(problems) > 4)
        )
    return jobs


def _rehearse_pooling(fields: Sequence[Field], experiment: Experiment) -> None:
    """Times that do not fit, or a missing baseline, must not show only after hours of work."""
    parts = []
    for own in fields:
        unit = "frame" if own.movie.times is None else "s"
        ones = Traces.from_arrays(
            {"": [[1.0] * own.shape[0]]}, own.movie.times, own.name, time_unit=unit
        )
        parts.append(place(ones, experiment.inputs[own.row], own.name))
    correct_baseline(Traces.pool(parts), experiment.traces, experiment.screen.control)


def _check_stimuli(experiment: Experiment) -> None:
    if len({row.stimulus_frame is None for row in experiment.inputs}) > 1:
        raise InputError(
            "Some inputs have a stimulus frame and some have none. Give it for all, also for"
            " controls, so that they align."
        )


def _with_traces(analysis: Analysis, unedited: Traces) -> Analysis:
    traces = curation.apply_exclusions(unedited, analysis.experiment.edits)
    return replace(analysis, step="traces", unedited=unedited, traces=traces)


def _exclusion_hint(traces: Traces) -> str:
    counts = count_exclusions(traces).groupby("reason")["cells"].sum()
    excluded = counts.drop("kept")[lambda cells: cells > 0]
    if excluded.sum() > counts["kept"]:
        return (
            " Excluded: "
            + ", ".join(f"{count} {reason}" for reason, count in excluded.items())
            + "."
        )
    return "".join(f" {note}" for note in traces.notes[:3]) if len(traces.reporters) < 2 else ""

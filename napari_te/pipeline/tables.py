"""The traces of an experiment whose inputs are tables."""

from dataclasses import replace
from pathlib import Path

from napari_te.io.tables import read_traces
from napari_te.io.tables.merging import as_field
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment, Input
from napari_te.model.settings.base import SECONDS_IN
from napari_te.model.timegrid import usual_interval
from napari_te.model.traces import Traces
from napari_te.pipeline.inputs import expand
from napari_te.sensors.extraction import apply_formulas


def read_tables(experiment: Experiment) -> Traces:
    """Inputs that agree in all but their files are read together, as one file for each reporter."""
    groups: dict[Input, list[str]] = {}
    for row in experiment.inputs:
        groups.setdefault(row.changed(files=()), []).extend(expand(row.files))
    parts = []
    for row, paths in groups.items():
        traces = read_traces(*paths, **dict(experiment.table))
        if experiment.traces.reporters:
            traces = apply_formulas(traces, experiment.traces)
        if interval := experiment.movie.interval:
            steps = (traces.times - traces.times[0]) / usual_interval(traces.times)
            traces = replace(traces, times=interval * steps, time_unit="s", stimulus_time=None)
        if (
            sum(
                (row.condition, row.replicate) == (other.condition, other.replicate)
                for other in groups
            )
            > 1
        ):
            traces = as_field(traces, Path(paths[0]).stem)
        parts.append(place(traces, row, Path(paths[0]).name))
    if len({part.time_unit for part in parts}) > 1:
        parts = [_in_seconds(part) for part in parts]
    return Traces.pool([_named_like(part, parts[0]) for part in parts])


def place(traces: Traces, row: Input, name: str) -> Traces:
    """Put traces in their input's condition and replicate, with the stimulus at time 0."""
    labels = {"condition": row.condition, "replicate": row.replicate}
    traces = replace(
        traces, cells=traces.cells.assign(**{key: text for key, text in labels.items() if text})
    )
    if traces.cells.duplicated(["condition", "replicate", "field", "cell"]).any():
        raise InputError(f"{name} names conditions or replicates itself. Do not give it one.")
    if row.stimulus_frame is None:
        return traces
    check_stimulus(row.stimulus_frame, len(traces.times), name)
    return replace(traces, times=traces.times - traces.times[row.stimulus_frame], stimulus_time=0.0)


def check_stimulus(frame: int | None, n_frames: int, name: str) -> None:
    """Raise an `InputError` if the stimulus lies past the end."""
    if frame is not None and frame >= n_frames:
        raise InputError(
            f"The stimulus frame is {frame}, but {name} has frames 0 to {n_frames - 1}."
        )


def _in_seconds(traces: Traces) -> Traces:
    if traces.time_unit not in SECONDS_IN:
        return traces
    return replace(traces, times=traces.times * SECONDS_IN[traces.time_unit], time_unit="s")


def _named_like(traces: Traces, first: Traces) -> Traces:
    """A mutant's reporter often extends the wild type's name, as SOS1131K does SOS."""
    names, notes = [], []
    for name in traces.reporters:
        spare = [other for other in first.reporters if other not in traces.reporters]
        kin = [other for other in spare if name.startswith(other) or other.startswith(name)]
        names.append(kin[0] if len(kin) == 1 and name not in first.reporters else name)
        notes += [f"{name} is compared as {names[-1]}."] * (names[-1] != name)
    return replace(traces, reporters=tuple(names), notes=(*traces.notes, *notes))

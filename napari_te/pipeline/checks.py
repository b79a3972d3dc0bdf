"""What can be known to be wrong before any pixel is worked on."""

from collections import Counter
from collections.abc import Sequence

from napari_te.io.cache import Cache
from napari_te.io.experiments import LAYER
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.traces import Traces
from napari_te.pipeline.fields import FieldJob
from napari_te.pipeline.inputs import Field, Layers
from napari_te.pipeline.tables import check_stimulus, place
from napari_te.sensors.baseline import correct_baseline


def checked_jobs(
    fields: Sequence[Field], experiment: Experiment, cache: Cache, measure: bool, layers: Layers
) -> list[FieldJob]:
    """Everything that can be known to be wrong is reported now, in one message."""
    check_stimuli(experiment)
    jobs, problems, sizes = [], [], Counter(own.row for own in fields)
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
            if row.labels and "{name}" not in row.labels and sizes[own.row] > 1:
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


def check_stimuli(experiment: Experiment) -> None:
    if len({row.stimulus_frame is None for row in experiment.inputs}) > 1:
        raise InputError(
            "Some inputs have a stimulus frame and some have none. Give it for all, also for"
            " controls, so that they align."
        )

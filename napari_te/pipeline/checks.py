"""Everything that can be known to be wrong is reported before the pixel work, in one message."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from napari_te.entropy.checks import check_names
from napari_te.imaging.cell_measures import measure_names
from napari_te.io.errors import require_file
from napari_te.model.cell_table import find_feature
from napari_te.model.drawn_regions import parse_regions
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment
from napari_te.model.long_form import PLACE
from napari_te.model.traces import Traces
from napari_te.pipeline.channels import check_numbers
from napari_te.pipeline.curation import check_fields
from napari_te.pipeline.finding import given_labels
from napari_te.pipeline.opening import Field, Opened
from napari_te.pipeline.placing import check_copies, check_stimuli, place
from napari_te.pipeline.stage import Done, Work, produce
from napari_te.pipeline.stages import FROM_MOVIES
from napari_te.pipeline.traces import Extracted
from napari_te.sensors.extraction import channel_measures
from napari_te.sensors.features import NAMING, check_features, feature_types
from napari_te.sensors.formulas import bind

MOST_PROBLEMS = 4


def check_ahead(experiment: Experiment, opened: Opened, work: Work, until: str) -> None:
    """Raise an `InputError` for what would stop the stages up to a step."""
    problems = []
    for check in _checks(experiment, opened, work, until):
        try:
            check()
        except InputError as error:
            problems.append(str(error))
    if problems := list(dict.fromkeys(problems)):
        if len(problems) > MOST_PROBLEMS:
            problems[MOST_PROBLEMS:] = [f"And {len(problems) - MOST_PROBLEMS} more."]
        raise InputError(" ".join(problems))
    check_fields(experiment.edits, {*(field.name for field in opened.fields), *opened.failures})


def _checks(
    experiment: Experiment, opened: Opened, work: Work, until: str
) -> Iterator[Callable[[], None]]:
    sizes = Counter(field.row for field in opened.fields)
    yield partial(check_copies, opened, experiment.inputs)
    chosen = [
        *experiment.cells.segment,
        *experiment.traces.unmix,
        experiment.measure.grow_into or "",
    ]
    chosen += [name for reporter in experiment.traces.sensors for name in reporter.channels]
    yield partial(check_numbers, [field.movie for field in opened.fields], chosen)
    for field in opened.fields:
        yield partial(_check_cells, experiment, field, sizes[field.row], work)
    if until != "cells":
        yield partial(_check_measuring, experiment, opened)
    if until != "cells" and experiment.traces.sensors:
        yield partial(_rehearse, experiment, opened, work, until)


def _check_cells(experiment: Experiment, field: Field, fields_in_row: int, work: Work) -> None:
    labels = experiment.inputs[field.row].labels
    if labels and "{name}" not in labels and fields_in_row > 1:
        raise InputError(
            f"Each field needs its own labels, not all {labels}: write {{name}} for the field's"
            " name."
        )
    if given := given_labels(labels, field, work):
        from napari_te.imaging.cells import check_masks  # tables need none of its libraries

        check_masks(field.movie, given.read(field.movie))
    elif not experiment.cells.segment:
        raise InputError("Choose the channel in which to find the cells (--segment).")
    for channel in experiment.cells.segment:
        field.movie.channel(channel)


def _check_measuring(experiment: Experiment, opened: Opened) -> None:
    if not experiment.traces.sensors:
        raise InputError(
            "Add a reporter (--reporter), such as ERK=ratio:2/1, ERK=ktr:2 or SOS=intensity:1."
        )
    settings = experiment.measure
    for movie in (field.movie for field in opened.fields):
        bind(experiment.traces, movie.channel_names, movie.name)
        if settings.grow_into is not None:
            movie.channel(settings.grow_into)
    names = {field.name for field in opened.fields}
    if unknown := {region.field for region in parse_regions(settings.background)} - {"", *names}:
        raise InputError(
            f"There is a background region for {', '.join(sorted(unknown))}, but no such field."
            " Correct its name under Background, or take it out."
        )
    for path in filter(None, (settings.dark, settings.flat)):
        require_file(path)


def _rehearse(experiment: Experiment, opened: Opened, work: Work, until: str) -> None:
    """Times that do not fit, or a name that nothing has, show on a made-up cell for each field."""
    check_stimuli(experiment.inputs)
    parts = [
        place(_made_up(experiment, field), experiment.inputs[field.row], field.name)
        for field in opened.fields
    ]
    done = {"exclude": Done(Extracted(Traces.pool(parts)))}
    traces = produce("behaviour", FROM_MOVIES, done, experiment, work)
    check_features(traces, experiment.features)
    for feature in experiment.gates.features:
        find_feature(feature, [*NAMING, *feature_types(traces)])
    if until == "screen" and len(traces.reporters) > 1:
        check_names(traces.reporters, list(traces.measures), traces.conditions, experiment.screen)


def _made_up(experiment: Experiment, field: Field) -> Traces:
    movie = field.movie
    ones = np.ones((1, movie.shape[0]))
    names, used = [*PLACE, *measure_names()], movie.channel_names
    for formula in bind(experiment.traces, used, movie.name):
        names += [name for channel in formula.channels for name in channel_measures(used[channel])]
    traces = Traces.from_arrays(
        {reporter.name: ones for reporter in experiment.traces.sensors},
        movie.times,
        field.name,
        time_unit="frame" if movie.times is None else "s",
    )
    return replace(traces, measures=dict.fromkeys(names, ones) | {"frame": ones.cumsum(1) - 1})

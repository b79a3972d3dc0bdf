"""Everything that can be known to be wrong is reported before the pixel work, in one message."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from napari_te.entropy.checks import check_names
from napari_te.imaging.cell_measures import measure_names
from napari_te.imaging.cells import check_masks
from napari_te.io.errors import require_file
from napari_te.model.drawn_regions import parse_regions
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment
from napari_te.model.long_form import DEFAULT_CONDITION, PLACE
from napari_te.model.traces import Traces
from napari_te.pipeline.channels import check_numbers
from napari_te.pipeline.curation import check_fields
from napari_te.pipeline.finding import given_labels
from napari_te.pipeline.opening import Field, Opened
from napari_te.pipeline.placing import check_copies, check_stimuli, place
from napari_te.pipeline.stage import Work
from napari_te.sensors.baseline import correct_baseline
from napari_te.sensors.extraction import background_measures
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
        more = len(problems) - MOST_PROBLEMS
        raise InputError(" ".join(problems[:MOST_PROBLEMS]) + f" And {more} more." * (more > 0))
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
    chosen += [name for reporter in experiment.traces.reporters for name in reporter.channels]
    yield partial(check_numbers, [field.movie for field in opened.fields], chosen)
    for field in opened.fields:
        yield partial(_check_cells, experiment, field, sizes[field.row], work)
    if until != "cells":
        yield partial(_check_measuring, experiment, opened)
        yield partial(_rehearse_pooling, experiment, opened)
    if until == "screen" and len(experiment.traces.reporters) > 1:
        yield partial(_check_screen, experiment, opened)


def _check_cells(experiment: Experiment, field: Field, fields_in_row: int, work: Work) -> None:
    labels = experiment.inputs[field.row].labels
    if labels and "{name}" not in labels and fields_in_row > 1:
        raise InputError(
            f"Each field needs its own labels, not all {labels}: write {{name}} for the field's"
            " name."
        )
    if given := given_labels(labels, field, work):
        check_masks(field.movie, given.read(field.movie))
    elif not experiment.cells.segment:
        raise InputError("Choose the channel in which to find the cells (--segment).")
    for channel in experiment.cells.segment:
        field.movie.channel(channel)


def _check_measuring(experiment: Experiment, opened: Opened) -> None:
    if not experiment.traces.reporters:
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


def _rehearse_pooling(experiment: Experiment, opened: Opened) -> None:
    """Times that do not fit, or a missing baseline, show on one made-up cell for each field."""
    check_stimuli(experiment.inputs)
    parts = []
    for field in opened.fields:
        movie = field.movie
        unit = "frame" if movie.times is None else "s"
        ones = Traces.from_arrays(
            {"": np.ones((1, movie.shape[0]))}, movie.times, field.name, time_unit=unit
        )
        parts.append(place(ones, experiment.inputs[field.row], field.name))
    correct_baseline(Traces.pool(parts), experiment.traces, experiment.screen.control)


def _check_screen(experiment: Experiment, opened: Opened) -> None:
    measures = dict.fromkeys([*PLACE, *measure_names()])
    for movie in (field.movie for field in opened.fields):
        formulas = bind(experiment.traces, movie.channel_names, movie.name)
        measures |= background_measures(formulas, movie.channel_names)
    conditions = [experiment.inputs[f.row].condition or DEFAULT_CONDITION for f in opened.fields]
    reporters = tuple(reporter.name for reporter in experiment.traces.reporters)
    check_names(reporters, tuple(measures), tuple(dict.fromkeys(conditions)), experiment.screen)

"""Measuring all frames of a movie, and what shows only when they are seen together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_te.imaging.exposures import find_faults
from napari_te.imaging.measuring import FrameMeasurer, Survey
from napari_te.imaging.regions import gap_for
from napari_te.model.corrections import Facts
from napari_te.model.measurements import Columns
from napari_te.model.parallel import map_ahead


@dataclass(frozen=True)
class MovieSums:
    """The measurements of one movie."""

    columns: Columns
    """A row for each frame and cell, in that order."""
    faults: np.ndarray
    """(frame, channel): what is wrong with each plane, or ""."""
    notes: list[str]
    facts: Facts


def measure_movie(
    measurer: FrameMeasurer,
    labels: Callable[[int], np.ndarray],
    threads: int,
    tick: Callable[[int], None],
) -> MovieSums:
    """`tick` is told of each frame that is done."""
    movie, corrections, surveys = measurer.movie, measurer.corrections, []
    for survey in map_ahead(
        lambda t: measurer.survey(t, labels(t)), range(movie.shape[0]), threads
    ):
        surveys.append(survey)
        tick(1)
    columns = {
        name: np.concatenate([own.columns[name] for own in surveys]) for name in surveys[0].columns
    }
    notes, margins = [*corrections.notes], np.array([own.blank for own in surveys])
    if has_margins := bool(margins.any()):
        notes.append(
            f"{movie.name} has blank margins, as after registration, in"
            f" {np.count_nonzero(margins)} of {len(margins)} frames (up to {margins.max():.0%} of"
            " one). They are left out, and count as the border."
        )
    channels = tuple(map(corrections.facts, corrections.channels))
    facts = Facts(channels, measurer.band_width, gap_for(corrections.diameter), has_margins)
    return MovieSums(columns, _faults(measurer, surveys, columns), notes, facts)


def _faults(measurer: FrameMeasurer, surveys: Sequence[Survey], columns: Columns) -> np.ndarray:
    faults = np.full(measurer.movie.shape[:2], "", object)
    cells, owners = np.unique(columns["cell"], return_inverse=True)

    def cell_levels(means: np.ndarray, frame: int) -> np.ndarray:
        rows = slice(*np.searchsorted(columns["frame"], [frame, frame + 1]))
        levels = np.full(len(cells), np.nan)
        levels[owners[rows]] = means[rows]
        return levels

    for channel, probe in {c: own for own in measurer.probes for c in own.channels}.items():
        faults[:, channel] = find_faults(
            np.array([survey.looks[channel] for survey in surveys]),
            partial(cell_levels, probe.raw_means(columns, channel)),
            keeps_background=measurer.corrections.keeps_background(channel),
        )
    return faults.astype(str)

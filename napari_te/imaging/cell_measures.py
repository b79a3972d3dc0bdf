"""The per-cell measures. One that is listed here is computed, saved, and accepted by `given`."""

from collections.abc import Callable

import numpy as np

from napari_te.imaging.objects import Objects
from napari_te.imaging.regions import Regions
from napari_te.model.measurements import Columns

PIXEL_VARIANCE = 1 / 12


def elongation(objects: Objects) -> np.ndarray:
    """The length over the width of the ellipse that has each object's second moments."""
    yy, xx, xy = objects.moments
    middle, half_gap = (yy + xx) / 2 + PIXEL_VARIANCE, np.hypot((yy - xx) / 2, xy)
    return np.sqrt((middle + half_gap) / (middle - half_gap))


OF_OUTLINES: dict[str, Callable[[Regions], np.ndarray]] = {
    "area": lambda regions: regions.cell.areas,
    "elongation": lambda regions: elongation(regions.cell),
}
"""A value for each cell of one frame."""

OF_TRACKS: dict[str, Callable[[Columns, np.ndarray], np.ndarray]] = {
    "drift y": lambda rows, drift: drift[rows["frame"], 0],
    "drift x": lambda rows, drift: drift[rows["frame"], 1],
}
"""A value for each row of a field's measurements, after the edits, given the stage's drift."""


def measure_names() -> tuple[str, ...]:
    """In the order of their columns."""
    return (*OF_OUTLINES, *OF_TRACKS)

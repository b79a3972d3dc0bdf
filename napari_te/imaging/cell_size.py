"""The width of whole cells: the scale at which the net explains most of an image, most surely."""

import cv2
import numpy as np

from napari_te.imaging.cell_net import Prediction, at_net_scale
from napari_te.imaging.greys import without_uneven_light
from napari_te.imaging.net_input import NET_DIAMETER, brightness_range, normalised

SMALLEST, STEP = 10.0, 1.6
"""The diameters that are tried. The net copes with half a step either way."""
WINDOW = 8
"""Cell widths across the part of a frame that is looked at."""
MAP_SIZE = 64
"""That part is chosen on a map of the frame's light, of this many blocks each way."""
TOLERANCE = 0.25
"""A cell counts for a scale as far as the net takes it to be of that size, within this share."""
MANY = 8
"""Fewer cells count for less: from afar, a colony passes for one cell."""


def estimate_cell_diameter(image: np.ndarray, nuclei: np.ndarray | None = None) -> float:
    """The typical width of the cells in a float32 frame, from 8 pixels to all of it."""
    image = without_uneven_light(image)
    tried = SMALLEST * STEP ** np.arange(
        np.log(max(*image.shape, 16) / SMALLEST) // np.log(STEP) + 1
    )
    coarse = cv2.resize(image, (MAP_SIZE, MAP_SIZE), interpolation=cv2.INTER_AREA)
    weights = np.sqrt(normalised(coarse).clip(0, 1))
    _, diameter = max(_try(image, nuclei, weights, float(own), WINDOW) for own in tried)
    return _try(image, nuclei, weights, diameter, 2 * WINDOW)[1]


def busiest_window(weights: np.ndarray, shape: tuple[int, ...], width: float) -> tuple[slice, ...]:
    """The square of a frame in which a coarse map of it has the largest sum."""
    zooms = np.array(shape) / weights.shape
    size = np.minimum(np.ceil(width / zooms), weights.shape).astype(int)
    sums = cv2.integral(weights)
    inside = sums[size[0] :, size[1] :] - sums[: -size[0], size[1] :]
    inside -= sums[size[0] :, : -size[1]] - sums[: -size[0], : -size[1]]
    corner = np.unravel_index(inside.argmax(), inside.shape)
    return tuple(
        slice(round(start * zoom), round((start + length) * zoom))
        for start, length, zoom in zip(corner, size, zooms, strict=True)
    )


def window_levels(image: np.ndarray, window: tuple[slice, ...], diameter: float) -> np.ndarray:
    """A part of a frame for the net, on the brightness scale of the whole."""
    low, width = brightness_range(
        image if diameter < 2 * NET_DIAMETER else at_net_scale(image, diameter)
    )
    return (at_net_scale(image[window], diameter) - low) / width


def _try(
    image: np.ndarray,
    nuclei: np.ndarray | None,
    weights: np.ndarray,
    diameter: float,
    cells_across: int,
) -> tuple[float, float]:
    """How well the net does at a diameter, and the typical one of what it found."""
    window = busiest_window(weights, image.shape, cells_across * diameter)
    levels = window_levels(image, window, diameter)
    found = Prediction.of(
        levels, None if nuclei is None else window_levels(nuclei, window, diameter)
    )
    if not len(objects := found.objects):
        return 0.0, diameter
    light = levels.clip(0, 1)
    shares = objects.sum(objects.take(light)) / max(light.sum(), 1)
    widths = 2 * np.sqrt(objects.areas / np.pi)
    fit = np.exp(-((found.misfit / TOLERANCE) ** 2) / 2)
    score = float(np.sum(shares * found.sureness * fit)) * len(objects) / (len(objects) + MANY)
    return score, diameter * float(np.median(widths)) / NET_DIAMETER
